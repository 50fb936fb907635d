import { defineCommand } from "citty";
import { UsageError } from "../base/errors.ts";
import { parseRepository } from "../github/issue-ref.ts";
import { FLEET_FLAGS, JSON_FLAG } from "./command.ts";
import { printStatus } from "./print-status.ts";
import { numberFlag, sinceFlag } from "./values.ts";

export const status = defineCommand({
  meta: {
    name: "status",
    description: "Show what is live and what died",
    examples: [
      "thirdshift status",
      "thirdshift status --all --since 12h",
      "thirdshift status --json --host build-3 --host build-4",
    ],
  },
  args: {
    json: JSON_FLAG,
    watch: { type: "boolean", description: "Redraw until Ctrl-C" },
    ...FLEET_FLAGS,
    all: { type: "boolean", description: "Add ended Commands, newest first" },
    repo: { type: "string", valueHint: "R", description: "Only this repository" },
    since: { type: "string", valueHint: "T", description: "Only those started since: 12h, 3d, 2027-01-02" },
    limit: { type: "string", valueHint: "N", description: "Only the newest N" },
  },
  run({ args }) {
    const { all, repo, since, limit } = args;
    const isCount = (value: number): boolean => Number.isInteger(value) && value > 0;
    return printStatus(args, {
      all,
      repository: repo ? repositoryFlag(repo) : undefined,
      since: since ? sinceFlag(since) : undefined,
      limit: limit ? numberFlag("limit", limit, "a whole number above 0", isCount) : undefined,
    });
  },
});

function repositoryFlag(typed: string): string {
  const repository = /^[\w.-]+$/.test(typed) ? typed : parseRepository(typed)?.repository;
  if (repository) return repository.toLowerCase();
  throw new UsageError(`--repo must be a repository such as acme/widgets, not "${typed}".`);
}
