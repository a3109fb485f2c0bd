import { readFileSync } from "node:fs";
import fc from "fast-check";
import { classifyProviderError } from "threadkeep";
import { describe, expect, test } from "vitest";
import { isTransientError } from "../src/budget/provider-error.js";
import { sharedFile } from "./support/shared-data.js";

type Wording = [message: string, attempted?: number, limit?: number];

// Recalled or composed in the style of real providers, and model-labelled.
const WORDINGS: Record<string, Wording[]> = {
  tokens: [
    [
      "This model's maximum context length is 131072 tokens. However, you requested 8192 output tokens and your prompt contains at least 122881 input tokens, for a total of at least 131073 tokens.",
      131073,
      131072,
    ],
    [
      "Requested token count exceeds the model's maximum context length of 32768 tokens. You requested a total of 34000 tokens: 30000 tokens from the input messages and 4000 tokens for the completion.",
      34000,
      32768,
    ],
    ["The total number of tokens (prompt and completion) is over the model's capacity"],
    ["Input length 140000 exceeds the maximum allowed input length of 131040 tokens", 140000, 131040],
    ["This request needs 9000 tokens but the model can only handle 8192.", 9000, 8192],
    ["Chat is too lengthy for this model"],
    ["The supplied text is too long for the model to process"],
    ["Insufficient context space remaining for this prompt"],
    ["prompt (9000 tokens) surpasses the 8192-token context window", 9000, 8192],
    ["Stream error: model_context_window_exceeded"],
    ["Prompt exceeds max length"],
    ["Error: maximum context length exceeded. Upgrade your plan in billing settings for a larger context."],
    ["input is too large to process. increase the physical batch size"],
    ["Exceeded model context size: input 5000, context 4096", 5000, 4096],
    ["对话太长了，请开启新会话"],
    ["Il prompt è troppo lungo"],
    [
      "Prompt contains 40120 tokens and 0 draft tokens, too large for model with 32768 maximum context length",
      40120,
      32768,
    ],
    ["too many tokens: total number of tokens in the prompt cannot exceed 4081 - received 5230.", 5230, 4081],
    [
      "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096. Given: 4000 `inputs` tokens and 200 `max_new_tokens`",
      4200,
      4096,
    ],
    ["Input validation error: `inputs` must have less than 1024 tokens. Given: 1592", 1592, 1024],
    ["Please reduce the length of the messages or completion."],
    ["Please reduce the length of the messages or completion. Current length is 9211 while limit is 8192", 9211, 8192],
    ["The prompt is too long: 140233, model maximum context length: 131071", 140233, 131071],
    ["prompt token count of 131500 exceeds the limit of 128000", 131500, 128000],
    ["The number of tokens to keep from the initial prompt is greater than the context length"],
    [
      "Trying to keep the first 9120 tokens when context the overflows. However, the model is loaded with context length of only 4096 tokens, which is not enough.",
      9120,
      4096,
    ],
    ["The decoder prompt (length 5012) is longer than the maximum model length of 4096.", 5012, 4096],
    ["The input (70011 tokens) is longer than the model's context length (65536 tokens).", 70011, 65536],
    [
      "Token indices sequence length is longer than the specified maximum sequence length for this model (2310 > 2048)",
      2310,
      2048,
    ],
    ["Your input exceeds the context window of this model. Please adjust your input and try again."],
    ["Too many input tokens. Max input tokens: 8192, request input token count: 9500", 9500, 8192],
    ["Malformed input request: prompt does not fit in the model's context"],
    ["litellm.ContextWindowExceededError: BadRequestError"],
    [
      "AiError: 5021: The estimated number of input and maximum output tokens (9100) exceeded this model context window limit (7968).",
      9100,
      7968,
    ],
    ["Request body too large for gpt-4o model. Max size: 8000 tokens.", undefined, 8000],
    ["The conversation is too long, please start a new one."],
    ["Context size has been exceeded."],
    ["the number of input tokens 9000 cannot exceed the total tokens limit 8192 for this model", 9000, 8192],
    ["Total tokens of image and text exceed max message tokens."],
    ["Prompt has 201,344 tokens, but the configured context size is 200,000 tokens", 201344, 200000],
    [
      "'max_tokens' is too large: 4096. This model's maximum context length is 32768 tokens and your request has 30000 input tokens (4096 > 32768 - 30000).",
      34096,
      32768,
    ],
    ["Codex ran out of room in the model's context window."],
    ["Message history is over the 128k token limit", undefined, 128000],
    ["max_tokens must be at least 1, got -312."],
    ["上下文长度超出模型限制"],
    ["輸入內容過長，請縮短後重試"],
    ["入力トークン数が上限を超えています"],
    ["입력이 최대 컨텍스트 길이를 초과했습니다"],
    ["Превышена максимальная длина контекста"],
    ["Die Eingabe ist zu lang für dieses Modell"],
    ["La longueur du contexte dépasse la limite du modèle"],
    ["La entrada es demasiado larga para el modelo"],
    ["O número de tokens excede o limite do contexto"],
  ],
  bytes: [
    ["http: request body too large"],
    ["Request content length exceeded 10485760 bytes"],
    ["Image dimensions 9000x9000 are above the allowed 8000 pixels"],
    ["The request is too large."],
    ["Input is 25 MB, which is over the limit for this context"],
    ["413 Request Entity Too Large"],
    ["<html><head><title>413 Payload Too Large</title></head></html>"],
    ["Request payload size exceeds the limit: 20971520 bytes."],
    ["413 status code (no body)"],
    ["FUNCTION_PAYLOAD_TOO_LARGE"],
    ["Too much media: 0 document pages + 104 images > 100"],
    ["At most 1 image(s) may be provided in one request."],
    ["A maximum of 100 PDF pages may be provided."],
    ["grpc: received message larger than max (5242999 vs. 4194304)"],
    ["You uploaded an image that is too big. It must be below 20 MB."],
    ["请求体过大"],
  ],
  thinking: [
    ["Thinking blocks from an earlier prefix are not valid here"],
    ["messages.3.content.0.thinking.signature: Field required"],
    ["messages.1.content.0: Invalid `data` in `redacted_thinking` block"],
    ["messages.7: The final block in an assistant message cannot be `thinking`."],
  ],
  other: [
    ["max_completion_tokens is too large: 200000. This model supports at most 128000 completion tokens."],
    ["Invalid max_tokens value, the valid range of max_tokens is [1, 8192]"],
    ["Requests with max_tokens > 4096 must have stream=true"],
    ["You have used more than your allotted tokens for this month"],
    ["Token limit exceeded for this API key"],
    ["upstream connect error: connection timeout, message took too long"],
    ["Tool name is too long in messages[3]"],
    ["The input does not match the schema: value must be less than 10"],
    ["CUDA out of memory while processing the prompt"],
    ["Response exceeded the 32000 output token maximum"],
    ["The cached content is too small. Total token count 900 is less than the minimum of 1024 tokens"],
    ["Rate limit reached for gpt-4o on tokens per min (TPM): Limit 30000, Used 28000, Requested 4000."],
    ["Requests to the ChatCompletions_Create Operation have exceeded token rate limit of your current pricing tier."],
    ["Your credit balance is too low to access the API."],
    ["Too many tokens per day, please wait before trying again."],
    ["context deadline exceeded"],
    ["context canceled"],
    ["The request took too long to complete"],
    [
      "max_tokens is too large: 32000. This model supports at most 16384 completion tokens, whereas you provided 32000.",
    ],
    [
      "`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less than the `context_window` for this model",
    ],
    [
      "Unable to submit request because it has a maxOutputTokens value of 70000 but the supported range is from 1 to 65537",
    ],
    ["`max_tokens` must be greater than `thinking.budget_tokens`."],
    ["Could not finish the message because max_tokens or model output limit was reached."],
    [
      "Invalid 'tools': array too long. Expected an array with maximum length 128, but got an array with length 140 instead.",
    ],
    ["Invalid 'messages[2].tool_calls[0].id': string too long. Expected a string with maximum length 40"],
    ["Invalid 'tools[0].function.description': string too long."],
    ["Maximum number of retries exceeded for this request"],
    ["Maximum call stack size exceeded"],
    ["The security token included in the request is expired"],
    ["Your prompt was flagged by the content filter"],
    ["Image input is not supported by this model"],
    ["Overloaded"],
    ["A maximum of 4 blocks with cache_control may be provided. Found 5."],
    ["Превышен лимит запросов в минуту"],
    ["每分钟输入Tokens数量超过限制"],
    ["输出tokens超过最大限制"],
  ],
};

describe.each(Object.entries(WORDINGS))("a wording of kind %s", (kind, wordings) => {
  test.each(wordings.map(([message, attempted, limit]) => ({ message, attempted, limit })))(
    "$message",
    ({ message, attempted, limit }) => expect(classifyProviderError(message)).toEqual({ kind, attempted, limit }),
  );
});

const reports = sharedFile("data/provider-errors.jsonl");

test.skipIf(!reports)("error-classification: every publicly reported error gets its kind and counts", () => {
  const lines = readFileSync(reports ?? "", "utf8")
    .trim()
    .split("\n");
  expect(lines.length).toBeGreaterThan(70);
  for (const { message, status, kind, attempted, limit } of lines.map((line) => JSON.parse(line))) {
    for (const error of [message, Object.assign(new Error(message), { status })]) {
      expect.soft(classifyProviderError(error), message).toEqual({ kind, attempted, limit });
    }
  }
});

test.each([
  ["request_too_large", "bytes"],
  ["context length exceeded", "tokens"],
  ["input exceeds the maximum number of tokens", "tokens"],
  ["input token count exceeds the maximum number of input tokens", "tokens"],
  ["input is too long for the model", "tokens"],
  ["ollama error: context length exceeded", "tokens"],
])("%s is an overflow in either case", (message, kind) => {
  expect(classifyProviderError(message)).toEqual({ kind });
  expect(classifyProviderError(message.toUpperCase())).toEqual({ kind });
});

describe("the shape of an error", () => {
  const message = "prompt is too long: 9000 tokens > 8000 maximum";

  test.each([
    { error: { error: { message } } },
    { body: JSON.stringify({ detail: [{ msg: message }] }) },
    { lastError: { statusCode: 400, responseBody: JSON.stringify({ error: { message } }) } },
    { response: { status: 400, data: { error: message } } },
    new Error("Call failed", { cause: new Error(message) }),
    { error: { type: "exceed_context_size_error", n_prompt_tokens: 9000, n_ctx: 8000 } },
    `Error code: 400 - {'error': {'message': '${message}', 'code': 400}}`,
  ])("does not hide the counts: %j", (error) => {
    expect(classifyProviderError(error)).toEqual({ kind: "tokens", attempted: 9000, limit: 8000 });
  });

  test("codes come before wording", () => {
    expect(classifyProviderError({ code: "context_length_exceeded", message: "No." }).kind).toBe("tokens");
    expect(classifyProviderError({ status: 429, code: "context_length_exceeded" }).kind).toBe("tokens");
    expect(classifyProviderError({ status: 429, message }).kind).toBe("other");
    expect(classifyProviderError({ name: "ThrottlingException", message }).kind).toBe("other");
    expect(classifyProviderError({ status: 413 }).kind).toBe("bytes");
  });

  test("the request that an error carries is not read as its message", () => {
    const error = { message: "Bad request", requestBodyValues: { message }, config: { data: message } };
    expect(classifyProviderError(error).kind).toBe("other");
  });

  test("cycles, throwing getters and arbitrary values never throw", () => {
    const cycle: Record<string, unknown> = {
      message,
      get body() {
        throw new Error("already read");
      },
    };
    cycle.cause = cycle;
    expect(classifyProviderError(cycle).kind).toBe("tokens");
    fc.assert(
      fc.property(fc.anything(), (value) => classifyProviderError({ error: value }).kind === "other"),
      { seed: 1 },
    );
  });

  test.each(["1", "{", "input ", " ", "1,"])("is found at either end of megabytes of %j", (filler) => {
    const padding = filler.repeat(2_000_000);
    expect(classifyProviderError(`${padding}. ${message}`).kind).toBe("tokens");
    expect(classifyProviderError(`${message}. ${padding}`).kind).toBe("tokens");
  });
});

test.each([
  [{ status: 429 }, true],
  [{ status: 529 }, true],
  ["503 Service Unavailable", true],
  ["Too many tokens, please wait before trying again.", true],
  [new Error("Call failed", { cause: { code: "ECONNRESET" } }), true],
  [new DOMException("Stopped", "TimeoutError"), true],
  [new Error("Connection error."), true],
  [new DOMException("This operation was aborted", "AbortError"), false],
  [{ status: 429, code: "insufficient_quota" }, false],
  [{ status: 401, message: "Invalid key" }, false],
  [{ status: 500, message: "context length exceeded" }, false],
  [{ status: 400, message: "Unknown parameter: timeout" }, false],
  [undefined, false],
])("whether %j is transient: %s", (error, expected) => expect(isTransientError(error)).toBe(expected));
