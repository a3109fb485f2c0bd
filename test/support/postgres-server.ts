import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";

const run = promisify(execFile);

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

/** PostgreSQL refuses to run as root. */
export async function serverUser(): Promise<{ uid: number; gid: number } | undefined> {
  if (process.getuid?.() !== 0) return undefined;
  const id = async (flag: string) => Number((await run("id", [flag, "nobody"])).stdout);
  return { uid: await id("-u"), gid: await id("-g") };
}

/** A real server on loopback, in a temporary folder. `bin` is the folder of `initdb` and `pg_ctl`. */
export function postgresServer(bin: string) {
  const password = randomUUID();
  let dir = "";
  let port = 0;
  let user: Awaited<ReturnType<typeof serverUser>>;
  const program = (name: string, ...args: string[]) =>
    run(join(bin, name), ["-D", join(dir, "data"), ...args], { cwd: dir, ...user });
  const start = () => program("pg_ctl", "start", "-w", "-l", "log", "-o", `-p ${port} -h 127.0.0.1 -k ${dir}`);
  const stop = (mode: "fast" | "immediate") => program("pg_ctl", "stop", "-w", "-m", mode);
  const urlOf = (database: string) => `postgres://test:${password}@127.0.0.1:${port}/${database}`;

  return {
    start,
    stop,
    async create(): Promise<void> {
      [dir, port, user] = [mkdtempSync(join(tmpdir(), "threadkeep-pg-")), await freePort(), await serverUser()];
      if (user) chownSync(dir, user.uid, user.gid);
      writeFileSync(join(dir, "password"), password);
      const access = ["-U", "test", "-A", "password", "--pwfile=password"];
      await program("initdb", ...access, "-E", "UTF8", "--no-locale", "--no-sync");
      await start();
    },
    async remove(): Promise<void> {
      if (dir) await stop("immediate").finally(() => rmSync(dir, { recursive: true, force: true }));
    },
    /** The address of a new, empty database. */
    async database(): Promise<string> {
      const name = `test_${randomUUID().replaceAll("-", "")}`;
      const admin = new pg.Pool({ connectionString: urlOf("postgres") }).on("error", () => {});
      await admin.query(`CREATE DATABASE ${name}`).finally(() => admin.end());
      return urlOf(name);
    },
  };
}
