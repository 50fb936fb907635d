// What commits bring: their messages and the files that they add or change.
import { parseChanges } from "./changes.ts";
import { type GitContext, git, lines, streamGit, tryGit } from "./git.ts";

export interface NewFile {
  commit: string;
  path: string;
  /** Undefined for a submodule, which is only the id of a commit elsewhere. */
  blob: string | undefined;
}

/** A piece of an object. They come in order, and the last of each says so. */
export interface Piece {
  id: string;
  bytes: Uint8Array;
  isLast: boolean;
}

const SUBMODULE_MODE = "160000";
/** They are one longer where the file was also renamed. */
const CONFLICT_MARKER = "^(<{7,8}|>{7,8}) ";
/** Any marker, even indented or through a formatter. Headings and banners look alike, so it counts only from a merge. */
const MARKER_REMAINS = "^[[:space:]#]*([<>|]{7,} |(> ){7}|={7}[[:space:]]*$)";

/** Reads a repository that no agent has configured. */
export class Contents {
  constructor(
    private readonly context: GitContext,
    private readonly path: string,
  ) {}

  /** For a merge, only what differs from all of its parents. */
  async filesOf(commits: string[]): Promise<NewFile[]> {
    const args = [
      "diff-tree",
      "--stdin",
      "-r",
      "-c",
      "--raw",
      "-z",
      "--root",
      "--no-renames",
      "--ignore-submodules=none",
    ];
    const fields = (await this.#git(args, commits)).split("\0").values();
    const files: NewFile[] = [];
    let commit = "";
    for (const field of fields) {
      const parents = /^:*/.exec(field)?.[0].length ?? 0;
      if (parents === 0) {
        commit = field;
        continue;
      }
      // A mode for each parent and for the result, then an id for each, then the status.
      const words = field.split(" ");
      const [mode, id] = [words[parents], words[2 * parents + 1]];
      const path = fields.next().value ?? "";
      if (mode !== "000000") files.push({ commit, path, blob: mode === SUBMODULE_MODE ? undefined : id });
    }
    return files;
  }

  async sizesOf(ids: string[]): Promise<Map<string, number>> {
    const rows = lines(await this.#git(["cat-file", "--batch-check=%(objectname) %(objectsize)"], ids));
    return new Map(rows.map((row) => [row.split(" ")[0] ?? "", Number(row.split(" ")[1])]));
  }

  async messagesOf(commits: string[]): Promise<Map<string, string>> {
    const args = ["log", "--stdin", "--no-walk", "--no-show-signature", "-z", "--format=%H %B"];
    const entries = (await this.#git(args, commits)).split("\0").filter(Boolean);
    return new Map(entries.map((entry) => [entry.slice(0, entry.indexOf(" ")), entry.slice(entry.indexOf(" ") + 1)]));
  }

  /** However large the objects are, little of them is held at once. */
  async *read(ids: string[]): AsyncGenerator<Piece> {
    const input = ids.map((id) => `${id}\n`).join("");
    let [header, id, left] = ["", "", -1];
    for await (let chunk of streamGit(this.context, this.path, ["cat-file", "--batch", "--buffer"], input)) {
      while (chunk.length > 0) {
        if (left < 0) {
          const end = chunk.indexOf(0x0a);
          header += Buffer.from(chunk.subarray(0, end < 0 ? undefined : end)).toString();
          if (end < 0) break;
          const [name = "", , size] = header.split(" ");
          if (!size) throw new Error(`the object ${name} is missing from the cache`);
          // A line end follows each object.
          [header, id, left, chunk] = ["", name, Number(size) + 1, chunk.subarray(end + 1)];
          continue;
        }
        const length = Math.min(left, chunk.length);
        left -= length;
        yield { id, bytes: chunk.subarray(0, left === 0 ? length - 1 : length), isLast: left === 0 };
        chunk = chunk.subarray(length);
        if (left === 0) left = -1;
      }
    }
  }

  /** Those of the texts that some file of these commits holds. They go by stdin, as they may be secrets. */
  async present(texts: string[], commits: string[]): Promise<Set<string>> {
    const args = ["grep", "--text", "-h", "--only-matching", "--fixed-strings", "-f", "-", ...commits, "--"];
    const { stdout } = await tryGit(this.context, this.path, args, {
      input: texts.map((text) => `${text}\n`).join(""),
    });
    return new Set(texts.filter((text) => stdout.includes(text)));
  }

  /** The files to which `to` adds the marker that opens or closes a conflict, or in which a merge has left any. */
  async withConflictMarkers(from: string, to: string): Promise<string[]> {
    const pickaxe = ["diff-tree", "-r", "-z", "--raw", "--find-renames", `-G${CONFLICT_MARKER}`, from, to];
    const touched = parseChanges(await git(this.context, this.path, pickaxe));
    const markersIn = (commit: string, path: string | null): Promise<number> =>
      this.#count(CONFLICT_MARKER, commit, path);
    const marked: string[] = [];
    for (const { before, after } of touched) {
      if (after && (await markersIn(to, after)) > (await markersIn(from, before))) marked.push(after);
    }
    return [...new Set([...marked, ...(await this.#halfResolved(from, to))])];
  }

  /** Those that got more markers from a merge than both of its sides had, and still have. */
  async #halfResolved(from: string, to: string): Promise<string[]> {
    const merges = lines(await git(this.context, this.path, ["rev-list", "--merges", `${from}..${to}`]));
    const paths: string[] = [];
    for (const { commit, path } of await this.filesOf(merges)) {
      const remainsIn = (one: string): Promise<number> => this.#count(MARKER_REMAINS, one, path);
      const now = await remainsIn(to);
      if (now === 0) continue;
      const ofSides = (await remainsIn(`${commit}^1`)) + (await remainsIn(`${commit}^2`));
      if (now > ofSides && (await remainsIn(commit)) > ofSides) paths.push(path);
    }
    return paths;
  }

  /** Of the file's lines that match. */
  async #count(pattern: string, commit: string, path: string | null): Promise<number> {
    const args = ["grep", "-h", "--count", "-E", pattern, commit, "--", `:(literal)${path}`];
    return path === null ? 0 : Number((await tryGit(this.context, this.path, args)).stdout);
  }

  async submodulesOf(commit: string): Promise<string[]> {
    const args = ["config", "--blob", `${commit}:.gitmodules`, "-z", "--get-regexp", "^submodule\\..*\\.path$"];
    const { stdout } = await tryGit(this.context, this.path, args);
    return stdout.split("\0").map((entry) => entry.slice(entry.indexOf("\n") + 1));
  }

  async #git(args: string[], revisions: string[]): Promise<string> {
    if (revisions.length === 0) return "";
    return git(this.context, this.path, args, { input: revisions.map((revision) => `${revision}\n`).join("") });
  }
}
