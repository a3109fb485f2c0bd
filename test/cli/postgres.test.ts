import { join } from "node:path";
import { expect, it } from "vitest";
import { hasServer, realServer, sayIfSkipped } from "../support/postgres.js";
import { tempDir } from "../support/temp-dir.js";
import { agentIn, cli } from "./support.js";

sayIfSkipped("the command line on PostgreSQL");
const server = realServer();

it.skipIf(!hasServer)("copies every agent to a database, works there, and never prints its password", async () => {
  const [root, url] = [tempDir(), await server.database()];
  for (const agent of ["main", "work"]) {
    const { sessions, say } = agentIn(join(root, agent), { agent });
    await say("42", `Hello, ${agent}`);
    await sessions.close();
  }
  const run = async (...args: string[]) => {
    const result = await cli(args);
    expect(result).toMatchObject({ code: 0, stderr: "" });
    expect(result.stdout).not.toContain(new URL(url).password);
    return result;
  };
  const count = async () => (await run("sessions", "--store", url, "--all-agents", "--json")).json().count;
  expect(await count()).toBe(0);
  await run("copy", join(root, "{agentId}"), url, "--all-agents");
  expect(await count()).toBe(2);
  await run("status", "--store", url);
  await run("sessions", "cleanup", "--store", url, "--json");
  await run("compact", "42", "--store", url, "--agent", "work");
  expect((await run("status", "42", "--store", url, "--agent", "work", "--json")).json().provisional).toBe(true);
  expect((await run("export", "42", "--store", url, "--agent", "work")).stdout).toContain("Hello, work");
  await run("agents", "delete", "work", "--store", url);
  expect(await count()).toBe(1);

  const refused = await cli(["status", "--store", url.replace("@", "x@")]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("STORAGE_FAILED") });
  expect(refused.stderr).not.toContain(new URL(url).password);
});
