/** Maps a few at a time, since GitHub limits how many requests may be under way. The order is kept. */
export async function inBatches<Item, Result>(
  items: Item[],
  size: number,
  map: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const batch of batchesOf(items, size)) results.push(...(await Promise.all(batch.map(map))));
  return results;
}

export function batchesOf<Item>(items: Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}
