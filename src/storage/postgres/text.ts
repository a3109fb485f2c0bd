/**
 * PostgreSQL's text holds neither NUL nor a lone surrogate. Such text is stored as a JSON string, and so is text that
 * could be taken for one. Everything else is stored as it is, and can be read with plain SQL.
 */
export const encodeText = (text: string): string => (/^"|[\0\p{Cs}]/u.test(text) ? JSON.stringify(text) : text);

export const decodeText = (stored: string): string => (stored.startsWith('"') ? JSON.parse(stored) : stored);

/** A value for a batch of statements, which takes no parameters. Base64 needs no escaping under any server setting. */
export function literal(text: string | null): string {
  return text === null ? "NULL" : `convert_from(decode('${Buffer.from(text).toString("base64")}', 'base64'), 'UTF8')`;
}
