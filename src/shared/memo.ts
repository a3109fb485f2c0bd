/** Remembers the result for each object. The objects must not change afterwards. */
export function memoByIdentity<K extends object, V>(compute: (key: K) => V): (key: K) => V {
  const results = new WeakMap<K, V>();
  return (key) => {
    const known = results.get(key);
    if (known !== undefined) return known;
    const result = compute(key);
    results.set(key, result);
    return result;
  };
}

/**
 * For a quick clean-up that mostly leaves its argument as it is. Only the changed results are remembered, since a weak
 * map's entry for every message of a resumed conversation costs more than the work that it saves.
 */
export function memoChanges<T extends object, V>(clean: (value: T) => T | V): (value: T) => T | V {
  const changed = new WeakMap<T, T | V>();
  return (value) => {
    const result = changed.get(value) ?? clean(value);
    if (result !== value) changed.set(value, result);
    return result;
  };
}

/** Puts off making a value until it is first needed, which keeps importing the package quick. */
export function lazy<T>(make: () => T): () => T {
  let value: T | undefined;
  return () => {
    value ??= make();
    return value;
  };
}

function isSameList(a: unknown[], b: unknown[]): boolean {
  for (let at = 0; at < a.length; at++) if (a[at] !== b[at]) return false;
  return true;
}

/** Remembers the latest result, for a function that one turn calls many times with the same plain values. */
export function memoLatest<Given extends unknown[], V>(compute: (...given: Given) => V): (...given: Given) => V {
  let latest: { given: Given; result: V } | undefined;
  return (...given) => {
    const known = latest;
    if (known && isSameList(known.given, given)) return known.result;
    latest = { given, result: compute(...given) };
    return latest.result;
  };
}

/** Remembers the results for the last `most` keys that were new. It spares a small function's bundle a cache's package. */
export function memoBounded<V>(most: number): (key: string, compute: (key: string) => V) => V {
  const results = new Map<string, V>();
  // One iterator for good, since a new one would step over every deleted key again.
  const oldest = results.keys();
  return (key, compute) => {
    const known = results.get(key);
    if (known !== undefined) return known;
    const result = compute(key);
    results.set(key, result);
    if (results.size > most) results.delete(oldest.next().value as string);
    return result;
  };
}
