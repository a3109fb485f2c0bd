import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { type Message, parseSessionKey, textOf } from "threadkeep";
import { expect, it } from "vitest";
import type { Finding } from "../../src/cli/doctor/findings.js";
import { agentIn, cli } from "../cli/support.js";
import { bundle } from "../support/bundle.js";
import { tempDir } from "../support/temp-dir.js";
import { callIn, chatOf, chatsIn, messagesIn, type Orders, type Report, runIn } from "./protocol.js";
import { HEARTBEAT_CHATS, isCommand, type Roll, Traffic } from "./traffic.js";

const KILLS = Number(process.env.THREADKEEP_GATEWAY_KILLS ?? 200);
const SEED = Number(process.env.THREADKEEP_GATEWAY_SEED ?? 1);
const KILLS_PER_FOLDER = 25;
const LANES = 4;

function dice(seed: number): Roll {
  const numbers = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 5000 });
  let at = 0;
  return (limit) => numbers[at++ % numbers.length] % limit;
}

/** Runs one gateway. With `kill`, it gets SIGKILL a moment after it has printed so many lines. */
async function live(script: string, orders: Orders, kill?: { lines: number; delayMs: number }): Promise<Report[]> {
  const child = spawn(process.execPath, [script, JSON.stringify(orders)], { timeout: 60_000 });
  const reports: Report[] = [];
  createInterface(child.stdout).on("line", (line) => {
    if (reports.push(JSON.parse(line)) === kill?.lines) setTimeout(() => child.kill("SIGKILL"), kill.delayMs);
  });
  const [errors, [code, signal]] = await Promise.all([text(child.stderr), once(child, "close")]);
  expect({ errors, end: signal ?? code }).toEqual({ errors: "", end: kill ? "SIGKILL" : 0 });
  return reports;
}

const inboxFiles = (dir: string) => readdirSync(dir).filter((name) => name.endsWith(".inbox.jsonl"));

/** What a kill interrupted. It only reads, so the next gateway finds the folder as the kill left it. */
function interrupted(dir: string, life: Report[], traffic: Traffic) {
  const names = (type: Report["type"]) =>
    life.flatMap((report) => (report.type === type && "name" in report ? report.name : []));
  const isOpen = (started: Report["type"], ended: unknown[]) => names(started).some((name) => !ended.includes(name));
  const sent = traffic.of("sent").map(({ text }) => callIn(text));
  const inbox = inboxFiles(dir).flatMap((name) => messagesIn(readFileSync(join(dir, name), "utf8")));
  return {
    inModelCall: isOpen("asking", names("modelDone")),
    inTool: isOpen("toolStarted", names("toolDone")),
    beforeSending: isOpen("answerStored", sent),
    withInbox: names("stored").some((name) => inbox.includes(name)),
    beforeAcknowledging: isOpen("stored", names("acknowledged")),
  };
}

/** Each chat's messages, read from its transcripts and their archives without the library. */
function storedChats(dir: string): Map<string, Message[]> {
  const transcripts = readdirSync(dir)
    .filter((name) => /^[\w-]+\.jsonl/.test(name))
    .map((name) => readFileSync(join(dir, name), "utf8").split("\n").filter(Boolean))
    .map((lines) => lines.map((line) => JSON.parse(line)))
    .filter((entries) => entries.length > 1)
    .sort(([a], [b]) => a.timestamp.localeCompare(b.timestamp));
  const chats = new Map<string, Message[]>();
  for (const [header, ...entries] of transcripts) {
    const chat = String(parseSessionKey(header.threadkeep.key).id);
    chats.set(chat, [...(chats.get(chat) ?? []), ...entries.flatMap(({ message }) => message ?? [])]);
  }
  return chats;
}

function expectNothingLost(dir: string, traffic: Traffic) {
  const chats = storedChats(dir);
  const sent = traffic.of("sent");
  const textsOf = (chat: string, role: string) =>
    (chats.get(chat) ?? []).filter((message) => message.role === role).map(textOf);
  const everywhere = (role: string) => [...chats.keys()].flatMap((chat) => textsOf(chat, role));

  expect(traffic.unacknowledged(), "messages that were never taken").toEqual([]);
  expect(traffic.unanswered(), "messages without an answer").toEqual([]);

  const names = new Set([...chats.keys(), ...traffic.posts.map(({ route }) => chatOf(route))]);
  for (const chat of names) {
    const posts = traffic.posts.filter(({ route }) => chatOf(route) === chat);
    const written = posts.filter((post) => !isCommand(post)).map(({ id }) => id);
    expect(textsOf(chat, "user").flatMap(messagesIn), `${chat}: stored once and in order`).toEqual(written);

    const got = sent.filter(({ to }) => to === chat).map(({ text }) => text);
    const answers = textsOf(chat, "assistant").filter(callIn);
    expect(new Set(got.filter(callIn)), `${chat}: sent what was stored`).toEqual(new Set(answers));
    const strangers = chatsIn(JSON.stringify([chats.get(chat), got])).filter((other) => other !== chat);
    expect(strangers, `${chat}: text of other chats`).toEqual([]);

    // Replies to commands carry no name, so they can only be counted.
    for (const [command, reply] of [
      ["/new", "Started a new session."],
      ["/status", `Session: agent:main:stand-in:direct:${chat}\n`],
    ]) {
      const asked = posts.filter(({ text }) => text === command).length;
      const replies = got.filter((text) => text.startsWith(reply)).length;
      expect(replies, `${chat}: replies to ${command}`).toBeGreaterThanOrEqual(asked);
      if (asked === 0) expect(replies, `${chat}: replies to ${command}`).toBe(0);
    }
  }
  const misdirected = sent.filter(({ to }) => !names.has(String(to)));
  expect(misdirected, "sent to no chat").toEqual([]);
  const mixed = traffic.of("asking").filter(({ chats }) => chats.length > 1);
  expect(mixed, "requests that mix chats").toEqual([]);

  const kept = new Set([...everywhere("assistant").map(callIn), ...everywhere("toolResult").map(runIn)]);
  const lost = [...traffic.of("answerStored"), ...traffic.of("resultStored")].filter(({ name }) => !kept.has(name));
  expect(lost, "answers and results that were stored, and are gone").toEqual([]);

  const finished = new Set<string>();
  for (const { job, name } of traffic.of("toolStarted")) {
    expect(finished.has(job), `${job} ran again after its result was stored`).toBe(false);
    if (kept.has(name)) finished.add(job);
  }
  const jobs = traffic.posts.flatMap(({ text }) => text.match(/job-\d+/g) ?? []);
  expect(finished, "jobs with a stored result").toEqual(new Set(jobs));
}

/** The kinds of problem that the doctor finds. A kill in a reset can leave an empty transcript, which is only a note. */
async function problemsIn(dir: string): Promise<string[]> {
  const { code, json } = await cli(["doctor", "--store", dir, "--json"]);
  const findings: Finding[] = json().stores[0].findings;
  const problems = findings.filter(({ status }) => status !== "note").map(({ kind }) => kind);
  expect(code).toBe(problems.length > 0 ? 1 : 0);
  return problems;
}

async function expectAtRest(dir: string) {
  // A dead process's lock file stays until its key is next used, as each key is below.
  expect((await problemsIn(dir)).filter((kind) => kind !== "stale-lock")).toEqual([]);
  const { sessions } = agentIn(dir);
  expect(await sessions.list({ waiting: true })).toEqual([]);
  for (const { key } of await sessions.list()) {
    const { kind } = await sessions.turn({ key }, null, () => {}, { send: () => {} });
    // Overheard talk needs no turn, so the last of it may have stayed in the inbox until this one.
    const inbox = (await sessions.open({ key }).status()).row?.inbox;
    expect({ key, kind, inbox }).toEqual({ key, kind: "idle", inbox: undefined });
  }
  await sessions.close();
  expect(await problemsIn(dir)).toEqual([]);
}

it(`${KILLS} kills of the gateway lose no message and no answer`, { timeout: 60_000 + KILLS * 3000 }, async () => {
  const startedAt = Date.now();
  const script = await bundle("gateway/victim");
  const figures: Record<string, number> = {};
  const add = (counts: Record<string, number | boolean>) => {
    for (const [name, count] of Object.entries(counts)) figures[name] = (figures[name] ?? 0) + Number(count);
  };

  async function folder(first: number) {
    const dir = tempDir();
    const rollKill = dice(SEED * 100_000 + first);
    const traffic = new Traffic(dice(SEED * 100_000 + first + 1));
    const end = Math.min(first + KILLS_PER_FOLDER, KILLS);
    for (let life = first; life < end; life++) {
      const orders = { dir, life, posts: traffic.topUp(), heartbeatChats: HEARTBEAT_CHATS, isLast: false };
      const reports = await live(script, orders, { lines: 1 + rollKill(50), delayMs: rollKill(15) });
      traffic.reports.push(...reports);
      add({ kills: 1, ...interrupted(dir, reports, traffic) });
    }
    const posts = traffic.unacknowledged();
    traffic.reports.push(...(await live(script, { dir, life: end, posts, heartbeatChats: [], isLast: true })));

    await expectAtRest(dir);
    expectNothingLost(dir, traffic);
    const answers = traffic.of("sent").flatMap(({ text }) => callIn(text) ?? []);
    add({
      messages: traffic.posts.length,
      resets: traffic.posts.filter(({ text }) => text === "/new").length,
      statuses: traffic.posts.filter(({ text }) => text === "/status").length,
      redelivered: traffic.of("duplicate").length,
      toolRuns: traffic.of("toolStarted").length,
      answers: new Set(answers).size,
      answersSentTwice: new Set(answers.filter((name, at) => answers.indexOf(name) < at)).size,
    });
  }

  const firstLives = Array.from(
    { length: Math.ceil(KILLS / KILLS_PER_FOLDER) },
    (_, at) => at * KILLS_PER_FOLDER,
  ).values();
  async function lane() {
    for (const first of firstLives) await folder(first);
  }
  // Every lane ends before a failure is raised, so no process outlives the test.
  for (const outcome of await Promise.allSettled(Array.from({ length: LANES }, lane)))
    if (outcome.status === "rejected") throw outcome.reason;

  console.log({ ...figures, seconds: Math.round((Date.now() - startedAt) / 1000) });
  expect(figures.kills).toBe(KILLS);
  for (const moment of ["inModelCall", "inTool", "beforeSending", "withInbox"])
    expect(figures[moment], moment).toBeGreaterThan(KILLS / 20);
  for (const event of ["redelivered", "resets", "statuses"]) expect(figures[event], event).toBeGreaterThan(0);
});
