import { Failure, UsageError } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";
import { oneLine } from "../base/text.ts";
import { driveInBackground } from "../command/background.ts";
import { drive } from "../command/drive.ts";
import { dryRun } from "../command/start/dry-run.ts";
import type { RunRequest } from "../command/start/request.ts";
import { start } from "../command/start/start.ts";
import { HARNESS_NAMES, type HarnessName } from "../config/schema.ts";
import { githubHost, loadSettings } from "../config/settings.ts";
import { Driver } from "../driver/driver.ts";
import { succeeded } from "../record/schema.ts";
import { pad } from "../status/terminal.ts";
import { defineCommand, type Flags } from "./command.ts";
import { print, write } from "./output.ts";
import { readIssue } from "./refs.ts";

const operands = {
  name: "issue",
  description: "A URL, owner/repo#7, or 7 inside a clone",
  least: 1,
  most: 1,
} as const;

const flags = {
  merge: {
    type: "boolean",
    description: "Merge the pull request once CI is green",
    negativeDescription: "Don't merge, whatever merge.always says",
  },
  base: { type: "string", valueHint: "BRANCH", description: "The branch that the pull request targets" },
  harness: { type: "string", valueHint: "NAME", description: HARNESS_NAMES.join(", ") },
  model: { type: "string", valueHint: "M", description: "The Model, as the Harness names it" },
  effort: { type: "string", valueHint: "E", description: "How hard the Model reasons" },
  "security-review": {
    type: "boolean",
    description: "Have a fresh Session review before the push",
    negativeDescription: "Don't, whatever security.review says",
  },
  continue: { type: "boolean", description: "Build on a branch that this home didn't make" },
  force: { type: "boolean", description: "Overrule a refusal that is made on your behalf" },
  sandbox: {
    type: "boolean",
    description: "Confine the agent, whatever sandbox.enabled says",
    negativeDescription: "Let the agent reach all that you can",
  },
  "dry-run": { type: "boolean", description: "Say what it would do, and change nothing" },
  detach: { type: "boolean", description: "Print the Command id and go to the background" },
} as const;

export const run = defineCommand({
  description: "Take an issue to a pull request with green CI",
  operands,
  flags,
  examples: [
    "thirdshift https://github.com/acme/widgets/issues/7",
    "thirdshift run acme/widgets#7 --harness codex --effort high",
    "thirdshift 7 --security-review --detach",
  ],
  run: ([issue = ""], given) => runIssue(issue, given),
});

export const merge = defineCommand({
  description: "The same as run --merge",
  operands,
  flags,
  examples: ["thirdshift merge https://github.com/acme/widgets/issues/7", "thirdshift merge acme/widgets#7 --detach"],
  run([issue = ""], given) {
    if (given.merge === false) throw new UsageError("merge and --no-merge contradict each other.");
    return runIssue(issue, { ...given, merge: true });
  },
});

async function runIssue(typed: string, given: Flags<typeof flags>): Promise<boolean> {
  const { merge, base, model, effort, force, sandbox } = given;
  const request: RunRequest = {
    harness: given.harness === undefined ? undefined : harnessNamed(given.harness),
    ...issueToRun(typed),
    ...{
      merge,
      base,
      model,
      effort,
      force,
      sandbox,
      securityReview: given["security-review"],
      continue: given.continue,
    },
  };
  if (given.detach && !given["dry-run"]) return detach(request);

  using driver = new Driver(true);
  if (given["dry-run"]) {
    print((await dryRun(driver, request)).map(([label, text]) => pad(label, 14) + oneLine(text)));
    return true;
  }
  const started = await start(driver, request);
  await drive(started);
  return succeeded(started.record.outcome);
}

async function detach(request: RunRequest): Promise<boolean> {
  const reply = await driveInBackground(request);
  if (reply.result !== "driving") {
    throw new Failure(reply.result === "refused" ? reply.reason : "It is already being run.");
  }
  write(reply.said.join(""), 2);
  print(reply.id);
  return true;
}

function issueToRun(typed: string): Pick<RunRequest, "repository" | "issue" | "isPullRequest"> {
  const settings = loadSettings();
  const { repository, issue, isPullRequest } = readIssue(typed, settings);
  if (repository) return { repository, issue, isPullRequest };
  throw new UsageError(
    `This folder is not a clone from ${githubHost(settings)}. Name the repository too: owner/repo#${issue}`,
  );
}

function harnessNamed(typed: string): HarnessName {
  const name = HARNESS_NAMES.find((one) => one === typed.toLowerCase());
  if (name) return name;
  throw new UsageError(
    `--harness must be one of ${HARNESS_NAMES.join(", ")}, not "${typed}".${didYouMean(typed, HARNESS_NAMES)}`,
  );
}
