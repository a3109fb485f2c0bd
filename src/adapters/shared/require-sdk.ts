import { ThreadkeepError } from "../../index.js";

export interface Sdk {
  name: string;
  /** `undefined` if the package does not say. */
  installed: string | undefined;
  /** The oldest version that the adapter serves. It serves the later ones of the same major. */
  oldest: readonly [major: number, minor: number];
}

/** Refuses an SDK that `adapter` cannot serve: by its version, or because one of `imported` is missing. */
export function requireSdks(adapter: string, sdks: readonly Sdk[], imported: Record<string, unknown>): void {
  const missing = Object.keys(imported).filter((name) => imported[name] === undefined);
  const unserved = sdks.filter((sdk) => !isServed(sdk));
  if (missing.length === 0 && unserved.length === 0) return;
  const list = (words: (sdk: Sdk) => string, joint: string): string => sdks.map(words).join(joint);
  const needed = list(({ name, oldest }) => `${name} ${oldest.join(".")} or a later ${oldest[0]}.x`, " and ");
  const found = list(({ name, installed }) => `${name} ${installed ?? "of an unknown version"}`, " and ");
  const lack = unserved.length === 0 ? `, without ${missing.join(", ")}` : "";
  const install = list(({ name, oldest }) => `${name}@${oldest[0] === 0 ? oldest.join(".") : oldest[0]}`, " ");
  throw new ThreadkeepError(
    "INVALID_CONFIG",
    `threadkeep/${adapter} needs ${needed}, but found ${found}${lack}. Run: npm install ${install}`,
  );
}

function isServed({ installed, oldest }: Sdk): boolean {
  if (installed === undefined) return true;
  const [major, minor = 0] = installed.split(".").map(Number);
  return major === oldest[0] && minor >= oldest[1];
}
