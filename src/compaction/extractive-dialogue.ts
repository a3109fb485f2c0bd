import { type ModelMessage, textOf } from "../transcript/message.js";
import { isQuestion, outcomeWeight, standingWeight } from "./extractive-cues.js";
import { sizeOf } from "./extractive-fit.js";
import { ANSWER, ASSISTANT, type Notes, USER } from "./extractive-format.js";
import { clip, excerpt, proseShare, sentencesOf } from "./extractive-text.js";

const OPENING_SENTENCES = 4;
/** So that one pasted contract does not fill the section with its "must"s. */
const MAX_STANDING_PER_MESSAGE = 12;

interface Exchange {
  request: string[];
  /** The last thing that the assistant said before the user spoke again. */
  answer: string;
}

type DialogueNotes = Pick<Notes, "standing" | "exchanges" | "latest">;

/** What was asked and answered, in excerpts of about `size` bytes. `isOpening`: no summary precedes these messages. */
export function dialogueNotes(messages: readonly ModelMessage[], isOpening: boolean, size: number): DialogueNotes {
  const notes: DialogueNotes = { standing: [], exchanges: [], latest: [] };
  const exchanges = exchangesOf(messages);
  // In any language, the first real message tends to set the task and its terms.
  const opening = isOpening ? exchanges.find(({ request }) => sizeOf(request.join(" ")) >= 24) : undefined;
  for (const exchange of exchanges) {
    const standing = exchange.request
      .filter((sentence, index) => {
        const setsTerms = exchange === opening && index < OPENING_SENTENCES && sizeOf(sentence) >= 16;
        return standingWeight(sentence) > 0 || (setsTerms && !isQuestion(sentence) && proseShare(sentence) > 0.5);
      })
      .slice(0, MAX_STANDING_PER_MESSAGE);
    notes.standing.push(...standing.map((sentence) => clip(sentence, Math.max(160, size * 2))));

    const isLast = exchange === exchanges.at(-1);
    const room = isLast ? size * 1.5 : size;
    const rest = exchange.request.filter((sentence) => !standing.includes(sentence));
    const request = excerpt(rest.length > 0 ? rest : exchange.request, room, (text) => (isQuestion(text) ? 0.5 : 0));
    const answer = excerpt(sentencesOf(exchange.answer), room, outcomeWeight);
    const text = request ? USER + request + (answer && ANSWER + answer) : answer && ASSISTANT + answer;
    if (text) notes[isLast ? "latest" : "exchanges"].push(text);
  }
  return notes;
}

function exchangesOf(messages: readonly ModelMessage[]): Exchange[] {
  const exchanges: Exchange[] = [];
  for (const message of messages) {
    if (message.role === "toolResult") continue;
    const text = textOf(message);
    const current = exchanges.at(-1);
    if (message.role === "user") {
      // A notice from the host is not the user's word, but the answer to it may be news.
      const request = message.provenance?.kind === "internal_system" ? [] : sentencesOf(text);
      exchanges.push({ request, answer: "" });
    } else if (!/^\s*(?:NO_REPLY\s*)?$/.test(text)) {
      if (current) current.answer = text;
      else exchanges.push({ request: [], answer: text });
    }
  }
  return exchanges.filter(({ request, answer }) => request.length > 0 || answer !== "");
}
