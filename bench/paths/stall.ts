import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { createSessionManager, type SessionManager } from "threadkeep";
import { textAnswer, toolCall, toolCallAnswer } from "threadkeep/testing";
import { model, prose, takeTurn } from "./data.js";
import { check, inTempDir, type Path, type Timing, timed } from "./timing.js";

const THAI = "การ ประชุม วันนี้ เรา จะ พูด ถึง แผน งาน ของ ปี หน้า และ ลูกค้า ต้องการ ข้อมูล ใหม่ ที่ ไม่ มี ใน ระบบ".split(" ");

/** Phrases of 4 to 19 words with no space inside, as Thai is written. */
function thai(bytes: number): string {
  const words = Array.from(randomBytes(bytes / 8), (byte) => THAI[byte % THAI.length] + (byte < 24 ? " " : ""));
  return words.join("").slice(0, bytes / 3);
}

const TEXTS: Record<string, (bytes: number) => string> = {
  prose: (bytes) => Array.from({ length: bytes / 1000 }, () => prose(999)).join("\n"),
  base64: (bytes) => randomBytes(bytes * 0.75).toString("base64"),
  Thai: thai,
};

/** The longest time for which the event loop stood still, by the clock and in CPU time. */
async function longestStall(work: () => unknown): Promise<Timing> {
  const longest: Timing = { wall: 0, cpu: 0 };
  let isDone = false;
  const watch = async (): Promise<void> => {
    while (!isDone) {
      const { wall, cpu } = await timed(() => sleep(1));
      longest.wall = Math.max(longest.wall, wall);
      longest.cpu = Math.max(longest.cpu, cpu);
    }
  };
  const watching = watch();
  await work();
  isDone = true;
  await watching;
  return longest;
}

const open = (dir: string): SessionManager => createSessionManager({ dir, model, llm: "offline", logger: {} });

export const stall: Path = {
  name: "longest stall",
  usual: 1,
  unit: "MB",
  async run(size, note) {
    for (const [kind, textOf] of Object.entries(TEXTS))
      await inTempDir(async (dir) => {
        const watch = async (label: string, work: () => unknown): Promise<void> =>
          note(`${kind}, ${label}`, await longestStall(work));
        const content = `Ticket TK-4711 ${textOf(size * 1e6)}`;
        const first = open(dir);
        await takeTurn(first, "chat");
        const { session, end } = await first.begin("chat", "Read the export.");
        const call = toolCall("read", { path: "export.txt" });
        await session.step(async () => toolCallAnswer(call));
        await watch("append", () => session.append({ role: "toolResult", toolCallId: call.id, content }));
        await watch("next step", () => session.step(async () => textAnswer("I have read it.")));
        await watch("end of the turn", () => end().then(() => first.settle()));
        await first.close();

        const second = open(dir);
        await watch("resume and a turn", () => takeTurn(second, "chat").then(() => second.settle()));
        await watch("index and search", async () =>
          check((await second.open("chat").search("TK-4711")).length > 0, "a hit"),
        );
        await watch("compact", () =>
          second
            .open("chat")
            .compact()
            .then(() => second.settle()),
        );
        await second.close();
      });
  },
};
