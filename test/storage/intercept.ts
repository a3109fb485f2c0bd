import type { FileSystem } from "threadkeep";

type Call = (...args: unknown[]) => unknown;

export function intercept(fs: FileSystem, around: (name: string, args: unknown[], run: Call) => unknown) {
  const operations = Object.entries(fs).map(([name, run]) => [name, (...args: unknown[]) => around(name, args, run)]);
  return Object.fromEntries(operations) as FileSystem;
}
