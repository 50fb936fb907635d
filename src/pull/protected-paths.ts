/** In any letter case, because some file systems know no other. A pattern for a folder covers all that is in it. */
export function isProtected(patterns: string[]): (path: string) => boolean {
  const globs = patterns.flatMap((typed) => {
    const pattern = typed
      .trim()
      .toLowerCase()
      .replace(/^\.?\/|\/$/g, "");
    return [new Bun.Glob(pattern), new Bun.Glob(`${pattern}/**`)];
  });
  // A file or a link that takes a folder's place changes all that was in it.
  return (path) => globs.some((glob) => glob.match(path.toLowerCase()) || glob.match(`${path.toLowerCase()}/`));
}
