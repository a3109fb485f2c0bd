/** What an API demands of a history, beyond what all of them do. */
export interface HygieneRules {
  /** The model that is addressed, as `provider/model-id`. Unset, no answer counts as another model's. */
  model?: string;
  /** An id that does not match is replaced by nine letters and digits, which every API accepts. */
  callId: RegExp;
  /** The name of a call that does not match is sent in letters, digits and underscores. */
  toolName: RegExp;
  /** The roles that a user message may not follow directly. */
  noUserAfter: ReadonlyArray<"user" | "toolResult">;
  /** The thinking that is sent back: all of it, this model's, or this model's with a signature. */
  thinking: "all" | "own" | "signed";
  /** Thinking may not end an answer. */
  thinkingNeedsSuccessor: boolean;
  /** A signature covers the system prompt, the tools and all earlier messages. */
  thinkingBindsPrefix: boolean;
  /** With thinking turned on, an open tool loop has to begin with some. */
  loopBeginsWithThinking: boolean;
  /** Text and calls carry item ids, which are refused without the reasoning that came before them. */
  itemIdsNeedReasoning: boolean;
  /** Stands in for the signature that the first call of an answer must have. */
  callSignature?: string;
  /** A history with calls is refused unless the request defines a tool. */
  needsTools: boolean;
  maxRequestBytes: number;
  maxImages: number;
  maxDocuments?: number;
}

const MB = 1_000_000;
const MIB = 1024 * 1024;
const SHORT_ID = /^[\w-]{1,64}$/;
const MISTRAL_ID = /^[a-zA-Z0-9]{9}$/;

export const GENERIC_RULES: HygieneRules = {
  callId: /^/,
  toolName: /^\S{1,128}$/,
  noUserAfter: [],
  thinking: "all",
  thinkingNeedsSuccessor: false,
  thinkingBindsPrefix: false,
  loopBeginsWithThinking: false,
  itemIdsNeedReasoning: false,
  needsTools: false,
  maxRequestBytes: 20 * MIB,
  maxImages: 100,
};

type Differences = Partial<HygieneRules>;

const CLAUDE: Differences = { thinking: "signed", thinkingNeedsSuccessor: true, loopBeginsWithThinking: true };
const OPENAI_LIMITS: Differences = { toolName: SHORT_ID, maxRequestBytes: 512 * MB, maxImages: 1500 };
const ALTERNATING: Differences = { noUserAfter: ["user", "toolResult"], thinking: "own" };

/** How each family of APIs differs from the generic rules. */
export const FAMILIES = {
  anthropic: { ...CLAUDE, callId: SHORT_ID, toolName: /^[\w-]{1,128}$/, maxRequestBytes: 32 * MB },
  "openai-chat": { ...OPENAI_LIMITS, callId: /^[\s\S]{1,40}$/, thinking: "own" },
  "openai-responses": {
    ...OPENAI_LIMITS,
    callId: /^[\w-]{1,64}(?:\|fc[\w-]{0,62})?$/,
    thinking: "signed",
    thinkingNeedsSuccessor: true,
    itemIdsNeedReasoning: true,
  },
  gemini: {
    ...ALTERNATING,
    callId: SHORT_ID,
    toolName: /^[a-zA-Z_][\w.:-]{0,127}$/,
    callSignature: "skip_thought_signature_validator",
    maxImages: 3600,
  },
  bedrock: {
    ...ALTERNATING,
    callId: SHORT_ID,
    toolName: SHORT_ID,
    needsTools: true,
    maxRequestBytes: 20 * MB,
    maxImages: 20,
    maxDocuments: 5,
  },
  mistral: { callId: MISTRAL_ID, toolName: SHORT_ID, noUserAfter: ["toolResult"], thinking: "own", maxImages: 8 },
  alternating: ALTERNATING,
} satisfies Record<string, Differences>;

export type Family = keyof typeof FAMILIES;

/** Patterns for a model's `api` and `id`, in lower case. Each one that is given must match. */
export interface Match {
  api?: RegExp;
  id?: RegExp;
}

/** The first row that matches names the family. */
export const FAMILY_OF: ReadonlyArray<Match & { family: Family }> = [
  { api: /anthropic/, family: "anthropic" },
  { api: /responses/, family: "openai-responses" },
  { api: /bedrock/, family: "bedrock" },
  { api: /google|gemini|vertex/, id: /claude/, family: "anthropic" },
  { api: /google|gemini|vertex/, family: "gemini" },
  { api: /mistral/, family: "mistral" },
  { api: /ollama|alternating/, family: "alternating" },
  // These speak Chat Completions, but hold it to the rules of whatever is behind them.
  { id: /^openrouter\/anthropic\//, family: "anthropic" },
  { id: /^openrouter\/google\/|^(?:google|gemini)[\w-]*\/(?!.*claude)/, family: "gemini" },
  { id: /^(?:openrouter\/)?mistral(?:ai)?\//, family: "mistral" },
  { id: /^(?:ollama|llama[.-]?cpp|lm-?studio|vllm|local)\//, family: "alternating" },
  { api: /openai-(?:completions|chat)/, family: "openai-chat" },
  { id: /^[\w-]*bedrock[\w-]*\//, family: "bedrock" },
  { id: /^anthropic[\w-]*\/|claude/, family: "anthropic" },
  { id: /^(?:openai-codex|[\w-]*responses)\//, family: "openai-responses" },
  { id: /^(?:openrouter\/)?(?:openai|azure)[\w-]*\/|^(?:gpt-|o\d)/, family: "openai-chat" },
  { id: /(?:^|\/)gemini/, family: "gemini" },
];

/** What a model demands whichever API carries it. Every row that matches applies. */
export const MODEL_RULES: ReadonlyArray<Match & { rules: Differences }> = [
  { id: /claude/, rules: CLAUDE },
  // Fable from 5.1, the others from 5.5. A date after the major version is no minor version.
  {
    id: /claude-(?:fable-5[.-][1-9]|(?:opus|sonnet|haiku)-5[.-][5-9]|[a-z]+-[6-9])(?!\d)/,
    rules: { thinkingBindsPrefix: true },
  },
  { id: /vertex.*claude/, rules: { maxRequestBytes: 30 * MB } },
  { id: /(?:mi[sx]|mini|magi|dev|code|pix)s?tral/, rules: { callId: MISTRAL_ID } },
  // These APIs take over OpenAI's rule for a function's name.
  { id: /deepseek|kimi|moonshot|^(?:groq|zai|zhipu|dashscope|alibaba)[\w-]*\//, rules: { toolName: SHORT_ID } },
];
