import { asks, commits } from "../../test/support/scenes.ts";
import { until } from "../../test/support/until.ts";
import { CAN_CONFINE, ConfinedWorld, ISSUE, PULL } from "../../test/support/world.ts";

await using world = new ConfinedWorld({ ci: { poll_seconds: 0.3, grace_seconds: 1 } });
const terminal = { stdout: "inherit", stderr: "inherit", env: { TERM: process.env.TERM } };

function say(text: string): void {
  console.log(`\n# ${text}`);
}

function type(...args: string[]): Bun.Subprocess {
  console.log(`\n$ thirdshift ${args.join(" ")}`);
  return world.spawn([world.binary, ...args], terminal);
}

world.repo.permissions.reviewer = "write";
world.agent.script(
  asks("Should a timeout be retried at once, or after a pause?"),
  [{ say: "I'll add retries to the uploader." }, { sh: "echo 'retries = 3' > upload.conf" }, { gate: "thinking" }],
  [
    { sh: "touch broken && git add -A && git commit -qm 'Retry uploads'" },
    { say: "Uploads are now tried three times." },
  ],
);

const where = CAN_CONFINE ? "in the Sandbox" : "that is not confined";
say(`The real binary, with a fake GitHub on loopback and a scripted agent ${where}.`);
await type(ISSUE, "--model", "opus", "--effort", "high").exited;
say("The agent has asked on the issue. A comment there would answer it, and so does this:");
await type("tell", "7", "After a pause.").exited;
await world.agent.reaches("thinking");
await until(() => world.record().activity?.text.includes("retries = 3"));
await type("status").exited;

say(`kill -9 ${world.record().process_id}, with the agent's work not yet committed.`);
await world.crash();
await type("status").exited;
await type("restore").exited;

say("The agent is back in its own conversation. CI goes red, and a Repair mends it.");
await type("logs", "--follow", "7").exited;

say("A reviewer comments on a line. The next Run answers that, and merges.");
const [pull] = world.repo.pulls;
const thread = world.repo.thread(pull, "reviewer", "Please say why it is three.", { path: "upload.conf" });
const reply = { to: thread.comments[0].id, text: "Added a comment.", done: true };
world.agent.script(...Array(4).fill(null), [
  ...commits("echo '# Enough to outlast a restart' >> upload.conf", "Explain the retries"),
  { handover: { result: "done", replies: [reply] } },
]);
await type("merge", PULL).exited;
await type("show", "7").exited;

for (const [place, comments] of [
  ["issue", world.repo.issues.get(7).comments],
  ["thread", thread.comments],
]) {
  say(`The ${place} on GitHub:`);
  for (const { body } of comments)
    console.log(`\n${body.replace(/\s*<!--.*-->$|<\/?sub>/g, "").replace(/^/gm, "  │ ")}`);
}
process.exitCode = world.record().outcome === "merged" ? 0 : 1;
