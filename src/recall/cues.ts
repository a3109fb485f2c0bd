import { headOf, tailOf } from "../shared/text.js";
import { unicodePattern } from "./pattern.js";

// What the wording of a message says about it, apart from its subject.

const READ_AT_EACH_END = 600;
const SPEAKER = unicodePattern(
  "^([\\p{Lu}][\\p{L}\\p{M}'.-]{0,24}(?: [\\p{Lu}][\\p{L}\\p{M}'.-]{0,24}){0,2}|[\\p{L}\\p{M}]{2,12})[:：] ",
);
const FROM_LABEL = /^\[From [^\]\n]*\]\s/gm;
const SENTENCE_END = /(?<=[.!?])\s+|(?<=[。！？؟\n])/;

/** A question mark that is not in an address or in code. */
export const QUESTION_MARK = /\?(?![\w.?=:])|[？؟¿]/;
/** How a question begins, or what it holds, where the mark is left out. */
const QUESTION_START = new RegExp(
  `^(?:${[
    "(?:(?:and|so|but|ok|hey),? )?(?:what(?! an? )|which|who|whose|when (?:is|was|did|do|does|are|were|will)|where|why|how)\\b",
    "(?:did|do|does|is|are|was|were|have|has|can|could|would|should) (?:i|you|we|he|she|they|it|there|my|the|our)\\b",
    "(?:qué|cuál|cuándo|dónde|quién|cuánt[oa]s?|quel(?:le)?s?|où|combien|wann|welche[rsn]?|wo|wie|wer|qual|onde|какой|какая|где|сколько|кто) ",
  ].join("|")})`,
  "i",
);
const QUESTION_WORD =
  /อะไร|ไหน|ใคร|เมื่อไ|เท่าไ|ยังไง|อย่างไร|ไหม|ทำไม|กี่|什么|什麼|哪|多少|怎么|怎麼|谁|誰|吗|嗎|几[点号个月]|[すた]か|뭐|언제|어디/;
const REQUEST =
  /^(?:please,? )?(?:tell|give|show|list|name|find|look up|summari[sz]e|recap|repeat|recommend|suggest|describe|explain|compare|help me)\b/i;

/** It speaks of something that was said before. */
export const LOOKS_BACK = new RegExp(
  [
    "\\b(?:(?<!(?:and|to|they|that|always) )remind me|did (?:i|we)|(?:you|n't) (?:remember|recall)|i forg[eo]t|last time|the other day|(?:same|like|as) (?:as )?(?:before|usual))\\b",
    "\\b(?:i|you|we)(?:'ve| have| had)? (?:said|told|gave|mentioned|discussed|talked|agreed|decided|suggested|recommended)\\b",
    "recuérda|te dije|rappelle|erinner|ricordami|me lembr|напомни|จำได้|เคยบอก|记得|記得|上次|之前|告诉我|覚えて|기억",
  ].join("|"),
  "i",
);

/** It is about the one who asks. */
export const OF_ASKER = /\b(?:i|my|mine)\b|我(?!们)|ฉัน|ผม|私|\b(?:mi|mis|mon|je|ich|meine?[nmr]?|meu|minha)\b/i;
/** It is about an earlier answer. */
export const OF_ANSWER =
  /\b(?:(?<!(?:can|could|would|do) )you(?:'ve|'d| have| had)? (?:\w+ly )?(?:\w{2,}[^e\s]ed|said|told|gave|wrote|made|sent)|did you|your (?:\w+ )?(?:answer|advice|suggestion|recommendation|list)s?|(?:previous|earlier|last) (?:chat|conversation))\b|你(?:说|說|推荐|给)/i;
export const ASKS_TIME = /\b(?:when|how long|(?:what|which) (?:year|month|day|date|time))\b/i;
export const TELLS_TIME =
  /\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:last|next|this) (?:night|week|month|year|summer|winter|spring|fall|autumn)\w*|(?:mon|tues|wednes|thurs|fri|satur|sun)day|years|months|weeks)\b/i;

/** The name in `Name: text`, by which some hosts say who spoke. */
export const namedSpeakerOf = (text: string): string | undefined => SPEAKER(text).exec(text)?.[1];

export const asks = (sentence: string): boolean =>
  QUESTION_MARK.test(sentence) ||
  QUESTION_START.test(sentence) ||
  QUESTION_WORD.test(sentence) ||
  REQUEST.test(sentence);

/** The sentences after a speaker's name. Around a long paste, what is wanted is said at the start or at the end. */
export function sentencesOf(text: string): string[] {
  const isLong = text.length > READ_AT_EACH_END * 2;
  return (isLong ? `${headOf(text, READ_AT_EACH_END)}\n${tailOf(text, READ_AT_EACH_END)}` : text)
    .replace(FROM_LABEL, "")
    .replace(SPEAKER(text), "")
    .replaceAll("’", "'")
    .split(SENTENCE_END)
    .map((sentence) => sentence.trim())
    .filter(Boolean);
}
