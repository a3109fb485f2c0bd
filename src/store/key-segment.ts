/** An escape that stands for nothing. It keeps a segment apart from another with the same text. */
export const APART = "%_";

/** What follows a key in that of its heartbeat session. */
export const HEARTBEAT = ":heartbeat";

/** The words that give a key its structure. */
export const KEYWORDS: ReadonlySet<string> = new Set(
  "chat cron hook subagent acp explicit direct dm group channel room thread topic heartbeat".split(" "),
);

// The separator, the escape sign, and what a database, a terminal or a trim would damage.
const UNSAFE = /[%:\p{Cc}\p{Cs}]|^\s|\s$/gu;

function escapeUnit(unit: string): string {
  const hex = unit.charCodeAt(0).toString(16).toUpperCase();
  return hex.length <= 2 ? `%${hex.padStart(2, "0")}` : `%u${hex.padStart(4, "0")}`;
}

/** An id as one segment of a key. Ordinary ids stay as they are. */
export function escapeId(id: string): string {
  return id.replace(UNSAFE, escapeUnit);
}

/**
 * The id of a peer, chat or thread. Its colons stay, as in OpenClaw's keys for Matrix and Teams, unless a part between
 * them is empty or could be read as the key's structure.
 */
export function escapeRouteId(id: string): string {
  const parts = id.split(":");
  const isPlain = parts.every((part) => part !== "" && !KEYWORDS.has(part.toLowerCase()));
  return isPlain ? parts.map(escapeId).join(":") : escapeId(id);
}

/** A channel, an account or the main key, which stand where a keyword could. */
export function escapeName(name: string): string {
  return KEYWORDS.has(name) ? APART + name : escapeId(name);
}

export function unescapeSegment(segment: string): string {
  return segment.replace(/%(?:_|([0-9A-F]{2})|u([0-9A-F]{4}))/g, (_escape, short?: string, long?: string) => {
    const hex = short ?? long;
    return hex ? String.fromCharCode(Number.parseInt(hex, 16)) : "";
  });
}

const UNSAFE_OR_CAPITAL = new RegExp(`${UNSAFE.source}|\\p{Changes_When_Lowercased}`, "gu");

/** An id as a segment without capitals, which stays apart from all others when OpenClaw lowercases the key. */
export function escapeCaseless(id: string): string {
  return id.replace(UNSAFE_OR_CAPITAL, (character) => character.split("").map(escapeUnit).join("").toLowerCase());
}

export function unescapeCaseless(segment: string): string {
  return unescapeSegment(segment.replace(/(?<=%)[0-9a-f]{2}|(?<=%u)[0-9a-f]{4}/g, (hex) => hex.toUpperCase()));
}

export const AGENT_ID = /^[a-z0-9][\w-]{0,63}$/i;
