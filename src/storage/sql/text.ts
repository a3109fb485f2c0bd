/**
 * UTF-8 holds no lone surrogate, and SQL's text no NUL. Such text is stored as a JSON string, and so is text that
 * could be taken for one. Everything else is stored as it is, and can be read with plain SQL.
 */
export const encodeText = (text: string): string => (/^"|[\0\p{Cs}]/u.test(text) ? JSON.stringify(text) : text);

export const decodeText = (stored: string): string => (stored.startsWith('"') ? JSON.parse(stored) : stored);
