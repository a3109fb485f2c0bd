/** Fingerprints are whole numbers below this, spread evenly. */
export const FINGERPRINTS: number = 2 ** 52;

/** Stands for a term, an id or a text in the index. It is quick, and no defence against someone who seeks a collision. */
export function fingerprintOf(text: string): number {
  let low = 0x811c9dc5;
  let high = text.length;
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    low = Math.imul(low ^ unit, 0x01000193);
    high = Math.imul(high + unit, 0x9e3779b1);
    high ^= high >>> 15;
  }
  return (stirred(high ^ low) >>> 12) * 2 ** 32 + (stirred(low) >>> 0);
}

function stirred(bits: number): number {
  const once = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  return once ^ (once >>> 13);
}

/** In ascending numbers, the place of the first that is at least `sought`. */
export function placeIn(sorted: ArrayLike<number>, sought: number, from = 0, to: number = sorted.length): number {
  let [low, high] = [from, to];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] ?? 0) < sought) low = middle + 1;
    else high = middle;
  }
  return low;
}
