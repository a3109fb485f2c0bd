export { type CopyOptions, type CopyReport, copySessions } from "./copy-sessions.js";
export { type FileStorageOptions, fileStorage, memoryStorage } from "./files/file-storage.js";
export type { FileStat, FileSystem } from "./files/file-system.js";
export { memoryFileSystem } from "./files/memory-file-system.js";
export { nodeFileSystem } from "./files/node-file-system.js";
