import { deflateSync } from "node:zlib";

// The headers of files, in base64, padded to a likely size.

const bytes = (...parts: Array<string | Buffer>): Buffer =>
  Buffer.concat(parts.map((part) => (typeof part === "string" ? Buffer.from(part, "latin1") : part)));
const file = (...parts: Array<string | Buffer>): string => bytes(...parts).toString("base64");
const be = (value: number, length = 4): Buffer => Buffer.from(value.toString(16).padStart(length * 2, "0"), "hex");
const le = (value: number, length = 4): Buffer => be(value, length).reverse();
const zeros = (length: number): Buffer => Buffer.alloc(length);

export const png = (width: number, height: number, padding = 400): string =>
  file("\x89PNG\r\n\x1a\n", be(13), "IHDR", be(width), be(height), zeros(padding));

/** Its size comes after 60 kB of other data, as in a photo. */
export const jpeg = (width: number, height: number): string =>
  file("\xff\xd8\xff\xe2", be(60_002, 2), zeros(60_000), "\xff\xc0\0\x11\x08", be(height, 2), be(width, 2), zeros(99));

const pagesOf = (count: number): string => `<</Type/Pages/Count ${count}>>${"<< /Type /Page >>".repeat(count)}`;
export const pdf = (pages: number): string => file("%PDF-1.4\n", pagesOf(pages), zeros(400));
export const packedPdf = (pages: number): string =>
  file("%PDF-1.5\n<</Type/ObjStm/Filter/FlateDecode>>stream\r\n", deflateSync(pagesOf(pages)), "\nendstream");

const BODY = zeros(80_000);
/** Each lasts 20 seconds. */
export const RECORDINGS = {
  wav: file("RIFF", le(0), "WAVEfmt ", le(16), zeros(8), le(8000), zeros(160_000 - 32)),
  mp3: file("ID3\x04\0\0\0\0\x01\0", zeros(128), "\xff\xfb\x10\0", zeros(80_000 - 4)),
  "variable mp3": file("\xff\xf3\x94\0", zeros(17), "Xing", be(1), be(833), BODY),
  flac: file("fLaC", zeros(14), be(16_000 << 4, 3), zeros(1), be(320_000), BODY),
  opus: file("OggS", zeros(24), "OpusHead", BODY, "OggS\0\x04", le(960_000, 8), zeros(20)),
  m4a: file(be(8), "ftyp", be(80_008), "mdat", BODY, be(116), "moov", be(108), "mvhd", zeros(12), be(600), be(12_000)),
  webm: file("\x1aE\xdf\xa3", zeros(40), "\x44\x89\x84\x46\x9c\x40\0", BODY),
};
