import { encodeBase64, encodeUtf8 } from "../../shared/platform/bytes.js";

/**
 * A value for a batch of statements, which takes no parameters. Base64 needs no escaping under any server setting.
 * `convert_from` gives the collation "C", with which no index of ours could be used.
 */
export function literal(text: string | null): string {
  if (text === null) return "NULL";
  return `(convert_from(decode('${encodeBase64(encodeUtf8(text))}', 'base64'), 'UTF8') COLLATE "default")`;
}
