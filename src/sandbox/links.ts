import { type Dirent, lstatSync, readdirSync, readlinkSync } from "node:fs";
import { join, resolve } from "node:path";

const MOST_LINKS = 40;

export interface Followed {
  /** With no link in it. It need not exist. */
  real: string;
  /** Each link on the way, by where it really is, with its target. */
  links: Map<string, string>;
}

/** Like `realpath`, but it also tells of the way: the Sandbox needs those links for the path to work inside. */
export function follow(path: string): Followed {
  const links = new Map<string, string>();
  const names = resolve(path).split("/");
  let real = "/";
  for (let followed = 0; names.length > 0;) {
    const next = join(real, names.shift() ?? "");
    const target = followed < MOST_LINKS ? linkAt(next) : undefined;
    if (target === undefined) {
      real = next;
      continue;
    }
    followed++;
    links.set(next, target);
    names.unshift(...target.split("/"));
    if (target.startsWith("/")) real = "/";
  }
  return { real, links };
}

function linkAt(path: string): string | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : undefined;
  } catch {
    // A folder on the way is a file, or is closed to this user.
    return undefined;
  }
}

/** None if it is no folder, or is closed to this user. */
export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** The folder, and where its links lead. People link single hooks and skills in from their dotfiles. */
export function withLinked(folder: string): string[] {
  const links = entriesOf(folder).filter((entry) => entry.isSymbolicLink());
  return [folder, ...links.map(({ name }) => join(folder, name))];
}
