import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { hasSqlite } from "../support/sqlite.js";

const root = fileURLToPath(new URL("../..", import.meta.url));
const peers = process.env.THREADKEEP_PEERS;
const SKIPPED =
  "needs node:sqlite: use Node 24, or set THREADKEEP_PEERS to the folder that scripts/install-peers.sh prints";

it.skipIf(hasSqlite)("the tests that need node:sqlite pass on Node 24", { timeout: 600_000 }, async ({ skip }) => {
  if (!peers) {
    console.warn(`Skipped the tests of SQLite, which ${SKIPPED}.`);
    return skip(SKIPPED);
  }
  const files = readdirSync(join(root, "test"), { recursive: true, encoding: "utf8" })
    .map((name) => join(root, "test", name))
    .filter((file) => file.endsWith(".test.ts") && readFileSync(file, "utf8").includes("support/sqlite.js"));
  const vitest = join(root, "node_modules/vitest/vitest.mjs");
  const child = spawn(join(peers, "node/bin/node"), [vitest, "run", "-t", "SQLite", ...files], { cwd: root });
  const [printed, errors, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  expect(status, printed + errors).toBe(0);
  expect(printed).toMatch(/Tests .*\d+ passed/);
});
