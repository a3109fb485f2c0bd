import { readdirSync, readFileSync } from "node:fs";
import { deflateSync } from "node:zlib";
import fc from "fast-check";
import { getEncoding } from "js-tiktoken";
import { expect, test } from "vitest";
import * as onNode from "../../src/budget/encoder.js";
import * as plain from "../../src/budget/encoder.portable.js";
import { byBytes, sizeOfBase64 } from "../../src/shared/bytes.js";
import * as nodeBytes from "../../src/shared/platform/bytes.js";
import * as webBytes from "../../src/shared/platform/bytes.portable.js";
import * as nodeCrypto from "../../src/shared/platform/crypto.js";
import * as webCrypto from "../../src/shared/platform/crypto.portable.js";
import * as nodeZlib from "../../src/shared/platform/inflate.js";
import * as webZlib from "../../src/shared/platform/inflate.portable.js";

const check = (arbitrary, holds, numRuns = 300) =>
  fc.assert(
    fc.property(arbitrary, (value) => void holds(value)),
    { seed: 1, numRuns },
  );
const madeOf = (characters: string, maxLength = 64) =>
  fc.string({ unit: fc.constantFrom(...characters), maxLength, size: "max" });
const anyText = fc.oneof(fc.string(), fc.string({ unit: "binary" }), madeOf("\uFEFFa\ud83d\0é\udc00🎉", 9));
const anyBytes = fc.uint8Array({ maxLength: 40, size: "max" });

test("each twin is in the package's imports, and has the names of the module that it stands for", async () => {
  const twinned = readdirSync("src", { recursive: true, encoding: "utf8" }).flatMap(
    (file) => /^(.*)\.portable\.ts$/.exec(file.replaceAll("\\", "/"))?.[1] ?? [],
  );
  const { imports } = JSON.parse(readFileSync("package.json", "utf8"));
  expect(Object.keys(imports).toSorted()).toEqual(twinned.map((name) => `#${name}`).toSorted());
  const namesOf = async (file) => Object.keys(await import(/* @vite-ignore */ `../../src/${file}.ts`)).toSorted();
  for (const name of twinned) expect(await namesOf(`${name}.portable`), name).toEqual(await namesOf(name));
});

test("the counter in plain JavaScript agrees with tiktoken's WASM and with js-tiktoken", () => {
  const { bpe_ranks: table } = JSON.parse(readFileSync("node_modules/tiktoken/encoders/o200k_base.json", "utf8"));
  const [inWasm, inPlain] = [onNode.loadEncoder(), plain.loadEncoder()];
  const vocabulary = table
    .split(" ")
    .slice(2)
    .map((token) => Buffer.from(token, "base64").toString());
  expect(vocabulary.filter((word) => inPlain(word) !== inWasm(word))).toEqual([]);
  const scripts = [
    "a",
    "ab",
    " \n\t",
    "=-*#",
    "etaoinshrdlu",
    "今天气很好我们去公园",
    "วันนี้อากาศดี",
    "🎉👩\u200d👧",
    "привет",
  ];
  check(
    fc.oneof(anyText, ...scripts.map((script) => madeOf(script))),
    (word) => expect(inPlain(word)).toBe(inWasm(word)),
    5000,
  );
  const reference = getEncoding("o200k_base");
  for (const word of new Set(readFileSync("docs/api.md", "utf8").match(/ ?[A-Z]?[a-z]+/g)))
    expect(inPlain(word), word).toBe(reference.encode(word).length);
});

test("hashes are the same on every platform", () => {
  const hashes = (crypto, texts) => {
    const checksum = crypto.newChecksum();
    for (const text of texts) checksum.add(text);
    return [checksum.hex(), ...texts.flatMap((text) => [crypto.sha256Hex(text), crypto.sha256Hex(text, "utf16le")])];
  };
  check(fc.array(anyText), (texts) => expect(hashes(webCrypto, texts)).toEqual(hashes(nodeCrypto, texts)));
});

test("texts become the same bytes on every platform", () => {
  check(fc.tuple(anyText, anyText), ([text, other]) => {
    const bytes = Buffer.from(text);
    expect([...webBytes.encodeUtf8(text)]).toEqual([...bytes]);
    expect(webBytes.byteLength(text)).toBe(bytes.length);
    expect(webBytes.decodeUtf8(bytes)).toBe(bytes.toString());
    expect(Math.sign(byBytes(text, other))).toBe(Buffer.compare(bytes, Buffer.from(other)));
  });
});

test("bytes become the same texts on every platform", () => {
  const texts = (platform, bytes) => [
    platform.decodeUtf8(bytes),
    platform.decodeUtf8(bytes, 1, 9),
    platform.decodeLatin1(bytes),
    platform.encodeBase64(bytes),
  ];
  const large = fc.constant(new Uint8Array(20_000).map((_, at) => at % 251));
  check(fc.oneof(anyBytes, large), (bytes) =>
    expect(texts(webBytes, bytes.subarray(1))).toEqual(texts(nodeBytes, bytes.subarray(1))),
  );
});

test("base64 is read in either alphabet, wrapped or not", () => {
  check(anyBytes, (bytes) => {
    const [standard, url] = ["base64", "base64url"].map((alphabet) => Buffer.from(bytes).toString(alphabet));
    for (const text of [standard, url, standard.replace(/.{7}/g, "$&\r\n")])
      expect([...webBytes.decodeBase64(text)]).toEqual([...bytes]);
    expect([sizeOfBase64(standard), sizeOfBase64(url)]).toEqual([bytes.length, bytes.length]);
  });
});

test.each([
  ["Node", nodeZlib],
  ["the web", webZlib],
])("on %s, a PDF's stream unpacks up to a limit, whatever follows it", (_, { inflate }) => {
  const text = Array.from({ length: 20_000 }, (_, at) => `${at * 7919} /Type /Page`).join();
  for (const packed of [
    deflateSync(text),
    Buffer.concat([deflateSync(text), Buffer.from("\r\n")]),
    deflateSync(text).subarray(0, -4),
  ])
    expect(Buffer.from(inflate(packed, text.length)).toString()).toBe(text);
  expect(Buffer.from(inflate(deflateSync("short"), 5)).toString()).toBe("short");
  expect(() => inflate(deflateSync(text), text.length - 1)).toThrow();
  expect(() => inflate(Buffer.from("not packed at all"), 1000)).toThrow();
});
