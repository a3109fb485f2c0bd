/** Reads part of a file. Less comes back at its end. */
export type Read = (offset: number, length: number) => Buffer;

/** In kbit/s, for layer III. */
const MPEG1_RATES = [0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320];
const MPEG2_RATES = [0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160];
const HEAD = 4096;
const LARGEST_OGG_PAGE = 65_307;
const MOST_BOXES = 64;

/** The seconds that a WAV, FLAC, Ogg, MP4, WebM or MP3 file says that it lasts. A damaged one may throw, or give any number. */
export function durationOf(read: Read, size: number): number | undefined {
  const head = read(0, HEAD);
  const magic = head.toString("latin1", 0, 4);
  if (magic === "RIFF") return size / head.readUInt32LE(head.indexOf("fmt ") + 16);
  if (magic === "fLaC") return head.readUInt32BE(22) / (head.readUIntBE(18, 3) >> 4);
  if (magic === "OggS") return ofOgg(head, read(Math.max(0, size - LARGEST_OGG_PAGE), LARGEST_OGG_PAGE));
  if (magic === "\x1aE\xdf\xa3") return ofWebm(head);
  return head.toString("latin1", 4, 8) === "ftyp" ? ofMp4(read) : ofMp3(read, size);
}

/** The last page has the number of samples. Opus always counts them at 48 kHz. */
function ofOgg(head: Buffer, tail: Buffer): number {
  const vorbis = head.indexOf("\x01vorbis");
  const rate = vorbis < 0 ? 48_000 : head.readUInt32LE(vorbis + 12);
  return Number(tail.readBigUInt64LE(tail.lastIndexOf("OggS") + 6)) / rate;
}

/** In the usual scale of milliseconds. A live recording has none. */
function ofWebm(head: Buffer): number | undefined {
  const double = head.indexOf("448988", 0, "hex");
  if (double >= 0) return head.readDoubleBE(double + 3) / 1000;
  const float = head.indexOf("448984", 0, "hex");
  return float < 0 ? undefined : head.readFloatBE(float + 3) / 1000;
}

function ofMp4(read: Read): number | undefined {
  for (let at = 0, boxes = 0; boxes < MOST_BOXES; boxes++) {
    const box = read(at, 40);
    const type = box.toString("latin1", 4, 8);
    if (type === "mvhd")
      return box[8] === 1
        ? Number(box.readBigUInt64BE(32)) / box.readUInt32BE(28)
        : box.readUInt32BE(24) / box.readUInt32BE(20);
    const length = box.readUInt32BE(0);
    at += type === "moov" ? 8 : length === 1 ? Number(box.readBigUInt64BE(8)) : length;
  }
  return undefined;
}

function ofMp3(read: Read, size: number): number | undefined {
  const tag = read(0, 10);
  const hasTag = tag.toString("latin1", 0, 3) === "ID3";
  const start = hasTag ? 10 + tag.subarray(6).reduce((length, byte) => length * 128 + byte, 0) : 0;
  const frame = read(start, 64);
  if ((frame.readUInt16BE(0) & 0xffe6) !== 0xffe2) return undefined;
  const [version, rates] = [(frame.readUInt8(1) >> 3) & 3, frame.readUInt8(2)];
  const isMpeg1 = version === 3;
  // A file whose bit rate varies has the number of its frames in the first.
  const xing = frame.indexOf("Xing");
  if (xing < 0) return (size - start) / (((isMpeg1 ? MPEG1_RATES : MPEG2_RATES)[rates >> 4] ?? 0) * 125);
  const sampleRate = ([44_100, 48_000, 32_000][(rates >> 2) & 3] ?? 0) / (isMpeg1 ? 1 : version === 2 ? 2 : 4);
  return (frame.readUInt32BE(xing + 8) * (isMpeg1 ? 1152 : 576)) / sampleRate;
}
