export function sumOf<T>(items: readonly T[], amountOf: (item: T) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}

export function clamp(value: number, least: number, most: number): number {
  return Math.min(most, Math.max(least, value));
}

/** For a field that a hand edit could have set to anything. */
export function numberOrZero(value: unknown): number {
  return typeof value === "number" ? value : 0;
}
