import { sumOf } from "../shared/numbers.js";
import { asks, LOOKS_BACK, OF_ASKER, sentencesOf } from "./cues.js";
import { FUNCTION_WORDS, PLEASANTRIES, wordsBut } from "./function-words.js";
import { eachTerm } from "./terms.js";

/** Shares of the most that may be recalled. */
const FOR_A_SIDE_QUESTION = 0.3;
const FOR_A_TASK = 0.4;
const FOR_A_REMARK = 0.1;
const LEAST_WORDS_OF_A_REMARK = 2;
/** After a remark, a question about the listener or about what was just said keeps the talk going. */
const IN_PASSING = /\b(?:(?<!(?:can|could|would) )you|your|it|that|this|they|them|any\w*)\b/i;
/** `parseToken`, `user_id`, `INV-2041`, `src/app.ts`, `#4711`, or anything in backticks. */
const IDENTIFIER =
  /[a-z]{2}[A-Z][a-z]|[A-Za-z\d]_[A-Za-z\d]|[A-Za-z]-?\d{2}|\w\/[\w-]+[./]\w|\w\w\.[a-z]{1,4}\b|#\d|`\w/;

/** How many words of a sentence are about something. */
function substanceOf(sentence: string): number {
  const words = wordsBut(sentence, FUNCTION_WORDS, PLEASANTRIES).join(" ");
  return eachTerm(words, 0, words.length, () => {});
}

/** How many tokens may be recalled for a message: all for a question, some for a task, and none for small talk. */
export function allowanceFor(text: string, maxTokens: number): number {
  return Math.floor(maxTokens * shareFor(sentencesOf(text)));
}

export const isQuestion = (text: string): boolean => shareFor(sentencesOf(text)) === 1;

function shareFor(sentences: string[]): number {
  if (sentences.some((sentence) => LOOKS_BACK.test(sentence))) return 1;
  const all = sumOf(sentences, substanceOf);
  const questions = sentences.filter(asks);
  const asked = sumOf(questions, substanceOf);
  if (asked > 0 && (asked === all || questions.some((question) => OF_ASKER.test(question)))) return 1;
  if (asked > 0 && asked * 4 >= all && !questions.every((question) => IN_PASSING.test(question))) return 1;
  if (questions.length > 0 && all > 0) return FOR_A_SIDE_QUESTION;
  if (sentences.some((sentence) => IDENTIFIER.test(sentence))) return FOR_A_TASK;
  return all >= LEAST_WORDS_OF_A_REMARK ? FOR_A_REMARK : 0;
}
