// Given a file that its API does not take in that place, a provider throws, drops it, or sends its bytes as text.
import { hygieneRulesFor } from "../../index.js";
import { textOfBase64 } from "../../shared/bytes.js";
import { decodeUtf8 } from "../../shared/platform/bytes.js";
import { unsendable } from "../shared/request-parts.js";
import { type Dialect, dialectOf } from "./dialect.js";
import { optionIn } from "./provider-options.js";
import type { CallOptions, FilePart, Model, PromptMessage, PromptPart } from "./sdk-types.js";

type TextPart = Extract<PromptPart, { type: "text" }>;
type ResultPart = Extract<PromptPart, { type: "tool-result" }>;
type InputPart = FilePart | TextPart;
type Fit = (file: FilePart, inResult: boolean) => InputPart;

/** The media types of which each provider takes the bytes. The others take any. */
const TAKEN: Partial<Record<Dialect, RegExp>> = {
  anthropic: /^image(?:\/(?:png|jpeg|gif|webp|\*))?$|^application\/pdf$|^text\/plain$/,
  bedrock:
    /^image\/(?:png|jpeg|gif|webp)$|^video\/|^text\/(?:csv|html|plain|markdown)$|^application\/(?:pdf|msword|vnd\.ms-excel|vnd\.openxmlformats-officedocument\.(?:word|spread))/,
  responses: /^image|^application\/pdf$/,
  chat: /^image|^video|^audio\/(?:wav|mp3|mpeg)$|^application\/pdf$/,
};
const TEXTUAL = /^text\/|^application\/(?:json|xml|(?:x-)?yaml)$/;

const say = (text: string): TextPart => ({ type: "text", text });
const isText = (part: { type: string }): part is TextPart => part.type === "text";
const isFile = (part: { type: string }): part is FilePart => part.type === "file";

/** Puts each file where the provider sends it, or text in its place. `gone` has the URLs that could not be fetched. */
export function withFittedMedia(call: CallOptions, model: Model, gone: ReadonlySet<string>): CallOptions {
  const dialect = dialectOf(model);
  const fit: Fit = (file, inResult) => {
    if (file.data.type === "url" && gone.has(file.data.url.href))
      return say(`[${file.mediaType} content that could not be downloaded]`);
    return takes(file, inResult, call, model) ? file : asText(file);
  };
  const prompt: PromptMessage[] = [];
  /** Files from an answer or a result, for the next place where the user speaks. */
  let moved: InputPart[] = [];
  const move = (file: FilePart, source: string): InputPart => {
    const part = fit(file, false);
    if (isText(part)) return part;
    moved.push(say(`From ${source}:`), part);
    return say(`[${file.mediaType} content, attached below]`);
  };
  const fitResult = (result: ResultPart): ResultPart => {
    if (result.output.type !== "content") return result;
    const place = (file: FilePart): InputPart =>
      dialect === "chat" ? move(file, `the result of ${result.toolName}`) : fit(file, true);
    const value = result.output.value.map((part) => (isFile(part) ? place(part) : part));
    const text = value.flatMap((part) => (isText(part) ? part.text : [])).join("\n");
    if (dialect === "chat") return { ...result, output: { type: "text", value: text } };
    // Before Gemini 3, each text becomes a response, and a call must have exactly one.
    const parts = dialect === "google" ? [say(text || "(see the attachment)"), ...value.filter(isFile)] : value;
    return { ...result, output: { type: "content", value: parts } };
  };

  for (const message of call.prompt) {
    if (message.role === "system") prompt.push(message);
    else if (message.role === "user") {
      const content = [...moved, ...message.content.map((part) => (isFile(part) ? fit(part, false) : part))];
      // Bedrock refuses a document that comes without text.
      if (dialect === "bedrock" && !content.some(isText)) content.push(say("(attached)"));
      prompt.push({ ...message, content });
      moved = [];
    } else if (message.role === "assistant") {
      const place = (file: FilePart): InputPart =>
        dialect === "other" || (dialect === "google" && file.data.type !== "url")
          ? fit(file, false)
          : move(file, "your last answer");
      prompt.push({ ...message, content: message.content.map((part) => (isFile(part) ? place(part) : part)) });
    } else {
      const content = message.content.map((part) => (part.type === "tool-result" ? fitResult(part) : part));
      prompt.push({ ...message, content });
      if (moved.length === 0) continue;
      if (dialect === "chat" && needsAnswerAfterResult(model))
        prompt.push({ role: "assistant", content: [say("(no reply)")] });
      prompt.push({ role: "user", content: moved });
      moved = [];
    }
  }
  return { ...call, prompt };
}

function needsAnswerAfterResult({ provider, modelId }: Model): boolean {
  return hygieneRulesFor({ id: `${provider.split(".")[0]}/${modelId}` }).noUserAfter.includes("toolResult");
}

function takes({ data, mediaType }: FilePart, inResult: boolean, call: CallOptions, model: Model): boolean {
  const dialect = dialectOf(model);
  if (dialect === "other") return true;
  // An upload is of use only to the provider that holds it.
  if (data.type === "reference")
    return dialect !== "bedrock" && Object.keys(data.reference).some((holder) => holds(holder, model));
  if (data.type === "text") return !inResult && ["anthropic", "bedrock", "google"].includes(dialect);
  // The provider has said that it takes this URL.
  if (data.type === "url") return true;
  if (dialect === "anthropic" && inResult && mediaType === "text/plain") return false;
  if (dialect === "chat" && mediaType.startsWith("video")) return !/^(?:openai|azure)\./.test(model.provider);
  if (dialect === "responses" && mediaType.startsWith("audio")) return !inResult && /astra/.test(model.modelId);
  if (dialect === "responses" && optionIn(call, "passThroughUnsupportedFiles")) return !mediaType.startsWith("video");
  return TAKEN[dialect]?.test(mediaType) ?? true;
}

function holds(holder: string, model: Model): boolean {
  const names = [model.provider.split(".")[0], dialectOf(model) === "responses" ? "openai" : dialectOf(model)];
  return names.includes(holder);
}

function asText({ data, mediaType, filename }: FilePart): TextPart {
  const named = (text: string): TextPart => say(filename ? `${filename}:\n${text}` : text || "(empty file)");
  if (data.type === "text") return named(data.text);
  if (data.type !== "data" || !TEXTUAL.test(mediaType)) return say(unsendable({ type: mediaType }));
  return named(typeof data.data === "string" ? textOfBase64(data.data) : decodeUtf8(data.data));
}
