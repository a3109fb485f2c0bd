/** A value for a batch of statements, which takes no parameters. Base64 needs no escaping under any server setting. */
export function literal(text: string | null): string {
  return text === null ? "NULL" : `convert_from(decode('${Buffer.from(text).toString("base64")}', 'base64'), 'UTF8')`;
}
