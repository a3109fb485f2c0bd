import { generateText } from "ai";
import fc from "fast-check";
import { expect, test } from "vitest";
import { call, stage } from "./stage.js";

const word = fc.string({ unit: "grapheme", maxLength: 8 }).map((rest) => `w${rest}`);
const bytes = fc.uint8Array({ minLength: 1, maxLength: 40 });
const base64 = (data: Uint8Array) => Buffer.from(data).toString("base64");
const mediaType = fc.constantFrom("image/png", "application/pdf", "audio/wav");
const extra = fc.record({ note: fc.jsonValue({ maxDepth: 2 }), kind: word });
const metadata = fc.option(fc.record({ acme: extra }), { nil: undefined });
const signed = (provider: string, field: string) =>
  fc.tuple(word, extra).map(([signature, rest]) => ({ [provider]: { ...rest, [field]: signature } }));
// The model takes every URL itself, so none is fetched.
const url = fc.nat().map((id) => new URL(`https://files.invalid/${id}`));
const tagged = fc.oneof(
  bytes.map((data) => ({ type: "data", data })),
  url.map((at) => ({ type: "url", url: at })),
  word.map((id) => ({ type: "reference", reference: { acme: id } })),
  word.map((text) => ({ type: "text", text })),
);
const data = fc.oneof(
  tagged,
  bytes,
  url,
  url.map(String),
  bytes.map(base64),
  bytes.map(Buffer.from),
  bytes.map((b) => b.buffer),
);
const typed = (type: string, fields: object) =>
  fc.record({ type: fc.constant(type), ...fields }, { noNullPrototype: true });
const file = (source: fc.Arbitrary<unknown>) =>
  typed("file", { data: source, mediaType, filename: word, providerOptions: metadata });
const textPart = typed("text", { text: word, providerOptions: metadata });
const userContent = fc.array(fc.oneof(textPart, file(data)), { minLength: 1, maxLength: 4 });
const reasoning = typed("reasoning", {
  text: fc.oneof(word, fc.constant("")),
  providerMetadata: fc.oneof(
    signed("anthropic", "signature"),
    signed("anthropic", "redactedData"),
    signed("openai", "reasoningEncryptedContent"),
  ),
});
const said = fc.oneof(
  reasoning,
  typed("text", { text: word, providerMetadata: fc.oneof(metadata, signed("openai", "itemId")) }),
  typed("file", { data: bytes.map((b) => ({ type: "data", data: b })), mediaType, providerMetadata: metadata }),
  typed("custom", { kind: fc.constant("acme.mark"), providerMetadata: metadata }),
);
const output = fc.oneof(
  typed("text", { value: word, providerOptions: metadata }),
  typed("json", { value: fc.jsonValue({ maxDepth: 2 }) }),
  typed("error-json", { value: extra }),
  typed("content", { value: fc.array(fc.oneof(textPart, file(tagged)), { minLength: 1, maxLength: 3 }) }),
);

/** Bytes and base64 are the same to a provider. */
const plain = (prompt: unknown) =>
  JSON.parse(
    JSON.stringify(prompt, function (key, value) {
      return this[key] instanceof Uint8Array ? base64(this[key]) : value;
    }),
  );

test.each([false, true])(
  "a model is sent from storage what the SDK would send from memory, streaming: %s",
  async (stream) => {
    const callMetadata = fc.oneof(metadata, signed("google", "thoughtSignature"));
    const property = fc.asyncProperty(
      userContent,
      fc.array(said, { maxLength: 4 }),
      callMetadata,
      output,
      async (content, parts, providerMetadata, result) => {
        const answers = () => [[...parts, call("a", "lookup", { providerMetadata })]];
        const [kept, bare] = [stage(stream, answers()), stage(false, answers())];
        const tools = { lookup: { ...kept.lookup, toModelOutput: () => result } };
        await generateText({ ...bare.agent, tools, messages: [{ role: "user", content }] } as never);
        await kept.say({ role: "user", content }, { tools });
        await kept.say("Again.", { tools });
        expect(plain(kept.sent[2].prompt.slice(0, 3))).toEqual(plain(bare.sent[1].prompt));
      },
    );
    await fc.assert(property, { seed: 5, numRuns: 25, endOnFailure: true });
  },
);
