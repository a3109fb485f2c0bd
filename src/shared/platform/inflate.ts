import { constants, inflateSync } from "node:zlib";

/** Unpacks zlib data as far as it goes. It throws if the data is damaged or unpacks to more than `most` bytes. */
export const inflate = (packed: Uint8Array, most: number): Uint8Array =>
  inflateSync(packed, { maxOutputLength: most, finishFlush: constants.Z_SYNC_FLUSH });
