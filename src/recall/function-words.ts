import { unicodePattern } from "./pattern.js";

const setOf = (...lines: string[]): ReadonlySet<string> => new Set(lines.join(" ").split(" "));

/**
 * Words that frame a question, chiefly in English, Thai and Chinese. Rarity alone does not discount them: the answer
 * seldom has them, and the conversation's other questions do. Any other language is ranked by rarity.
 */
export const FUNCTION_WORDS: ReadonlySet<string> = setOf(
  "a an the of to in on at by for from with about and or but if as so than then into during up out not no also just very",
  "is are was were be been being am do does did doing done has have had having can could would should will might",
  "it its that this these those there here some any i me my we us our you your he him his she her they them their",
  "s t m d ll re ve don didn doesn isn wasn what which who whom whose when where why how much many",
  "please remind remember again",
  "el los las es de del que qué cuál cuándo dónde quién mi le les est du quel quelle où quand der das ist wann wo wie mein meine",
  "อะไร ใคร ไหน ที่ไหน เมื่อไร เมื่อไหร่ เท่าไร เท่าไหร่ กี่ อย่างไร ยังไง ทำไม ไหม หรือ บ้าง ที่ ของ ใน และ กับ คือ เป็น ว่า ได้ มี จะ ครับ ค่ะ คะ",
  "什么 什麼 谁 誰 哪 哪里 哪裡 哪个 哪個 多少 多少钱 几 怎么 怎麼 为什么 吗 嗎 呢 的 了 是 在 和 有 我 你 这 這 那 这个 那个 这边 那边 这里 那里",
);

/** Greetings, thanks and assent. A message with no other words has nothing to look up. */
export const PLEASANTRIES: ReadonlySet<string> = setOf(
  "hi hello hey morning afternoon evening night bye goodbye see later soon thanks thank thx cheers welcome sorry lot",
  "ok okay yes yeah yep nope sure right fine good great nice cool awesome perfect wow oh lol haha really too all well",
  "sounds got go going ahead continue new today day things everything ready",
  "hola gracias tal estás bonjour salut merci ça va hallo danke geht ciao grazie olá obrigado obrigada tudo bem привет спасибо дела",
  "สวัสดี ขอบคุณ มาก โอเค สบาย ดี สบายดี 你好 您好 谢谢 謝謝 好 好的 好吗 再见 在吗 こんにちは ありがとう 안녕하세요 감사합니다",
);

const NEEDS_DICTIONARY = unicodePattern(
  "[\\p{sc=Han}\\p{sc=Hira}\\p{sc=Kana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Mymr}]+",
  "g",
);
/** A word or an identifier, less the punctuation around it. */
const WORD = unicodePattern(
  "[\\p{L}\\p{M}\\p{N}]+(?:[-_./\\\\:@+]+[\\p{L}\\p{M}\\p{N}]+)*|[\\p{Extended_Pictographic}]",
  "g",
);

/** The words of a text, less those in the sets. Neighbours in a script without spaces stay joined. */
export function wordsBut(text: string, ...sets: Array<ReadonlySet<string>>): string[] {
  const isKept = (word: string): boolean => !sets.some((set) => set.has(word.toLowerCase()));
  const spaced = text.replace(NEEDS_DICTIONARY(text), (run) => {
    const segments = new Intl.Segmenter("und", { granularity: "word" }).segment(run);
    return ` ${Array.from(segments, ({ segment }) => (isKept(segment) ? segment : " ")).join("")} `;
  });
  return (spaced.match(WORD(spaced)) ?? []).filter(isKept);
}
