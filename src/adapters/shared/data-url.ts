export interface InlineData {
  /** Base64. */
  data: string;
  mimeType: string;
}

export const toDataUrl = ({ data, mimeType }: InlineData): string => `data:${mimeType};base64,${data}`;

/** `undefined` for any other URL. */
export function fromDataUrl(url: string): InlineData | undefined {
  const [head, mimeType] = /^data:([^;,]+);base64,/.exec(url) ?? [];
  return head && mimeType ? { data: url.slice(head.length), mimeType } : undefined;
}
