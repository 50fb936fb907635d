// How an agent ends a Session: with a Handover, or in a Security review with a verdict.
import * as v from "valibot";
import { parseJson } from "../base/json.ts";

/** A brace that follows a fence or begins a line. */
const BLOCK_START = /(?:(?:`{3,9}|~{3,9})\w{0,5}\s{0,20}|^[ \t]*)\{/gm;
/** Each is parsed in turn, so this bounds the time that a message full of braces can take. */
const MOST_BLOCK_STARTS = 1000;

const word = v.pipe(v.string(), v.trim(), v.toLowerCase());
const optionalText = v.fallback(v.optional(v.pipe(v.string(), v.trim(), v.nonEmpty())), undefined);

const Reply = v.object({
  to: v.pipe(v.union([v.string(), v.number()]), v.toString(), v.trim()),
  text: v.pipe(v.string(), v.trim(), v.nonEmpty()),
  done: v.boolean(),
});

const Handover = v.object({
  result: v.pipe(word, v.picklist(["done", "partial", "question"])),
  title: optionalText,
  description: optionalText,
  /** One that is malformed counts as missing, and is asked for. */
  replies: v.fallback(v.optional(v.array(v.fallback(v.nullable(Reply), null))), undefined),
});
export type Handover = v.InferOutput<typeof Handover> & { /** What came before the block. */ words: string };

const severity = v.pipe(word, v.picklist(["low", "medium", "high", "critical"]));
const ReportedFinding = v.object({
  status: v.pipe(word, v.picklist(["fixed", "open"])),
  severity,
  summary: v.string(),
});
export type ReportedFinding = v.InferOutput<typeof ReportedFinding>;

const Verdict = v.object({ findings: v.array(ReportedFinding) });
const StrayFinding = v.object({ ...ReportedFinding.entries, severity: v.fallback(severity, "high") });
const FLAT_OBJECT = /\{(?:"(?:[^"\\\n]|\\.)*"|[^{}"])*\}/g;

export function readHandover(message: string): Handover | undefined {
  const block = closingBlock(message);
  const parsed = v.safeParse(Handover, block?.value);
  return block && parsed.success ? { ...parsed.output, words: block.before } : undefined;
}

export function readVerdict(message: string): ReportedFinding[] | undefined {
  const parsed = v.safeParse(Verdict, closingBlock(message)?.value);
  return parsed.success ? parsed.output.findings : undefined;
}

/** For a message with no valid verdict, which may name findings all the same. */
export function strayFindingsIn(message: string): ReportedFinding[] {
  const parsed = (message.match(FLAT_OBJECT) ?? []).map((text) => v.safeParse(StrayFinding, parseJson(text)));
  return parsed.flatMap((one) => (one.success ? one.output : []));
}

/** Only an object at the very end counts: any other may be quoted from the issue, the change or the prompt. */
function closingBlock(message: string): { before: string; value: unknown } | undefined {
  const text = message.trimEnd();
  const unfenced = text.slice(0, text.length - (/(`{3,9}|~{3,9})$/.exec(text)?.[0].length ?? 0));
  if (!unfenced.trimEnd().endsWith("}")) return undefined;
  const starts = [...unfenced.matchAll(BLOCK_START)].slice(-MOST_BLOCK_STARTS);
  for (const { index, 0: opening } of starts.reverse()) {
    const value = parseJson(unfenced.slice(index + opening.length - 1));
    if (value) return { before: unfenced.slice(0, index).trim(), value };
  }
  return undefined;
}
