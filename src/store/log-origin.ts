import { isObject, parseJson } from "../shared/json.js";
import { fileNameOf } from "../shared/text.js";
import { ownerOf, textOrNone } from "./owner.js";
import { parseSessionKey } from "./parse-key.js";

/** What the first line of a log says about where it comes from. OpenClaw's name no key. */
export interface LogOrigin {
  key?: string;
  owner?: string;
  /** The line itself shows the owner, who is otherwise only the likely one for the key. */
  statesOwner: boolean;
  /** The key that this one was forked or spawned from. */
  parent?: string;
  sessionId?: string;
  previousSessionId?: string;
  /** It was imported from another program, which may still have it. */
  isImported?: boolean;
  /** The transcript that it began as a copy of. */
  copyOf?: string;
  /** The key's other logs that it names. */
  logs: string[];
}

export function originOf(firstLine: string): LogOrigin {
  const header = parseJson(firstLine);
  if (!isObject(header)) return { statesOwner: false, logs: [] };
  const own = isObject(header.threadkeep) ? header.threadkeep : {};
  const [key, owner, account, parent] = [own.key, own.owner, own.account, own.parent].map(textOrNone);
  const hasAccount = key !== undefined && account !== undefined && parseSessionKey(key).channel !== undefined;
  return {
    key,
    owner: key && ownerOf(key, { owner, lastAccountId: account, spawnedBy: parent }),
    statesOwner: owner !== undefined || hasAccount,
    parent,
    sessionId: header.type === "session" ? textOrNone(header.id) : undefined,
    isImported: own.imported === true,
    previousSessionId: textOrNone(own.previousSessionId),
    copyOf: typeof header.parentSession === "string" ? fileNameOf(header.parentSession) : undefined,
    logs: [own.previousLog, own.logs].flat().filter((name) => typeof name === "string"),
  };
}

/** In the name of the one-line archive which says whose a deleted chat was. */
export const DELETION_RECORD = ".record.jsonl";
