import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { createSessionManager, fileStorage, memoryFileSystem, type Route } from "threadkeep";
import { createAgent } from "./agent.js";
import { StandInChannel } from "./channel.js";
import { startGateway } from "./gateway.js";
import { llm } from "./model.js";

// A short scene, played offline. The part to copy is gateway.ts.

const stage = new EventEmitter();
const next = (event: "sent" | "acknowledged" | "searching" | "stopped"): Promise<unknown> =>
  once(stage, event, { signal: AbortSignal.timeout(20_000) });
const faults = { send: false, acknowledgement: false };

const channel = new StandInChannel(
  async (to, text) => {
    if (faults.send) {
      faults.send = false;
      throw new Error("the channel is down");
    }
    console.log(`  bot to ${to}: ${text}`);
    stage.emit("sent");
  },
  () => {
    stage.emit("acknowledged");
    if (!faults.acknowledgement) return;
    faults.acknowledgement = false;
    console.log("  (the acknowledgement is lost, so the message will come again)");
    throw new Error("Lost");
  },
);

const agent = createAgent(llm, [{ name: "search", parameters: { type: "object" } }], async (call, signal) => {
  const wanted = String(call.arguments.for);
  console.log(`  (searching for ${wanted})`);
  stage.emit("searching");
  await sleep(wanted === "every train" ? 60_000 : 400, null, { signal }).catch((error: unknown) => {
    console.log("  (the search is stopped)");
    stage.emit("stopped");
    throw error;
  });
  return `Found ${wanted}.`;
});

// A real bot gives `dir` in place of `storage`.
const disk = memoryFileSystem();

/** Starts the bot, and gives a function that shuts it down. */
function start(heartbeatChats: Route[]): () => Promise<void> {
  const sessions = createSessionManager({
    storage: fileStorage({ dir: "/sessions", fs: disk }),
    model: { id: "stand-in/model", contextWindow: 200_000 },
    llm: "offline",
  });
  const running = new AbortController();
  startGateway({
    sessions,
    channel,
    agent,
    heartbeatChats,
    pace: { burstMs: 200, pickUpMs: 1500, heartbeatMs: 300 },
    signal: running.signal,
    log: (error) => console.log(`  (${String(error)})`),
  });
  return () => {
    running.abort();
    return sessions.close();
  };
}

let posted = 0;
function say(route: Route, text: string): void {
  console.log(`  ${route.peerName}${route.group ? ` in ${route.group}` : ""}: ${text}`);
  channel.post({ id: String(++posted), route, text, isForBot: !route.group || text.includes("@bot") });
}

const cook: Route = { channel: "stand-in", peer: "cook", peerName: "Cook" };
const guide: Route = { channel: "stand-in", peer: "guide", peerName: "Guide" };
let shutDown = start([]);

console.log("A burst gets one answer");
for (const text of ["Add milk", "add eggs", "oh, and add flour"]) say(cook, text);
await next("sent");

console.log("In a group, the bot listens and speaks when asked");
say({ ...guide, group: "trip" }, "I can drive.");
say({ ...cook, group: "trip" }, "@bot who is driving?");
await next("sent");

console.log("A correction reaches the running loop");
say(guide, "Find a table on Friday.");
await next("searching");
say(guide, "Sorry, Saturday.");
await next("sent");

console.log("Stop");
say(guide, "Compare every train.");
await next("searching");
say(guide, "/stop");
await next("stopped");
say(guide, "Did you finish?");
await next("sent");

console.log("A message that comes twice is answered once");
faults.acknowledgement = true;
say(cook, "Add salt");
await next("sent");

console.log("An answer that could not be sent is picked up");
faults.send = true;
say(cook, "Remind me to water the plants.");
await next("sent");

console.log("What waits is picked up at start-up");
say(guide, "Add maps");
await next("acknowledged");
await shutDown();
console.log("  (the bot restarts before it has answered)");
shutDown = start([]);
await next("sent");
await shutDown();

console.log("Heartbeats speak only when something is due");
shutDown = start([cook, guide]);
await next("sent");
await sleep(700);
await shutDown();
