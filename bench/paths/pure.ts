import { randomBytes, randomInt } from "node:crypto";
import {
  chunkGroups,
  cleanUpImages,
  countTokens,
  createSessionManager,
  emptyLedger,
  extractiveSummary,
  findCut,
  groupMessages,
  hygieneRulesFor,
  makeValid,
  memoryStorage,
  pairSafeBoundaries,
  pruneToolResults,
  silenceFilter,
  textOf,
  updateLedger,
} from "threadkeep";
import { textAnswer } from "threadkeep/testing";
import { code, model, prose, turns } from "./data.js";
import { check, median, type Path, timed } from "./timing.js";

/** Counting has rows of its own, and would hide the rest. */
const tokenCounter = (text: string): number => Math.ceil(text.length / 4);

const THAI = "วันนี้ อากาศ ดี มาก เรา จะ ไป ตลาด เพื่อ ซื้อ ผลไม้ และ ขนม ให้ ลูกค้า ที่ สั่ง ไว้ เมื่อวาน ครับ".split(" ");

function thai(length: number): string {
  let text = "";
  while (text.length < length) text += THAI[randomInt(THAI.length)] + (randomInt(10) === 0 ? " " : "");
  return text;
}

export const counting: Path = {
  name: "count tokens",
  usual: 100_000,
  unit: "characters",
  async run(size, note) {
    countTokens("The encoder loads on first use.");
    const texts = {
      prose: prose(size),
      code: code(size),
      Thai: thai(size),
      base64: randomBytes(size * 0.75).toString("base64"),
      "one character": "a".repeat(size),
    };
    for (const [kind, text] of Object.entries(texts)) note(kind, await timed(() => countTokens(text)));
  },
};

export const streamFilter: Path = {
  name: "stream filter",
  usual: 20_000,
  unit: "characters",
  async run(size, note) {
    const texts = { prose: prose(size), spaces: " ".repeat(size), "near misses": "NO_REPL ".repeat(size / 8) };
    for (const [kind, text] of Object.entries(texts)) {
      const pass = (): void => {
        const filter = silenceFilter();
        for (let at = 0; at < size; at += 4) filter.push(text.slice(at, at + 4));
        filter.end();
      };
      note(`${kind}, 4 at a time`, await median(3, pass));
    }
  },
};

export const context: Path = {
  name: "context",
  usual: 500,
  unit: "messages",
  async run(size, note) {
    const messages = turns(size / 4);
    const rules = hygieneRulesFor({ id: "mistral/mistral-large" });
    note("pruning", await median(5, () => pruneToolResults(messages, { contextWindow: size * 300, tokenCounter })));
    note("image clean-up", await median(5, () => cleanUpImages(messages)));
    note("hygiene", await median(5, () => makeValid(structuredClone(messages), rules)));
  },
};

export const compaction: Path = {
  name: "compaction",
  usual: 500,
  unit: "messages",
  async run(size, note) {
    const messages = turns(size / 4);
    const plan = (): unknown => {
      const sizes = messages.map((message) => tokenCounter(textOf(message)));
      const cut = findCut(sizes, pairSafeBoundaries(messages), 20_000);
      return chunkGroups(groupMessages(messages.slice(0, cut), tokenCounter), 50_000, tokenCounter);
    };
    note("cut and chunks", await median(5, plan));
    note("ledger", await median(3, () => updateLedger(emptyLedger(), messages)));
    note("offline summary", await median(3, () => extractiveSummary({ messages, maxTokens: 4000 })));

    const sessions = createSessionManager({
      storage: memoryStorage(),
      model: { ...model, contextWindow: size * 400 },
      llm: async () => textAnswer(`## Goal\n${prose(4000)}`),
    });
    const session = sessions.open("chat");
    await session.append(messages);
    await session.context();
    note("compact(), instant model", await timed(() => session.compact()));
    check((await session.status()).compactionCount === 1, "a compaction");
    await sessions.close();
  },
};
