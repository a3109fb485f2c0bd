import { Unzlib } from "fflate";
import { joinBytes } from "../bytes.js";
import type * as node from "./inflate.js";

/** Unpacks to 4 MB at most, so the limit is never passed by much. */
const STEP_BYTES = 4096;

export const inflate: typeof node.inflate = (packed, most) => {
  const parts: Uint8Array[] = [];
  let length = 0;
  const stream = new Unzlib((part) => {
    length += part.length;
    if (length > most) throw new RangeError(`The data unpacks to more than ${most} bytes`);
    parts.push(part);
  });
  for (let at = 0; at < packed.length; at += STEP_BYTES) stream.push(packed.subarray(at, at + STEP_BYTES));
  return joinBytes(parts);
};
