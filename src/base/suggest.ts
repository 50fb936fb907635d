/** ` Did you mean …?` for the known word nearest to a mistyped one, or nothing if none is near. */
export function didYouMean(typed: string, known: readonly string[]): string {
  const [nearest] = known
    .map((word) => ({ word, edits: distance(typed.slice(0, 40).toLowerCase(), word) }))
    .filter(({ word, edits }) => edits <= Math.max(2, word.length / 3))
    .sort((a, b) => a.edits - b.edits);
  return nearest ? ` Did you mean ${nearest.word}?` : "";
}

function distance(from: string, to: string): number {
  let above = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (const [row, char] of [...from].entries()) {
    const here = [row + 1];
    for (const [column, other] of [...to].entries()) {
      const swap = (above[column] ?? 0) + (char === other ? 0 : 1);
      here.push(Math.min(swap, (above[column + 1] ?? 0) + 1, (here[column] ?? 0) + 1));
    }
    above = here;
  }
  return above[to.length] ?? 0;
}
