import { appendFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { type ConfigInput, fileStorage, type ModelSpec, pruneToolResults } from "threadkeep";
import { describe, expect, test } from "vitest";
import { cheapCount, exchanges, filler, harness, image, textIn } from "../support/harness.js";
import { tempDir } from "../support/temp-dir.js";
import { CLEARED, linesOf, MINUTE, pruning, resultsIn, round, statesIn, work } from "./support.js";

const FOUR = ["read", "Exec", "web.fetch", "web_search"];
const CLEARING = { hardClearRatio: 0.1, minPrunableToolChars: 0 };
const all = (state: string) => Array(4).fill(state);

async function prunedWith(settings: ConfigInput["contextPruning"], history = work(...FOUR)) {
  const chat = pruning(settings);
  await chat.session.append(history);
  return chat.after(5 * MINUTE);
}

describe("each contextPruning key", () => {
  test.each<[ConfigInput["contextPruning"], string]>([
    [{}, "trimmed trimmed trimmed trimmed"],
    [{ mode: "off" }, "whole whole whole whole"],
    [{ mode: undefined }, "whole whole whole whole"],
    [{ ttl: "301s" }, "whole whole whole whole"],
    [{ keepLastAssistants: 5 }, "trimmed trimmed whole whole"],
    [{ keepLastAssistants: 8 }, "whole whole whole whole"],
    [{ softTrimRatio: 0.45, ...CLEARING }, "whole whole whole whole"],
    [{ softTrim: { maxChars: 8004 } }, "whole whole whole whole"],
    [{ softTrim: { maxChars: 8003 } }, "trimmed trimmed trimmed trimmed"],
    [{ minPrunableToolChars: 0 }, "trimmed trimmed trimmed trimmed"],
    [CLEARING, "cleared cleared trimmed trimmed"],
    [{ ...CLEARING, hardClearRatio: 0 }, "cleared cleared cleared cleared"],
    [{ ...CLEARING, minPrunableToolChars: 12_020 }, "cleared cleared trimmed trimmed"],
    [{ ...CLEARING, minPrunableToolChars: 12_021 }, "trimmed trimmed trimmed trimmed"],
    [{ ...CLEARING, hardClear: { enabled: false } }, "trimmed trimmed trimmed trimmed"],
    [{ tools: { allow: ["EXEC", "web.*"] } }, "whole trimmed trimmed whole"],
    [{ tools: { deny: ["*e*h", "rea", "read*d"] } }, "trimmed trimmed whole whole"],
    [{ tools: { allow: ["web*"], deny: ["*search"] } }, "whole whole trimmed whole"],
  ])("%j leaves the results %s", async (settings, states) => {
    expect(statesIn(await prunedWith(settings)).join(" ")).toBe(states);
  });

  test("headChars and tailChars say how much of each end stays", async () => {
    expect(resultsIn(await prunedWith({ softTrim: { headChars: 3, tailChars: 4 } }))[1]).toBe("<1>\n...\nthe ");
  });

  test("placeholder is what a cleared result says", async () => {
    expect(resultsIn(await prunedWith({ ...CLEARING, hardClear: { placeholder: "[gone]" } }))[0]).toBe("[gone]");
  });
});

test("what was read before the first user message stays", async () => {
  const history = [...round("read", filler(2000)), ...work(...FOUR)];
  expect(statesIn(await prunedWith({}, history))).toEqual(["whole", ...all("trimmed")]);
});

test("clearing takes a result's images too, and spares a result shorter than the placeholder", async () => {
  const [request, ...rest] = work(...FOUR);
  const history = [request, ...round("read", "ok"), ...round("look", [image(40)]), ...rest.slice(0, -2)];
  const sent = await prunedWith({ ...CLEARING, hardClearRatio: 0 }, history);
  expect(resultsIn(sent).slice(0, 2)).toEqual(["ok", CLEARED]);
  expect(JSON.stringify(sent.messages)).not.toContain("image/png");
});

test("non-sticky-prune: the same bytes are sent while the cache is warm and after a restart with pruning off", async () => {
  const chat = pruning(CLEARING);
  await chat.session.append(work(...FOUR));
  const first = linesOf(await chat.after(5 * MINUTE));
  const second = linesOf(await chat.after(0));
  await chat.sessions.close();
  const third = await pruning({ mode: "off" }, { storage: chat.storage, now: chat.clock.now }).after(0);
  expect(statesIn(third)).toEqual(["cleared", "cleared", "trimmed", "trimmed"]);
  expect(second.slice(0, first.length)).toEqual(first);
  expect(linesOf(third).slice(0, second.length)).toEqual(second);
});

test("cache-bust: requests every 10 seconds prune nothing, and the first after a pause prunes in one batch", async () => {
  const chat = pruning();
  await chat.session.append(work(...FOUR));
  let last: string[] = [];
  for (let turn = 0; turn < 70; turn++) {
    const lines = linesOf(await chat.after(10_000));
    expect(lines.slice(0, last.length)).toEqual(last);
    last = lines;
  }
  expect(chat.prunings).toEqual([]);
  await chat.after(5 * MINUTE);
  expect(chat.prunings).toMatchObject([{ key: "agent:main:chat:chat", reason: "cache-ttl", changed: 4 }]);
  expect(chat.prunings[0].tokensBefore - chat.prunings[0].tokensAfter).toBeGreaterThan(3000);
});

test("cache-bust: a request that was never answered keeps the cache warm too", async () => {
  const chat = pruning();
  await chat.session.append([...work(...FOUR), { role: "user", content: "More." }]);
  chat.clock.advance(4 * MINUTE);
  await chat.session.prepare({});
  expect(statesIn(await chat.after(4 * MINUTE))).toEqual(all("whole"));
});

test("broken-unicode: an emoji across either cut goes whole, and a lone surrogate is repaired", async () => {
  const text = `\ud83dab😀${filler(8000)}😀xyz`;
  const history = [...exchanges(1, 1), ...round("read", text), ...exchanges(3, 1)];
  const sent = await prunedWith({ softTrim: { headChars: 4, tailChars: 4 } }, history);
  expect(resultsIn(sent)[0]).toMatch(/^\ufffd?ab\n\.\.\.\nxyz$/);
});

test("a pass that changes nothing records nothing", async () => {
  const chat = pruning({ softTrimRatio: 0, softTrim: { maxChars: 10 } });
  await chat.session.append(work(...FOUR));
  await chat.after(5 * MINUTE);
  await chat.after(5 * MINUTE);
  expect(chat.prunings).toHaveLength(1);
});

describe("the clock after a restart", () => {
  test("runs from the last answer", async () => {
    const chat = pruning();
    await chat.session.append(work(...FOUR));
    await chat.after(4 * MINUTE);
    await chat.sessions.close();
    const again = pruning({}, { storage: chat.storage });
    expect(statesIn(await again.after(8 * MINUTE))).toEqual(all("whole"));
    expect(statesIn(await again.after(5 * MINUTE))).toEqual(all("trimmed"));
  });

  test("runs from the last pruning, even if no answer followed it", async () => {
    const chat = pruning({ tools: { allow: ["read"] } });
    await chat.session.append(work(...FOUR));
    chat.clock.advance(5 * MINUTE);
    await chat.session.prepare({});
    await chat.sessions.close();
    const sent = await pruning({}, { storage: chat.storage }).after(9 * MINUTE);
    expect(statesIn(sent)).toEqual(["trimmed", "whole", "whole", "whole"]);
  });

  test("runs from OpenClaw's own mark", async () => {
    const dir = tempDir();
    const chat = pruning({}, { storage: fileStorage({ dir }) });
    await chat.session.append(work(...FOUR));
    const [last] = await chat.session.history({ limit: 1 });
    await chat.sessions.close();
    const data = { timestamp: chat.clock.now() + 4 * MINUTE };
    const mark = { type: "custom", customType: "openclaw.cache-ttl", id: "m", parentId: last.id, data };
    const [file] = readdirSync(dir).filter((name) => name.endsWith(".jsonl"));
    appendFileSync(join(dir, file), `${JSON.stringify({ ...mark, timestamp: last.timestamp })}\n`);
    const again = pruning({}, { storage: fileStorage({ dir }) });
    expect(statesIn(await again.after(8 * MINUTE))).toEqual(all("whole"));
  });
});

describe("Anthropic defaults", () => {
  const claude = { id: "anthropic/claude-sonnet-4-5", contextWindow: 20_000 };

  test.each<[ConfigInput["contextPruning"], number, string]>([
    [{}, 59, "whole"],
    [{}, 60, "trimmed"],
    [{ ttl: "5m" }, 5, "trimmed"],
    [{ mode: "cache-ttl" }, 59, "whole"],
    [{ mode: "off" }, 60, "whole"],
  ])("with %j, after %i minutes results are %s", async (contextPruning, minutes, state) => {
    const chat = pruning({}, { model: claude, config: { contextPruning } });
    await chat.session.append(work(...FOUR));
    expect(statesIn(await chat.after(minutes * MINUTE))).toEqual(all(state));
  });

  test.each<[Partial<ModelSpec>, string | undefined, number | undefined]>([
    [{}, undefined, 30 * MINUTE],
    [{ auth: "api-key" }, undefined, 30 * MINUTE],
    [{ auth: "oauth" }, undefined, 60 * MINUTE],
    [{ auth: "token" }, undefined, 60 * MINUTE],
    [{ id: "cli/opus", auth: "claude-cli" }, undefined, 60 * MINUTE],
    [{ id: "claude-sonnet-4-5", auth: "oauth" }, undefined, 60 * MINUTE],
    [{ auth: "oauth" }, "10m", 10 * MINUTE],
    [{ id: "openai/gpt-5", auth: "api-key" }, undefined, undefined],
    [{ id: "openai/gpt-5" }, "2h", 120 * MINUTE],
  ])("for %j, heartbeat.every %s resolves to %s", (model, every, expected) => {
    const { sessions } = harness({ model: { ...claude, ...model }, config: { heartbeat: { every } } });
    expect(sessions.heartbeatEvery).toBe(expected);
  });
});

test("pruneToolResults prunes a plain list and leaves it as it was", async () => {
  const { session } = pruning();
  await session.append(work(...FOUR));
  const { messages } = await session.context();
  const pruned = pruneToolResults(messages, { contextWindow: 20_000, tokenCounter: cheapCount, ...CLEARING });
  expect(statesIn({ messages: pruned })).toEqual(["cleared", "cleared", "trimmed", "trimmed"]);
  expect(statesIn({ messages })).toEqual(all("whole"));
  expect(() => pruneToolResults(messages, { contextWindow: 0 })).toThrow(/contextWindow/);
});

test("a summariser receives cleared results as they were stored", async () => {
  const chat = pruning({ ...CLEARING, hardClearRatio: 0 });
  await chat.session.append(work(...FOUR));
  expect(statesIn(await chat.after(5 * MINUTE))).toEqual(all("cleared"));
  await chat.session.compact();
  expect(textIn(...chat.summariser.requests)).toContain(filler(1990, 0));
});
