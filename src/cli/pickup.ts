import { defineCommand } from "citty";
import { messageOf, UsageError } from "../base/errors.ts";
import { oneLine, safeJson } from "../base/text.ts";
import { MINUTE, SECOND } from "../base/time.ts";
import { sleep } from "../base/wait.ts";
import { configPath } from "../config/paths.ts";
import { loadSettings, type Settings } from "../config/settings.ts";
import { Accounts } from "../host/pickup/accounts.ts";
import type { KnownLabels } from "../host/pickup/labelled.ts";
import { forgetRefusals } from "../host/pickup/memory.ts";
import { pickUp } from "../host/pickup/pass.ts";
import type { PassReport, PassStep } from "../host/pickup/report.ts";
import { pauseByPerson, unpause, whyPickupIsPaused } from "../run/pause.ts";
import { JSON_FLAG } from "./command.ts";
import { complain, print, warn } from "./output.ts";

const TEND_EVERY = MINUTE;

export const pickup = defineCommand({
  meta: {
    name: "pickup",
    description: "Restore, tend pull requests, and take labelled issues",
    examples: ["thirdshift pickup --dry-run", "thirdshift pickup --watch", "thirdshift pickup --pause"],
  },
  args: {
    watch: { type: "boolean", description: "Go on until Ctrl-C" },
    "dry-run": { type: "boolean", description: "Say what it would do with each issue, or why not" },
    json: JSON_FLAG,
    pause: { type: "boolean", description: "Tend and take nothing until --unpause" },
    unpause: { type: "boolean", description: "End a pause, also one after trouble" },
  },
  async run({ args: { watch, json = false, "dry-run": isDryRun = false, ...given } }) {
    if ([watch, isDryRun, given.pause, given.unpause].filter(Boolean).length > 1) {
      throw new UsageError("Give only one of --watch, --dry-run, --pause and --unpause.");
    }
    const settings = loadSettings();
    if (given.pause || given.unpause) return setPause(given.pause === true, settings, json);
    for (const warning of settings.warnings) warn(warning);
    if (watch) return keepPickingUp(settings, json);

    const accounts = new Accounts(settings, isDryRun);
    const report = await pickUp({ accounts, isDryRun, tends: true, knownLabels: new Map(), warn });
    const lines = linesOf(report, isDryRun);
    print(json ? safeJson(report) : lines.length > 0 ? lines : nothingToDo(settings));
    for (const { repository, reason } of report.problems) complain(oneLine(`thirdshift: ${repository}: ${reason}`));
    return report.problems.length === 0 && report.issues.every(({ result }) => result !== "not restored");
  },
});

async function setPause(isPaused: boolean, settings: Settings, json: boolean): Promise<boolean> {
  if (isPaused) await pauseByPerson();
  else unpause();
  // Whoever asks has seen to what was refused, too.
  if (!isPaused) await forgetRefusals();
  const report: PassReport = { version: 1, paused: whyPickupIsPaused(settings) ?? null, issues: [], problems: [] };
  print(json ? safeJson(report) : (linesOf(report, false)[0] ?? "Pickup goes on."));
  return true;
}

/** Says each thing once, for as long as it stays true. */
async function keepPickingUp(first: Settings, json: boolean): Promise<never> {
  let accounts = new Accounts(first, false);
  let [tendedAt, said] = [-Infinity, new Set<string>()];
  const knownLabels: KnownLabels = new Map();
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(0));
  for (;;) {
    const began = performance.now();
    const tends = began - tendedAt >= TEND_EVERY;
    if (tends) knownLabels.clear();
    if (tends) tendedAt = began;
    const [lines, warnings]: [string[], string[]] = [[], []];
    try {
      const settings = loadSettings();
      if (!Bun.deepEquals(settings, accounts.settings)) accounts = new Accounts(settings, false);
      const report = await pickUp({ accounts, isDryRun: false, tends, knownLabels, warn: (one) => warnings.push(one) });
      lines.push(...(json ? [safeJson(report)] : linesOf(report, false)));
      warnings.push(...report.problems.map(({ repository, reason }) => `${repository}: ${reason}`));
    } catch (error) {
      warnings.push(messageOf(error));
    }
    const isNew = (line: string): boolean => !said.has(line);
    for (const line of lines.filter(isNew)) print(json ? line : `${new Date().toTimeString().slice(0, 8)} ${line}`);
    for (const line of warnings.filter(isNew)) warn(line);
    said = new Set([...(tends ? [] : said), ...lines, ...warnings]);
    await sleep(began + accounts.settings.pickup.poll_seconds * SECOND - performance.now());
  }
}

function linesOf({ paused, issues }: PassReport, isDryRun: boolean): string[] {
  const shown = issues.filter(({ result }) => isDryRun || (result !== "left" && result !== "running"));
  return [...(paused ? [`Pickup is paused: ${paused}`] : []), ...shown.map(sentenceFor)].map(oneLine);
}

function sentenceFor({ issue, id, result, reason }: PassStep): string {
  const subject = id ? `${issue} (${id})` : issue;
  if (result === "started" || result === "would start") return `${subject}: ${result}, for: ${reason}`;
  return [subject, result, reason].filter(Boolean).join(": ");
}

function nothingToDo({ pickup }: Settings): string {
  if (pickup.repositories.length > 0) return "Nothing to do. For each issue's reason: thirdshift pickup --dry-run";
  return `Nothing to do. To take labelled issues, list pickup.repositories in ${configPath()}.`;
}
