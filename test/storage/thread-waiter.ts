import { fileStorage } from "threadkeep";

// A process that waits briefly for a key's lock, with its clock set ahead, and prints how that went.
const [dir, key, ahead, wait] = process.argv.slice(2);
const { now } = Date;
Date.now = () => now() + Number(ahead);
const lock = fileStorage({ dir }).lock(key, { acquireTimeoutMs: Number(wait), staleMs: 1_800_000 });
process.stdout.write(await lock.then(() => "taken").catch((error) => error.code));
