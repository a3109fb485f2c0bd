/**
 * Words that frame a question, in English, Thai and Chinese. Rarity alone does not discount them: the answer seldom has
 * them, and the conversation's other questions do. Any other language is ranked by rarity.
 */
export const FUNCTION_WORDS: ReadonlySet<string> = new Set(
  [
    "a an the of to in on at by for from with about and or is are was were be do does did has have had it its that this",
    "i me my we our you your s what which who whom whose when where why how much many",
    "อะไร ใคร ไหน ที่ไหน เมื่อไร เมื่อไหร่ เท่าไร เท่าไหร่ กี่ อย่างไร ยังไง ทำไม ไหม หรือ บ้าง ที่ ของ ใน และ กับ คือ เป็น ว่า ได้ มี จะ ครับ ค่ะ คะ",
    "什么 什麼 谁 誰 哪 哪里 哪裡 哪个 哪個 多少 多少钱 几 怎么 怎麼 为什么 吗 嗎 呢 的 了 是 在 和 有 我 你 这 這 那 这个 那个 这边 那边 这里 那里",
  ].flatMap((words) => words.normalize("NFKD").split(" ")),
);
