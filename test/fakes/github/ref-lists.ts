// A Run asks for refs a dozen times, and a git for each would be a tenth of the suite's processes. So git is asked once
// for each state of the refs, in whichever repository that comes up first.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readIfPresent } from "../../../src/base/files.ts";

const answers = new Map();

/** `question` is the whole request, and `ask` puts it to git. */
export async function listRefs(gitDir: string, question: string, ask: () => Promise<Uint8Array>) {
  const before = keyOf(gitDir, question);
  if (answers.has(before)) return answers.get(before);
  const answer = await ask();
  // A git that fails says nothing, and a push may have landed meanwhile.
  if (answer.length > 0 && before !== undefined && before === keyOf(gitDir, question)) answers.set(before, answer);
  return answer;
}

/** Stands for all that the answer depends on. Undefined if some of that vanished as it was read. */
function keyOf(gitDir: string, question: string) {
  try {
    const head = readFileSync(join(gitDir, "HEAD"), "utf8").trim().replace("ref: ", "");
    const prefixes = [head, ...(question.match(/(?<=ref-prefix ).*/g) ?? ["refs/"])];
    const loose = [...new Bun.Glob("refs/**").scanSync(gitDir)].filter((ref) =>
      prefixes.some((prefix) => ref.startsWith(prefix)),
    );
    const files = ["config", "packed-refs", ...loose.sort()].map((name) => [name, readIfPresent(join(gitDir, name))]);
    return Bun.hash(JSON.stringify([question, head, files]));
  } catch {
    return undefined;
  }
}
