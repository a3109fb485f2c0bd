import * as fs from "node:fs/promises";

/** People and other programs write to a workspace too, so it needs more than a `FileSystem`: links, modes and trees. */
export type WorkspaceDisk = Pick<
  typeof fs,
  "constants" | "lstat" | "mkdir" | "open" | "readdir" | "readFile" | "realpath" | "rename" | "rm" | "writeFile"
>;

export const workspaceDisk = (): WorkspaceDisk => fs;
