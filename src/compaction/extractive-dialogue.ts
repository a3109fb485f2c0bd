import { type ModelMessage, textOf, toolCallsOf, wasInterrupted } from "../transcript/message.js";
import { isQuestion, outcomeWeight, standingWeight } from "./extractive-cues.js";
import { sizeOf } from "./extractive-fit.js";
import { ANSWER, ASSISTANT, type NotesBySection, USER } from "./extractive-format.js";
import { clip, excerpt, proseShare, sentencesOf } from "./extractive-text.js";

/** Notes may hold no mark, so a speaker is named in other brackets. */
const SPEAKER = /\[From ([^\]]{0,80})\]/g;

const OPENING_SENTENCES = 4;
/** So that one pasted contract does not fill the section with its "must"s. */
const MAX_STANDING_PER_MESSAGE = 12;
/** An answer of fewer bytes than this, with no tool call, only acknowledges. */
const ACKNOWLEDGEMENT_SIZE = 32;

export type DayOf = (message: ModelMessage) => string;

interface Exchange {
  opening: ModelMessage;
  request: string[];
  /** The last thing that the assistant said before the user spoke again. */
  answer: string;
  usedTools?: boolean;
  interrupted?: boolean;
}

type DialogueNotes = Pick<NotesBySection, "standing" | "exchanges" | "latest">;

/** What was asked and answered, in excerpts of about `size` bytes. `isOpening`: no summary precedes these messages. */
export function dialogueNotes(
  messages: readonly ModelMessage[],
  isOpening: boolean,
  size: number,
  dayOf: DayOf,
): DialogueNotes {
  const notes: DialogueNotes = { standing: [], exchanges: [], latest: [] };
  const exchanges = exchangesOf(messages);
  // In any language, the first real message tends to set the task and its terms.
  const opening = isOpening ? exchanges.find(({ request }) => sizeOf(request.join(" ")) >= 24) : undefined;
  for (const exchange of exchanges) {
    const day = dayOf(exchange.opening);
    const date = day && `(${day}) `;
    const acknowledged = isAcknowledged(exchange);
    const standing = exchange.request
      .filter((sentence, index) => {
        const setsTerms = (exchange === opening || acknowledged) && index < OPENING_SENTENCES && sizeOf(sentence) >= 16;
        return standingWeight(sentence) > 0 || (setsTerms && !isQuestion(sentence) && proseShare(sentence) > 0.5);
      })
      .slice(0, MAX_STANDING_PER_MESSAGE);
    notes.standing.push(...standing.map((sentence) => date + clip(sentence, Math.max(160, size * 2))));

    const isLast = exchange === exchanges.at(-1);
    const room = isLast ? size * 1.5 : size;
    const rest = exchange.request.filter((sentence) => !standing.includes(sentence));
    if (acknowledged && rest.length === 0 && !isLast) continue;
    const request = excerpt(rest.length > 0 ? rest : exchange.request, room, (text) => (isQuestion(text) ? 0.5 : 0));
    const said = excerpt(sentencesOf(exchange.answer), room, outcomeWeight);
    const answer = exchange.interrupted ? `${said} [interrupted]`.trim() : said;
    const text = request ? USER + request + (answer && ANSWER + answer) : answer && ASSISTANT + answer;
    if (text) notes[isLast ? "latest" : "exchanges"].push(date + text.replace(SPEAKER, "(from $1)"));
  }
  return notes;
}

/** A statement that needed neither work nor an answer was a fact or an instruction, whatever its language. */
function isAcknowledged({ request, answer, usedTools, interrupted }: Exchange): boolean {
  if (usedTools || interrupted || request.some(isQuestion)) return false;
  return answer !== "" && sizeOf(answer) < ACKNOWLEDGEMENT_SIZE && !/\d/.test(answer);
}

function exchangesOf(messages: readonly ModelMessage[]): Exchange[] {
  const exchanges: Exchange[] = [];
  for (const message of messages) {
    if (message.role === "toolResult") continue;
    const text = textOf(message);
    if (message.role === "user") {
      // A notice from the host is not the user's word, but the answer to it may be news.
      const request = message.provenance?.kind === "internal_system" ? [] : sentencesOf(text);
      exchanges.push({ opening: message, request, answer: "" });
      continue;
    }
    const current = exchanges.pop() ?? { opening: message, request: [], answer: "" };
    const interrupted = wasInterrupted(message);
    const hasText = !/^\s*(?:NO_REPLY\s*)?$/.test(text);
    exchanges.push({
      opening: current.opening,
      request: current.request,
      answer: hasText && !(interrupted && current.answer) ? text : current.answer,
      usedTools: current.usedTools || toolCallsOf(message).length > 0,
      interrupted,
    });
  }
  // An unanswered word or two, such as a mistyped command, says nothing unless it is the last.
  return exchanges.filter(
    ({ request, answer }, index) =>
      answer !== "" || sizeOf(request.join("")) > (index === exchanges.length - 1 ? 0 : 8),
  );
}
