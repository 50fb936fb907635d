// Failures that are easy to misread: how to bring each about in the real CLI, and what a Run should make of it.
import { expect } from "bun:test";
import { join } from "node:path";
import { ISSUE, ROOT } from "./world.ts";

const WORKS = { run: "echo working" };
const CODEX = ["--model", "gpt-6-sol"];

export const CASES = {
  "claude-refusal": {
    right: { launches: 1, ends: /the Model refused/ },
    harness: "claude",
    turns: [{ say: "I can't help with that.", stop: "refusal" }],
  },
  "claude-max-output-tokens": {
    right: { launches: 5, ends: /4 Resumes; the last time a message of its own was too long/ },
    harness: "claude",
    turns: [{ say: "On and on", stop: "max_tokens" }],
  },
  "claude-spending-limit": {
    right: { launches: 1, ends: /can't pay.*usage limits/ },
    harness: "claude",
    turns: [
      {
        status: 400,
        error: {
          type: "invalid_request_error",
          message:
            "You have reached your specified API usage limits. You will regain access on 2027-02-01 at 00:00 UTC.",
        },
      },
    ],
  },
  "claude-max-budget": {
    right: { launches: 1, ends: /has spent what its flags allow/, input_tokens: 300 },
    harness: "claude",
    turns: [WORKS],
    arrange: (world) => world.configure({ harness: { claude: { extra_args: ["--max-budget-usd", "0.002"] } } }),
  },
  "claude-leaves-auto-mode": {
    right: { launches: 1, ends: /has left auto mode.*permission_args/ },
    harness: "claude",
    flags: ["--no-sandbox"],
    turns: [{ run: "touch fix" }, { say: "I may not." }],
    arrange: (world) => world.write("user/.claude/settings.json", '{"permissions": {"disableAutoMode": "disable"}}'),
  },
  "codex-rate-limit": {
    right: { launches: 1, waits: /usage limit.*rate limit exceeded/ },
    harness: "codex",
    flags: CODEX,
    turns: [
      {
        error: {
          code: "rate_limit_exceeded",
          message:
            "Rate limit reached for gpt-6-sol on tokens per min (TPM): Limit 30000. Please try again in 11.054s.",
        },
      },
    ],
  },
  "codex-out-of-credits": {
    right: { launches: 1, ends: /can't pay.*out of credits/ },
    harness: "codex",
    flags: CODEX,
    turns: [
      {
        status: 429,
        headers: { "x-codex-rate-limit-reached-type": "workspace_owner_credits_depleted" },
        error: { type: "usage_limit_reached", plan_type: "team" },
      },
    ],
  },
};

export const recordingOf = (name) => join(ROOT, "test/fixtures/streams", `${name}.jsonl`);

export async function expectRight(world, { flags = [], right }) {
  const run = world.start([ISSUE, ...flags]);
  if (right.waits) await world.waitsFor(right.waits);
  else expect([(await run.done).code, world.ending().cause]).toEqual([1, expect.stringMatching(right.ends)]);
  expect(world.commandLog().match(/(Starting|Resuming \S+ in) (claude|codex)/g)).toHaveLength(right.launches);
  if (right.input_tokens) expect(world.record().sessions[0].usage.input_tokens).toBe(right.input_tokens);
}
