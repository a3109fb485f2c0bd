import { basename, dirname } from "../../shared/platform/path.js";
import type { FileStat, FileSystem } from "./file-system.js";

interface Inode extends FileStat {
  /** Has spare room after `bytes`, so that appending stays linear. */
  content: Uint8Array;
}

function fail(code: string, subject: string | number): never {
  throw Object.assign(new Error(`${code}: ${subject}`), { code });
}

function statOf({ id, isFile, bytes, modifiedAt, changedAt }: Inode): FileStat {
  return { id, isFile, bytes, modifiedAt, changedAt };
}

function append(inode: Inode, bytes: Uint8Array): void {
  const end = inode.bytes + bytes.length;
  if (end > inode.content.length) {
    const grown = new Uint8Array(Math.max(end, inode.content.length * 2));
    grown.set(inode.content);
    inode.content = grown;
  }
  inode.content.set(bytes, inode.bytes);
  inode.bytes = end;
  inode.modifiedAt = inode.changedAt = Date.now();
}

/** A disk that lives as long as the object does. Paths are absolute and normalised. */
export function memoryFileSystem(): FileSystem {
  const paths = new Map<string, Inode>();
  const descriptors = new Map<number, Inode>();
  let lastNumber = 0;

  const at = (path: string): Inode => paths.get(path) ?? fail("ENOENT", path);
  const opened = (file: number): Inode => descriptors.get(file) ?? fail("EBADF", file);

  function add(path: string, isFile: boolean): Inode {
    if (dirname(path) !== path && at(dirname(path)).isFile) fail("ENOTDIR", path);
    const now = Date.now();
    const inode = { id: ++lastNumber, isFile, bytes: 0, modifiedAt: now, changedAt: now, content: new Uint8Array() };
    paths.set(path, inode);
    return inode;
  }

  function makeDir(dir: string): string | undefined {
    if (paths.has(dir)) return at(dir).isFile ? fail("EEXIST", dir) : undefined;
    const topmost = dirname(dir) === dir ? undefined : makeDir(dirname(dir));
    add(dir, false);
    return topmost ?? dir;
  }

  return {
    stat: (path) => (paths.has(path) ? statOf(at(path)) : undefined),
    list: async (dir) =>
      [...paths.keys()].filter((path) => path !== dir && dirname(path) === dir).map((path) => basename(path)),
    makeDir,
    open(path, mode) {
      if (mode === "create" && paths.has(path)) fail("EEXIST", path);
      const inode = mode === "read" || paths.has(path) ? at(path) : add(path, true);
      if (!inode.isFile) fail("EISDIR", path);
      descriptors.set(++lastNumber, inode);
      return lastNumber;
    },
    statOpen: (file) => statOf(opened(file)),
    read(file, into, position) {
      const { content, bytes } = opened(file);
      const part = content.subarray(position, Math.min(bytes, position + into.length));
      into.set(part);
      return part.length;
    },
    write(file, bytes) {
      append(opened(file), bytes);
      return bytes.length;
    },
    close(file) {
      if (!descriptors.delete(file)) fail("EBADF", file);
    },
    rename(from, to) {
      const inode = at(from);
      paths.delete(from);
      paths.set(to, inode);
    },
    link(from, to) {
      if (paths.has(to)) fail("EEXIST", to);
      paths.set(to, Object.assign(at(from), { changedAt: Date.now() }));
    },
    remove(path) {
      if (!paths.delete(path)) fail("ENOENT", path);
    },
    touch(path, modifiedAt) {
      Object.assign(at(path), { modifiedAt, changedAt: Date.now() });
    },
    sync: async (path) => void at(path),
    syncDir: async (dir) => void at(dir),
  };
}
