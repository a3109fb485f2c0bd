import { refuseWithoutDisk } from "../shared/no-disk.js";
import type * as node from "./load-config.js";

export const loadConfig: typeof node.loadConfig = async () =>
  refuseWithoutDisk("loadConfig", "Give createSessionManager its config as an object.");
