import { sizeOf } from "./extractive-fit.js";
import { holdsIdentifier, proseShare } from "./extractive-text.js";

// Cue words only raise a sentence's rank. Without them, place, identifiers and novelty decide.

/** Matches whole `words`, and `fragments` anywhere, for scripts that have no spaces. */
function cue(words: string[], fragments: string): RegExp {
  return new RegExp(`(?<![\\p{L}-])(?:${words.join("|")})(?![\\p{L}-])|${fragments}`, "iu");
}

const RULE = cue(
  [
    "always|never(?! mind)|must|from now on|going forward|remember|keep in mind|make sure|important|at all times",
    "(?<=^|please |[,:;] )(?:do not|don['’]?t|avoid|only use|use only)|prefer|allergic|call me|my name|deadline|budget",
    "siempre|nunca|recuerda|prefiero|alérgic[oa]|me llamo|sempre|lembre|toujours|jamais|désormais|je préfère|allergique",
    "immer(?! noch)|nie|niemals|ab jetzt|merke?|allergisch|altijd|nooit|zawsze|nigdy|asla|her zaman|selalu|jangan|luôn|đừng",
    "всегда|никогда|запомни|нельзя|аллергия|меня зовут|завжди|ніколи|دائم\\p{L}*|أبد\\p{L}*|تذكر|हमेशा|कभी|याद",
  ],
  "总是|始终|永远|一律|必须|务必|不要|记住|以后|过敏|我叫|必ず|常に|絶対|ないで|覚えて|アレルギー|항상|절대|반드시|기억해|เสมอ|ห้าม|อย่า(?!ง)|ทุกครั้ง|จำไว้|แพ้",
);
const FACT = cue(
  [
    "(?:my|our)(?: [\\p{L}'’]+){1,3} (?:is|are|has|lives)|i(?: am|['’]m) (?:an?|from|based|vegan|vegetarian)|i (?:live|work|hate)",
    "we (?:use|are|decided|agreed)|let['’]?s (?:go with|use)|(?:reply|answer|respond) (?:only )?in|no more than|at most",
    "soy|vivo|je suis|j['’]habite|ich bin|ich wohne|meine?|мой|моя|я живу",
  ],
  "我的|我是|我住|私の|私は|저는|ของฉัน|ของผม|ชื่อ",
);
const OUTCOME = cue(
  [
    "decided|agreed|chose|because|cause|the (?:issue|problem|fix) (?:is|was)|instead|recommend|cannot|failed|still|next|remaining",
    "fixed|added|created|removed|changed|updated|ported|booked|sent|confirmed|cancell?ed|scheduled|committed|pass(?:es|ed)?",
    "porque|decidido|confirmad[oa]|parce que|décidé|weil|entschieden|bestätigt|потому что|решили",
  ],
  "决定|因为|已经|完成|決定|完了|결정|완료|เพราะ|เรียบร้อย",
);

export const isQuestion = (sentence: string): boolean => /[?？؟][!?"')]{0,3}$|(?:吗|ไหม|ですか。?)$/.test(sentence);

/** How likely a user's sentence is to hold beyond its turn: 2 for a rule, 1 for a fact about the user, or 0. */
export function standingWeight(sentence: string): number {
  if (isQuestion(sentence) || sizeOf(sentence) < 12 || proseShare(sentence) < 0.3) return 0;
  if (RULE.test(sentence)) return 2;
  if (FACT.test(sentence)) return holdsIdentifier(sentence) ? 1.5 : 1;
  return 0;
}

/** Favours an answer's decisions and results. */
export function outcomeWeight(sentence: string): number {
  return OUTCOME.test(sentence) ? 0.8 : 0;
}
