import { decodeLatin1 } from "../../shared/platform/bytes.js";
import { inflate } from "../../shared/platform/inflate.js";

const PAGE = /\/Type\s{0,8}\/Page(?![A-Za-z])/g;
/** A small file can unpack to gigabytes, or hold any number of streams. */
const MOST_UNPACKED = 32 * 1024 * 1024;
const MOST_STREAMS = 4096;

/** How many pages a PDF has, or `undefined` if it is locked or damaged. A page that was revised counts again. */
export function pdfPages(bytes: Uint8Array): number | undefined {
  const file = decodeLatin1(bytes);
  let pages = pagesIn(file);
  let room = MOST_UNPACKED;
  // Since PDF 1.5 the pages may be listed in compressed streams. No other stream is opened.
  for (let at = file.indexOf("/ObjStm"), streams = 0; at >= 0 && room > 0 && streams < MOST_STREAMS; streams++) {
    const keyword = file.indexOf("stream", at);
    const end = keyword < 0 ? -1 : file.indexOf("endstream", keyword);
    if (end < 0) break;
    const start = keyword + (bytes[keyword + 6] === 0x0d ? 8 : 7);
    const objects = unpacked(bytes.subarray(start, end), room);
    if (!objects) break;
    pages += pagesIn(objects);
    room -= objects.length;
    at = file.indexOf("/ObjStm", end);
  }
  return pages || undefined;
}

const pagesIn = (text: string): number => text.match(PAGE)?.length ?? 0;

function unpacked(stream: Uint8Array, most: number): string | undefined {
  try {
    return decodeLatin1(inflate(stream, most));
  } catch {
    return undefined;
  }
}
