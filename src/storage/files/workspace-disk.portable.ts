import { refuseWithoutDisk } from "../../shared/no-disk.js";
import type * as node from "./workspace-disk.js";

export const workspaceDisk: typeof node.workspaceDisk = () =>
  refuseWithoutDisk("workspace", "Leave it out, and keep notes with a memoryFlush of your own.");
