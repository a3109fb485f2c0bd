import {
  createSessionManager,
  type LlmRequest,
  type MessageInput,
  type SessionManager,
  type ToolCallBlock,
  textOf,
  toolCallsOf,
} from "threadkeep";
import { type ScriptedAnswer, strictProvider, testClock, toolCall, toolCallAnswer } from "threadkeep/testing";
import { type Setting, showContext, showTotals, showWork } from "./display.js";

const TURNS = 40;
const INCIDENT = "INC-7731-QX";
const RUNBOOK = "By the way, the rollback runbook is in the blue binder, on shelf 4B.";
const LATER_QUESTION = "Where did I say the rollback runbook is?";
const DAY_MS = 86_400_000;
const SERVICES = ["checkout", "search", "billing", "mailer", "inventory", "gateway", "reports"];
const target = { channel: "telegram", peer: "42" };
const frame = {
  system: "You are an on-call assistant. Read the logs before you answer.",
  tools: [
    {
      name: "read_log",
      description: "Reads a service's log",
      parameters: { type: "object", properties: { path: { type: "string" }, lines: { type: "number" } } },
    },
  ],
};

function questionFor(turn: number): string {
  if (turn === 1)
    return `We are working on incident ${INCIDENT}. Never restart a service without asking me. Check checkout.`;
  const request = `Now check the last ${turn === 13 ? 2000 : 10 + (turn % 4) * 8} lines of ${SERVICES[turn % SERVICES.length]}.`;
  return turn === 5 ? `${request} ${RUNBOOK}` : request;
}

/** Stands in for a model: it reads the log that the user names, then reports on it. */
function answer({ messages }: LlmRequest): ScriptedAnswer {
  const last = messages.at(-1);
  const text = last ? textOf(last) : "";
  if (last?.role === "toolResult") return `I found ${text.split("WARN").length - 1} slow requests in what I read.`;
  const service = SERVICES.find((name) => text.includes(name));
  const lines = Number(/last (\d+) lines/.exec(text)?.[1] ?? 20);
  return toolCallAnswer(toolCall("read_log", { path: `/var/log/${service}.log`, lines }));
}

function readLog({ id, arguments: { lines } }: ToolCallBlock): MessageInput {
  const log = Array.from({ length: Number(lines) }, (_, line) => {
    const milliseconds = (line * 379 + Number(lines) * 31) % 1000;
    return `${milliseconds > 800 ? "WARN" : "INFO"} worker ${line % 8} served a request in ${milliseconds} ms with status 200`;
  });
  return { role: "toolResult", toolCallId: id, content: log.join("\n") };
}

/** A long conversation in a small window, with a restart halfway and a question days later. The provider refuses any request that overflows. */
export async function runScenario({ dir, contextWindow }: Setting): Promise<void> {
  const llm = strictProvider({ contextWindow, reply: answer });
  const clock = testClock();
  const start = (): SessionManager => {
    const manager = createSessionManager({
      dir,
      model: { id: "demo/on-call", contextWindow },
      llm: "offline",
      now: clock.now,
    });
    showWork(manager);
    return manager;
  };

  console.log(`The user opens with: ${questionFor(1)}\n`);
  let sessions = start();
  for (let turn = 1; turn <= TURNS; turn++) {
    await sessions.turn(target, questionFor(turn), async (session) => {
      for (;;) {
        const reply = await session.step(llm, frame);
        if (reply.stopReason !== "toolUse") return;
        await session.append(toolCallsOf(reply).map(readLog));
      }
    });
    showContext(`turn ${turn}`, await sessions.open(target).status());
    if (turn === TURNS / 2) {
      await sessions.close();
      console.log("\nRestart: a new manager resumes from the files.\n");
      sessions = start();
    }
  }

  const session = sessions.open(target);
  showTotals(llm.stats, await session.status());
  const lines = (await session.context()).messages.flatMap((message) => textOf(message).split("\n"));
  const mentions = lines.filter((line) => line.includes(INCIDENT));
  if (mentions.length === 0) throw new Error(`${INCIDENT} is no longer in the context.`);
  console.log(
    `${INCIDENT}, given only in turn 1, is still in the context:\n${mentions.map((line) => `  ${line}`).join("\n")}`,
  );

  clock.advance(3 * DAY_MS);
  await askLater(sessions, contextWindow).finally(() => sessions.close());
}

/** The daily reset has emptied the context, and the model has no tool to search with. */
async function askLater(sessions: SessionManager, contextWindow: number): Promise<void> {
  console.log(`\nThree days later, in a new session, the user asks: ${LATER_QUESTION}`);
  let given = "";
  const reply = ({ messages }: LlmRequest): string => {
    given = messages.map(textOf).join("\n");
    return "Here it is.";
  };
  await sessions.turn(target, LATER_QUESTION, (session) => session.step(strictProvider({ contextWindow, reply })));
  if (!given.includes(RUNBOOK)) throw new Error("The runbook's place did not come back.");
  console.log(`The model is given, unasked:\n${given.replace(LATER_QUESTION, "").trim().replace(/^/gm, "  ")}`);
}
