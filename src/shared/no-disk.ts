import { ThreadkeepError } from "./error.js";

/** Refuses a feature in a build that has no Node modules. */
export function refuseWithoutDisk(feature: string, remedy: string): never {
  throw new ThreadkeepError(
    "INVALID_CONFIG",
    `${feature} needs Node's file system, which this runtime or bundle does not have. ${remedy}`,
  );
}
