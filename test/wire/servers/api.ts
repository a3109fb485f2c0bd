/** One block of a request, in no API's shape. */
export interface Part {
  role: "system" | "user" | "assistant" | "tool";
  kind: "tool" | "text" | "media" | "call" | "result" | "thinking" | "server" | "compaction";
  text: string;
  /** Where it stands in the body, as Anthropic's errors name it. */
  path?: string;
  id?: string;
  signature?: string;
  media?: { mimeType?: string; data?: string; url?: string };
  /** The life that a cache mark here asks for. */
  mark?: "5m" | "1h";
}

export interface Prompt {
  model: string;
  parts: Part[];
  stream?: boolean;
  maxTokens?: number;
  thinks: boolean;
  /** The names of the fields that concern tools, the server's own tools included. */
  toolParameters: string[];
  compactAt?: number;
  clearAt?: number;
  /** The server call that a paused answer left open. */
  resumes?: string;
}

export interface Tokens {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export interface Answer {
  id: string;
  text: string;
  calls: Array<{ id: string; name: string; input: object }>;
  thought?: { text: string; signature: string; redacted?: boolean };
  searches: string[];
  /** A server call that is left open. */
  paused?: string;
  image?: string;
  compaction?: { text: string; signature: string; tokens: Tokens };
  cleared?: number;
  cut?: "length" | "window";
  /** One for each time that the model was sampled. */
  passes: Tokens[];
}

export interface ServerEvent {
  event?: string;
  data: unknown;
}

/** One model API, as its documents and its SDK's types describe it. */
export interface Api {
  /** Checks a request, and gives its prompt with the means to answer it. */
  accept(
    body: unknown,
    request: { url: string; headers: Headers },
  ): {
    prompt: Prompt;
    respond(answer: Answer): { whole: object; events?: ServerEvent[] };
  };
  error(refusal: Refusal): { body: object; headers?: Record<string, string> };
  tooLong(tokens: number, limit: number): Refusal;
  badSignature(part: Part): Refusal;
}

/** An error that a well-formed request can meet. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly fields: { status?: number; code?: string; details?: { error_code: string; paths: string[] } } = {},
  ) {
    super(message);
  }
}

/** A broken rule of the API. No scenario may cause one. */
export class Violation extends Refusal {}

export function rule(holds: unknown, message: string): asserts holds {
  if (!holds) throw new Violation(message);
}

export const sumOf = (all: Tokens[]): Tokens => {
  const total = (name: keyof Tokens) => all.reduce((sum, one) => sum + one[name], 0);
  return {
    input: total("input"),
    output: total("output"),
    cacheRead: total("cacheRead"),
    cacheWrite: total("cacheWrite"),
  };
};

export const promptOf = ({ input, cacheRead, cacheWrite }: Tokens): number => input + cacheRead + cacheWrite;

export const presentIn = (body: object, ...names: string[]): string[] =>
  names.filter((name) => Reflect.get(body, name) != null);

export function mediaAt(url: string): NonNullable<Part["media"]> {
  const [head, mimeType] = /^data:([^;,]+);base64,/.exec(url) ?? [];
  if (head) return { mimeType, data: url.slice(head.length) };
  rule(url.startsWith("https://"), "Expected a base64-encoded data URL or an https URL");
  return { url };
}
