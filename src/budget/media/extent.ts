import { imageMeta } from "image-meta";
import { sizeOfBase64 } from "../../shared/bytes.js";
import { memoByIdentity } from "../../shared/memo.js";
import { decodeBase64, decodeLatin1 } from "../../shared/platform/bytes.js";
import type { Media } from "../../transcript/media.js";
import { durationOf, type Read } from "./duration.js";
import { pdfPages } from "./pdf-pages.js";

export interface Pixels {
  width: number;
  height: number;
}

/** How much there is in a file, as far as its content tells. A link or an upload tells nothing. */
export interface Extent {
  bytes?: number;
  pixels?: Pixels;
  pages?: number;
  seconds?: number;
}

/** Most images give their size at once. In a photo it may follow a thumbnail and a colour profile. */
const IMAGE_HEADS = [4096, 512 * 1024];
/** No codec packs a second into less, so a header that implies it is wrong. */
const LEAST_BYTES_PER_SECOND = 250;

export const extentOf: (media: Media) => Extent = memoByIdentity(({ kind, data }: Media): Extent => {
  if (data === undefined) return {};
  const bytes = sizeOfBase64(data);
  const read: Read = (offset, length) => {
    const part = data.slice(Math.floor(offset / 3) * 4, Math.ceil((offset + length) / 3) * 4);
    return decodeBase64(part).subarray(offset % 3, (offset % 3) + length);
  };
  if (kind === "image") return { bytes, pixels: pixelsOf(read) };
  if (kind === "document")
    return { bytes, pages: decodeLatin1(read(0, 1024)).includes("%PDF-") ? pdfPages(decodeBase64(data)) : undefined };
  const seconds = unlessDamaged(() => durationOf(read, bytes)) ?? 0;
  return { bytes, seconds: seconds > 0 && seconds * LEAST_BYTES_PER_SECOND <= bytes ? seconds : undefined };
});

function pixelsOf(read: Read): Pixels | undefined {
  for (const length of IMAGE_HEADS) {
    const { width = 0, height = 0 } = unlessDamaged(() => imageMeta(read(0, length))) ?? {};
    if (width >= 1 && height >= 1 && Number.isFinite(width * height)) return { width, height };
  }
  return undefined;
}

/** Whether a file can be used is for the provider to say. */
function unlessDamaged<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
