import pg from "pg";
import { createSessionManager } from "threadkeep";
import { postgresStorage } from "threadkeep/postgres";
import { model, takeTurn } from "./data.js";
import { timed } from "./timing.js";

const pool = new pg.Pool({ host: process.argv[2], port: 5432, user: "bench", database: "postgres" });
const sessions = createSessionManager({ storage: postgresStorage(pool), model, llm: "offline" });

process.on("message", async ({ target, count }: { target: string; count: number }) => {
  const { cpu } = await timed(async () => {
    for (let turn = 0; turn < count; turn++) await takeTurn(sessions, target);
  });
  process.send?.(cpu);
});
