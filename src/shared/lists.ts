/** Like `filter`, but gives the list itself if it keeps everything, as a clean-up mostly does. */
export function keeping<T>(items: T[], isKept: (item: T) => boolean): T[] {
  return items.every(isKept) ? items : items.filter(isKept);
}
