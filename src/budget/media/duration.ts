import { decodeLatin1 } from "../../shared/platform/bytes.js";

/** Reads part of a file. Less comes back at its end. */
export type Read = (offset: number, length: number) => Uint8Array;

/** Part of a file, as text to search and as numbers to read. */
interface Part {
  text: string;
  view: DataView;
}

function partOf(read: Read, offset: number, length: number): Part {
  const bytes = read(offset, length);
  return { text: decodeLatin1(bytes), view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length) };
}

/** In kbit/s, for layer III. */
const MPEG1_RATES = [0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320];
const MPEG2_RATES = [0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160];
const HEAD = 4096;
const LARGEST_OGG_PAGE = 65_307;
const MOST_BOXES = 64;

/** The seconds that a WAV, FLAC, Ogg, MP4, WebM or MP3 file says that it lasts. A damaged one may throw, or give any number. */
export function durationOf(read: Read, size: number): number | undefined {
  const head = partOf(read, 0, HEAD);
  const magic = head.text.slice(0, 4);
  if (magic === "RIFF") return size / head.view.getUint32(head.text.indexOf("fmt ") + 16, true);
  if (magic === "fLaC") return head.view.getUint32(22) / (head.view.getUint32(18) >>> 12);
  if (magic === "OggS") return ofOgg(head, partOf(read, Math.max(0, size - LARGEST_OGG_PAGE), LARGEST_OGG_PAGE));
  if (magic === "\x1aE\xdf\xa3") return ofWebm(head);
  return head.text.slice(4, 8) === "ftyp" ? ofMp4(read) : ofMp3(read, size);
}

/** The last page has the number of samples. Opus always counts them at 48 kHz. */
function ofOgg(head: Part, tail: Part): number {
  const vorbis = head.text.indexOf("\x01vorbis");
  const rate = vorbis < 0 ? 48_000 : head.view.getUint32(vorbis + 12, true);
  return Number(tail.view.getBigUint64(tail.text.lastIndexOf("OggS") + 6, true)) / rate;
}

/** In the usual scale of milliseconds. A live recording has none. */
function ofWebm(head: Part): number | undefined {
  const double = head.text.indexOf("\x44\x89\x88");
  if (double >= 0) return head.view.getFloat64(double + 3) / 1000;
  const float = head.text.indexOf("\x44\x89\x84");
  return float < 0 ? undefined : head.view.getFloat32(float + 3) / 1000;
}

function ofMp4(read: Read): number | undefined {
  for (let at = 0, boxes = 0; boxes < MOST_BOXES; boxes++) {
    const box = partOf(read, at, 40);
    const type = box.text.slice(4, 8);
    if (type === "mvhd")
      return box.view.getUint8(8) === 1
        ? Number(box.view.getBigUint64(32)) / box.view.getUint32(28)
        : box.view.getUint32(24) / box.view.getUint32(20);
    const length = box.view.getUint32(0);
    at += type === "moov" ? 8 : length === 1 ? Number(box.view.getBigUint64(8)) : length;
  }
  return undefined;
}

function ofMp3(read: Read, size: number): number | undefined {
  const tag = read(0, 10);
  const hasTag = decodeLatin1(tag).startsWith("ID3");
  const start = hasTag ? 10 + tag.subarray(6).reduce((length, byte) => length * 128 + byte, 0) : 0;
  const frame = partOf(read, start, 64);
  if ((frame.view.getUint16(0) & 0xffe6) !== 0xffe2) return undefined;
  const [version, rates] = [(frame.view.getUint8(1) >> 3) & 3, frame.view.getUint8(2)];
  const isMpeg1 = version === 3;
  // A file whose bit rate varies has the number of its frames in the first.
  const xing = frame.text.indexOf("Xing");
  if (xing < 0) return (size - start) / (((isMpeg1 ? MPEG1_RATES : MPEG2_RATES)[rates >> 4] ?? 0) * 125);
  const sampleRate = ([44_100, 48_000, 32_000][(rates >> 2) & 3] ?? 0) / (isMpeg1 ? 1 : version === 2 ? 2 : 4);
  return (frame.view.getUint32(xing + 8) * (isMpeg1 ? 1152 : 576)) / sampleRate;
}
