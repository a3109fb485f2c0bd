import { setTimeout as sleep } from "node:timers/promises";
import { createSessionManager, type Llm, type SessionManager, textOf } from "threadkeep";
import { textAnswer, toolCall, toolCallAnswer } from "threadkeep/testing";
import { createAgent, type RunTool } from "../../examples/gateway/agent.js";
import { StandInChannel } from "../../examples/gateway/channel.js";
import { startGateway } from "../../examples/gateway/gateway.js";
import { callIn, chatsIn, messagesIn, type Orders, type Report, runIn, tag } from "./protocol.js";

// The example's gateway, agent loop and channel, around a model and a tool that take time and report what they do.

const { dir, life, posts, heartbeatChats, isLast }: Orders = JSON.parse(process.argv[2]);
const report = (line: Report) => process.stdout.write(`${JSON.stringify(line)}\n`);
let count = 0;
const unique = (kind: string) => `${kind}-${life}-${++count}`;
const work = () => sleep(8 + ((count * 7) % 20));

/** It calls the tool for each job whose result it cannot see, so a result that is lost makes the tool run again. */
const llm: Llm = async ({ messages }) => {
  const name = unique("call");
  const textsOf = (role: string) => messages.filter((message) => message.role === role).map(textOf);
  const asked = textsOf("user").join("\n");
  const chats = chatsIn(JSON.stringify(messages));
  const isHeartbeat = /Heartbeat\..*$/.test(asked);
  report({ type: "asking", name, saw: messagesIn(asked), chats, isHeartbeat });
  await work();
  report({ type: "modelDone", name });

  const answer = textAnswer(`${name} ${chats.map(tag).join("")}`);
  if (isHeartbeat) return count % 2 === 0 && chats.length > 0 ? answer : textAnswer("NO_REPLY");
  const done = textsOf("toolResult").join("\n");
  const jobs = (asked.match(/\bjob-\d+/g) ?? []).filter((job) => !done.includes(`${job} `));
  return jobs.length > 0 ? toolCallAnswer(...jobs.map((job) => toolCall("work", { job, chat: chats[0] }))) : answer;
};

const runTool: RunTool = async ({ arguments: { job, chat } }) => {
  const name = unique("run");
  report({ type: "toolStarted", name, job: String(job) });
  await work();
  report({ type: "toolDone", name });
  return `${job} ${name} ${tag(String(chat))}`;
};
const agent = createAgent(llm, [{ name: "work" }], runTool);

const channel = new StandInChannel(
  async (to, text) => {
    await work();
    report({ type: "sent", to, text });
    await sleep(2);
  },
  async ({ id }) => {
    await sleep(2);
    report({ type: "acknowledged", name: id });
  },
);

const manager = createSessionManager({
  dir,
  model: { id: "test/model", contextWindow: 200_000 },
  llm: "offline",
  // Loading a tokenizer would take longer than most of these processes live.
  tokenCounter: (text) => Math.ceil(text.length / 4),
  logger: { warn: console.error },
});
let turns = 0;
const sessions: SessionManager = {
  ...manager,
  async receive(target, input, options) {
    const result = await manager.receive(target, input, options).catch((error) => {
      console.error(error);
      throw error;
    });
    report({ type: result.kind, name: String(options?.messageId) });
    return result;
  },
  turn(...call) {
    turns++;
    return manager.turn(...call).finally(() => turns--);
  },
};

async function main() {
  const running = new AbortController();
  startGateway({
    sessions,
    channel,
    heartbeatChats,
    pace: { burstMs: 5, pickUpMs: 100, heartbeatMs: 150 },
    signal: running.signal,
    log: console.error,
    agent: (session) =>
      agent({
        signal: session.signal,
        async step(...call) {
          const answer = await session.step(...call);
          const name = callIn(textOf(answer));
          if (name) report({ type: "answerStored", name });
          return answer;
        },
        async append(result) {
          const ids = await session.append(result);
          report({ type: "resultStored", name: String(runIn(JSON.stringify(result))) });
          return ids;
        },
      }),
  });
  for (const { pauseMs, ...message } of posts) {
    await sleep(pauseMs);
    channel.post(message);
  }
  for (let quiet = 0; !isLast || quiet < 5; ) {
    await sleep(30);
    const isQuiet = turns + channel.unacknowledged.length === 0;
    // The kill comes after a number of lines, so they must not run out.
    if (isQuiet && !isLast) report({ type: "tick" });
    if (isLast) quiet = isQuiet && (await manager.list({ waiting: true })).length === 0 ? quiet + 1 : 0;
  }
  running.abort();
  await manager.close();
}
void main();
