import { refuseWithoutDisk } from "../../shared/no-disk.js";
import type * as node from "./node-file-system.js";

export const nodeFileSystem: typeof node.nodeFileSystem = () =>
  refuseWithoutDisk("dir", "Give a storage instead: sqliteStorage, postgresStorage or memoryStorage.");
