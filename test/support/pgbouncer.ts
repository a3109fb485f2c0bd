import { spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { hasServer } from "./postgres.js";
import { freePort, serverUser } from "./postgres-server.js";
import { tempDir } from "./temp-dir.js";

const PROGRAM = process.env.THREADKEEP_PGBOUNCER;

export const hasBouncer = hasServer && Boolean(PROGRAM);

/** The address of `database` behind a PgBouncer that shares two connections by transaction, until the test ends. */
export async function behindBouncer(database: string): Promise<string> {
  const [url, dir, port, user] = [new URL(database), tempDir(), await freePort(), await serverUser()];
  if (user) chownSync(dir, user.uid, user.gid);
  writeFileSync(join(dir, "users"), `"${url.username}" "${url.password}"\n`);
  const settings = [
    "[databases]",
    `* = host=${url.hostname} port=${url.port}`,
    "[pgbouncer]",
    "listen_addr = 127.0.0.1",
    `listen_port = ${port}`,
    "unix_socket_dir =",
    "auth_type = plain",
    "auth_file = users",
    "pool_mode = transaction",
    "default_pool_size = 2",
    // Whatever a client leaves on a connection is gone by its next transaction.
    "server_reset_query_always = 1",
  ];
  writeFileSync(join(dir, "settings.ini"), `${settings.join("\n")}\n`);
  const bouncer = spawn(PROGRAM ?? "", ["settings.ini"], { cwd: dir, stdio: ["ignore", "ignore", "pipe"], ...user });
  const closed = once(bouncer, "close");
  onTestFinished(async () => {
    bouncer.kill("SIGKILL");
    await closed;
  });
  let said = "";
  await new Promise<void>((resolve, reject) => {
    bouncer.stderr.on("data", (text) => {
      said += text;
      if (said.includes("process up")) resolve();
    });
    closed.then(() => reject(new Error(`PgBouncer stopped: ${said}`)), reject);
  });
  url.port = String(port);
  return url.href;
}
