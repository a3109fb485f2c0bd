import { isReasoning, isText, type ModelMessage } from "../transcript/message.js";

const NAME = "(?:think|thinking|thought|reasoning|analysis|scratchpad|seed:think)";
const START = `(?:<${NAME}>|\\[THINK\\]|◁think▷|<\\|channel\\|>analysis)`;
const END = `(?:</${NAME}>|\\[/THINK\\]|◁/think▷|<\\|channel\\|>final<\\|message\\|>)`;
/** A block begins a line, or follows another. A tag within a sentence is only being talked about. */
const BLOCKS = new RegExp(`^(?:[ \\t]{0,8}${START}[^]*?(?:${END}|(?![^])))+`, "gim");
/** Some chat templates open the block in the prompt, so that the answer holds only its end. */
const LONE_END = new RegExp(`(?<![\`"' ])${END}|${END}(?=\\r?\\n)`, "i");
const ANY_START = new RegExp(START, "i");

/** A model's text without the reasoning that it wrote into it. */
export function withoutReasoningText(text: string): string {
  const rest = text.replace(BLOCKS, "");
  const end = LONE_END.exec(rest);
  return end && !ANY_START.test(rest.slice(0, end.index)) ? rest.slice(end.index + end[0].length) : rest;
}

/** The message without its reasoning, be that in blocks of its own or in its text. */
export function withoutReasoning(message: ModelMessage): ModelMessage {
  if (message.role !== "assistant") return message;
  const content = message.content
    .filter((block) => !isReasoning(block))
    .map((block) => (isText(block) ? { ...block, text: withoutReasoningText(block.text) } : block));
  return { ...message, content };
}
