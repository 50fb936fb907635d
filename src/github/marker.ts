// What tells thirdshift's comments from those of a person who shares its account: a hidden last line.

const MARKER = /(?:^|\n)<!-- thirdshift: ([\w -]{1,200}) -->$/;

export function withMarker(text: string, ...words: (string | number)[]): string {
  return `${text}\n\n<!-- thirdshift: ${words.join(" ")} -->`;
}

/** A marker that is quoted, or followed by more words, is a person's copy of one. */
export function markerIn(body: string): string[] | undefined {
  return MARKER.exec(body.trimEnd().slice(-250))?.[1]?.split(" ");
}
