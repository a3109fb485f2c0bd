/**
 * Works through a list, `most` items at a time, and gives the results in the list's order. After a failure no more
 * items begin, and it rejects only when those under way have ended.
 */
export async function severalAtOnce<T, R>(
  items: readonly T[],
  most: number,
  work: (item: T) => Promise<R>,
): Promise<R[]> {
  const waiting = items.entries();
  const results: R[] = [];
  const failures: unknown[] = [];
  const worker = async (): Promise<void> => {
    for (const [at, item] of waiting) {
      if (failures.length > 0) return;
      results[at] = await work(item);
    }
  };
  await Promise.all(Array.from({ length: most }, () => worker().catch((error) => failures.push(error))));
  if (failures.length > 0) throw failures[0];
  return results;
}

/** Begins `work` when all earlier work under the same name has ended. */
export type OneAtATime = <T>(name: string, work: () => Promise<T>) => Promise<T>;

export function oneAtATime(): OneAtATime {
  const latest = new Map<string, Promise<unknown>>();
  return (name, work) => {
    const running = latest.get(name)?.then(work, work) ?? work();
    latest.set(name, running);
    return running.finally(() => latest.get(name) === running && latest.delete(name));
  };
}
