import o200k from "tiktoken/encoders/o200k_base";
import { decodeLatin1, encodeUtf8 } from "../shared/platform/bytes.js";
import type * as node from "./encoder.js";

/** The rank of the token that these bytes make, or `Infinity` if they make none. */
type RankOf = (bytes: string) => number;

/** Each line has a marker, a first rank, and the tokens from that rank on in base64. */
function readRanks(table: string): RankOf {
  const ranks = new Map<string, number>();
  for (const line of table.split("\n")) {
    const fields = line.split(" ");
    const first = Number(fields[1]);
    for (let at = 2; at < fields.length; at++) ranks.set(fields[at] ?? "", first + at - 2);
  }
  return (bytes) => ranks.get(btoa(bytes)) ?? Infinity;
}

/** Byte-pair encoding: the neighbours that make the token of lowest rank are joined, until none make a token. */
function countMerged(bytes: string, rankOf: RankOf): number {
  if (rankOf(bytes) < Infinity) return 1;
  const parts = bytes.split("");
  const rankWithNext = (at: number): number =>
    at + 1 < parts.length ? rankOf(`${parts[at]}${parts[at + 1]}`) : Infinity;
  const ranks = parts.map((_, at) => rankWithNext(at));
  for (let lowest = Math.min(...ranks); lowest < Infinity; lowest = Math.min(...ranks)) {
    const at = ranks.indexOf(lowest);
    parts.splice(at, 2, `${parts[at]}${parts[at + 1]}`);
    ranks.splice(at, 2, rankWithNext(at));
    if (at > 0) ranks[at - 1] = rankWithNext(at - 1);
  }
  return parts.length;
}

/**
 * tiktoken's ranks without its WASM, which a bundle cannot carry. js-tiktoken's encoder gives the same counts, but its
 * tables take over half of a Cloudflare Worker's 128 MB.
 */
export const loadEncoder: typeof node.loadEncoder = () => {
  const rankOf = readRanks((o200k as unknown as { bpe_ranks: string }).bpe_ranks);
  return (word) => countMerged(decodeLatin1(encodeUtf8(word)), rankOf);
};
