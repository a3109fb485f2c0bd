import { createHash } from "node:crypto";
import type { Attachment } from "./routes/route.js";

/** Bytes that neither compress nor tokenize well, and differ with `seed`. */
const noise = (seed: string, outputLength: number): Buffer =>
  createHash("shake256", { outputLength }).update(seed).digest();

const attachment = (mimeType: string, ...pieces: Buffer[]): Attachment & { data: string } => ({
  mimeType,
  data: Buffer.concat(pieces).toString("base64"),
});

/** Its header says 1024 by 768. */
export const png = (seed: string, bytes = 2000) =>
  attachment(
    "image/png",
    Buffer.from("89504e470d0a1a0a0000000d4948445200000400000003000802000000", "hex"),
    noise(seed, bytes),
  );

export function pdf(pages: number, bytes = 2000) {
  const objects = Array.from(
    { length: pages },
    (_, at) => `${at + 2} 0 obj\n<< /Type /Page /Parent 1 0 R >>\nendobj\n`,
  );
  const head = `%PDF-1.4\n1 0 obj\n<< /Type /Pages /Count ${pages} >>\nendobj\n${objects.join("")}99 0 obj\n<< /Length ${bytes} >>\nstream\n`;
  return attachment(
    "application/pdf",
    Buffer.from(head),
    noise("pdf", bytes),
    Buffer.from("\nendstream\nendobj\n%%EOF\n"),
  );
}

/** Ten seconds, at 32,000 bytes a second. */
export const wav = () =>
  attachment(
    "audio/wav",
    Buffer.from("5249464624e2040057415645666d74201000000001000100803e0000007d0000020010006461746100e20400", "hex"),
    noise("wav", 320_000),
  );
