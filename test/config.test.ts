import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadConfig, resolveConfig } from "threadkeep";
import { expect, test } from "vitest";
import { configSchema } from "../src/config/schema.js";
import { settingPaths } from "../src/config/schema-keys.js";
import { tempDir } from "./support/temp-dir.js";

const resolve = (input: unknown) => resolveConfig(input, {}).config;
const refusal = (text: string) =>
  expect.objectContaining({ code: "INVALID_CONFIG", message: expect.stringContaining(text) });

function fileWith(text: string) {
  const path = join(tempDir(), "config.json");
  writeFileSync(path, text);
  return path;
}

test("the defaults isolate people and delete no text, and leave what depends on the model unset", () => {
  const { session, compaction, contextPruning, cron } = resolve(undefined);
  expect(session.dmScope).toBe("per-channel-peer");
  expect(session.maintenance).toEqual({
    mode: "enforce",
    pruneAfter: 30 * 86_400_000,
    maxEntries: 500,
    resetArchiveRetention: false,
  });
  expect(cron.sessionRetention).toBe(86_400_000);
  expect([session.reset, compaction.keepRecentTokens, contextPruning.mode].filter(Boolean)).toEqual([]);
});

test("durations become milliseconds and sizes bytes", () => {
  const config = resolve({
    contextPruning: { ttl: "1H 30m" },
    session: { maintenance: { pruneAfter: 7, maxDiskBytes: "2.5 KB" } },
  });
  expect(config.contextPruning.ttl).toBe(5_400_000);
  expect(config.session.maintenance).toMatchObject({
    pruneAfter: 604_800_000,
    maxDiskBytes: 2560,
    highWaterBytes: 2048,
  });
});

test("old spellings are normalised", () => {
  expect(resolve({ session: { idleMinutes: 9 } }).session.reset).toEqual({ mode: "idle", idleMinutes: 9 });
  const { session } = resolve({
    session: {
      idleMinutes: 9,
      resetByType: { dm: { mode: "none" } },
      resetByChannel: { Slack: { atHour: 1 } },
      sendPolicy: { rules: [{ action: "deny", match: { chatType: "dm" } }] },
    },
  });
  expect(session.reset).toEqual({ idleMinutes: 9 });
  expect(session.resetByType).toEqual({ direct: { mode: "off" } });
  expect(session.resetByChannel).toEqual({ slack: { atHour: 1 } });
  expect(session.sendPolicy.rules[0]?.match.chatType).toBe("direct");
});

test.each([
  [null, "config:"],
  [{ sesion: {} }, 'sesion: did you mean "session"'],
  [{ session: { dmscope: "main" } }, "session.dmscope"],
  [{ compaction: { keep_recent_tokens: 1 } }, "compaction.keep_recent_tokens"],
  [{ models: { "a/b": { alais: "x" } } }, "models.a/b.alais"],
  [{ session: { sendPolicy: { rules: [{ action: "allow", match: { chanel: "x" } }] } } }, "rules.0.match.chanel"],
  [{ session: { resetByChannel: { x: { atHour: 24 } } } }, "session.resetByChannel.x.atHour"],
  [{ session: { reset: { timeZone: "Mars/Base" } } }, "session.reset.timeZone"],
  [{ session: { maintenance: { maxDiskBytes: 0 } } }, "maxDiskBytes"],
  [{ session: { maintenance: { maxDiskBytes: 1, highWaterBytes: 2 } } }, "highWaterBytes"],
  [{ contextPruning: { ttl: 300 } }, "contextPruning.ttl"],
  [{ cron: { sessionRetention: "1h later" } }, "cron.sessionRetention: expected"],
  [{ compaction: { identifierPolicy: "custom" } }, "compaction.identifierInstructions"],
  [{ agents: { defaults: { compaction: { mode: "x" } } } }, "agents.defaults.compaction.mode"],
  [{ agents: { defaults: { compacton: {} } } }, "agents.defaults.compacton"],
])("%j is refused with its path", (input, path) => {
  expect(() => resolve(input)).toThrow(refusal(path));
});

test("keys without a use are reported, and comments are not", () => {
  const session = { _comment: "", scope: "x", maintenance: { rotateBytes: 1 }, identityLinks: { _comment: "" } };
  expect(resolveConfig({ session }, {}).unusedKeys).toEqual(["session.scope", "session.maintenance.rotateBytes"]);
});

test("__proto__ and constructor are ordinary names", () => {
  const { session } = resolve(JSON.parse('{"session":{"identityLinks":{"__proto__":["a:1"]}}}'));
  expect(Object.entries(session.identityLinks)).toEqual([["__proto__", ["a:1"]]]);
  expect(session.resetByChannel.constructor).toBeUndefined();
});

test("the environment overrides the write lock for that call only", () => {
  const variable = "OPENCLAW_SESSION_WRITE_LOCK_STALE_MS";
  expect(resolveConfig({}, { [variable]: "7" }).config.session.writeLock.staleMs).toBe(7);
  expect(resolve({}).session.writeLock.staleMs).toBe(1_800_000);
  expect(() => resolveConfig({}, { [variable]: "soon" })).toThrow(refusal(variable));
});

test("a whole openclaw.json gives our sections and leaves its credentials behind", async () => {
  const input = await loadConfig(
    fileWith(`\uFEFF{ // mine\r
      gateway: { token: "secret" }, session: { dmScope: "main" },
      models: { providers: { p: { apiKey: "secret", api: "x", models: [{ id: "m", contextWindow: 8192 }] } } },
      agents: { defaults: { model: "p/m", models: { "p/m": { alias: "small" } }, contextTokens: 4096,
        sandbox: { mode: "all", workspaceAccess: "ro" }, heartbeat: { every: "30m", target: "last" }, } },
    }`),
  );
  expect(JSON.stringify(input)).not.toContain("secret");
  expect(resolveConfig(input, {})).toMatchObject({
    unusedKeys: ["heartbeat.target"],
    config: {
      session: { dmScope: "main" },
      contextTokens: 4096,
      heartbeat: { every: 1_800_000 },
      models: { "p/m": { alias: "small", contextWindow: 8192, api: "x" } },
      compaction: { memoryFlush: { workspaceAccess: "ro" } },
    },
  });
});

test("a missing or broken file is named", async () => {
  await expect(loadConfig(join(tempDir(), "absent.json"))).rejects.toEqual(refusal("absent.json"));
  await expect(loadConfig(fileWith("{\n  a b }"))).rejects.toEqual(refusal("2:5"));
});

test("the settings can be listed", () => {
  expect(settingPaths(configSchema)).toEqual(
    expect.arrayContaining(["session.identityLinks", "session.sendPolicy.rules.*.match.channel", "models.*.alias"]),
  );
});
