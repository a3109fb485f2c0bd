export const isDatabaseUrl = (place: string): boolean => /^postgres(ql)?:\/\//i.test(place);

/** A URL without its password, or its query, which can hold one too. It need not be well formed. */
export function redactUrl(url: string): string {
  const start = url.indexOf("://") + 3;
  const rest = url.slice(start);
  const credentialsEnd = rest.lastIndexOf("@");
  const query = rest.indexOf("?");
  // With a `?` before the last `@`, there is no telling which of the two is part of a password.
  if (query >= 0 && query < credentialsEnd) return `${url.slice(0, start)}***`;
  const user = credentialsEnd < 0 ? "" : `${rest.slice(0, credentialsEnd).split(":")[0]}@`;
  return url.slice(0, start) + user + rest.slice(credentialsEnd + 1).split("?")[0];
}

/** A message with the URLs among the arguments redacted, since errors quote what was typed. */
export function redactArguments(message: string, argv: readonly string[]): string {
  const urls = argv.filter((argument) => argument.includes("://")).sort((a, b) => b.length - a.length);
  return urls
    .map((argument) => argument.slice(argument.indexOf("://")))
    .reduce((text, url) => text.replaceAll(url, () => redactUrl(url)), message);
}
