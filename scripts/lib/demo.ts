import { until } from "../../test/support/until.ts";
import { CAN_CONFINE, ISSUE, World } from "../../test/support/world.ts";

await using world = new World({ ci: { poll_seconds: 0.3, grace_seconds: 1 } });
const terminal = { stdout: "inherit", stderr: "inherit", env: { TERM: process.env.TERM } };

function say(text: string): void {
  console.log(`\n# ${text}`);
}

function type(...args: string[]): Bun.Subprocess {
  console.log(`\n$ thirdshift ${args.join(" ")}`);
  return world.spawn([world.binary, ...args], terminal);
}

world.agent.script(
  [{ say: "I'll add retries to the uploader." }, { sh: "echo 'retries = 3' > upload.conf" }, { gate: "thinking" }],
  [
    { sh: "touch broken && git add -A && git commit -qm 'Retry uploads'" },
    { say: "Uploads are now tried three times." },
  ],
);

const where = CAN_CONFINE ? "in the Sandbox" : "that is not confined";
say(`The real binary, with a fake GitHub on loopback and a scripted agent ${where}.`);
const first = type("merge", ISSUE, "--model", "opus", "--effort", "high");
await world.agent.reaches("thinking");
await until(() => world.record().activity.text.includes("retries = 3"));
await type("status").exited;

say(`kill -9 ${first.pid}, with the agent's work not yet committed.`);
await world.crash();
await type("status").exited;
await type("restore").exited;

say("The agent is back in its own conversation. CI goes red, a Repair mends it, and the Run merges.");
await type("logs", "--follow", "7").exited;
await type("show", "7").exited;

const { outcome, pull_request } = world.record();
say(`${pull_request}: ${outcome}.`);
process.exitCode = outcome === "merged" ? 0 : 1;
