// A scripted stand-in for the four CLIs: `main.ts <name> <folder> <arguments…>`. See FakeAgent for the steps.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { isatty } from "node:tty";
import { DIALECTS } from "./dialects.ts";
import { refreshIfExpired } from "./login.ts";

const [name, folder, ...args] = process.argv.slice(2);
const file = (path) => join(folder, path);
const read = (path) => (existsSync(file(path)) ? readFileSync(file(path), "utf8") : "");

if (["--version", "debug", "models"].includes(args[0])) {
  const models = [{ slug: "small", supported_reasoning_levels: [{ effort: "low" }, { effort: "high" }] }];
  const variants = `acme/small\n${JSON.stringify({ variants: { high: {} } }, null, 2)}`;
  console.log({ "--version": "1.0.0", debug: JSON.stringify({ models }), models: variants }[args[0]]);
  process.exit(0);
}

if (isatty(0)) await converseOnTerminal();

const prompt = await Bun.stdin.text();
const issue = Number(/\d+/.exec(basename(process.cwd()))[0]);
const scripts = JSON.parse(read("scripts.json") || "{}");
const earlier = read(`launches-${issue}.jsonl`).split("\n").length - 1;
const steps = (scripts[issue] ?? scripts.any)?.[earlier] ?? sensibleSteps();

const resumed = DIALECTS[name]("").resumed(args);
let id = resumed ?? crypto.randomUUID();
let dialect = DIALECTS[name](id);
const launch = { name, args, prompt, resumed, id, cwd: process.cwd(), env: process.env };
appendFileSync(file(`launches-${issue}.jsonl`), `${JSON.stringify(launch)}\n`);

if (resumed && !existsSync(file(`conversation-${resumed}`))) await leave(dialect.lost());
if (steps[0]?.stderr) await leave({ events: [], code: 1, stderr: steps[0].stderr });
if (!steps[0]?.fork) await emit(dialect.start(args));
let said = "";
for (const step of withHandover(steps)) await take(step);
await finish();

/** Its own interface: each line that is typed is run as a command. */
async function converseOnTerminal() {
  writeFileSync(file("interactive"), JSON.stringify({ args, env: process.env }));
  console.log("interface is open");
  for await (const line of console) {
    if (line.trim() === "/exit") break;
    Bun.spawnSync(["sh", "-c", line], { stdin: "inherit", stdout: "inherit", stderr: "inherit" });
  }
  process.exit(0);
}

async function take(step) {
  if (step.sh) await shell(step.sh);
  if (step.say) await say(step.say);
  if (step.emit) await emit([step.emit].flat().map((event) => ({ session_id: id, ...event })));
  if (step.print) await Bun.spawn(["sh", "-c", step.print], { stdout: "inherit" }).exited;
  if (step.fork) {
    id = step.fork;
    dialect = DIALECTS[name](id);
    await emit(dialect.start(args));
  }
  if (step.finish) await finish();
  if (step.gate) await gate(step.gate);
  if (step.refresh && !(await refreshIfExpired(name, step.refresh))) await leave(dialect.fail("login"));
  if (step.fail) {
    remember();
    await leave(dialect.fail(step.fail, step.resetsIn && Date.now() + step.resetsIn));
  }
  if (step.signal) {
    process.kill(process.pid, step.signal);
    await Bun.sleep(60_000);
  }
}

/** Like a real agent, it gives one only if the prompt asks, and at the end of its last words. */
function withHandover(script) {
  const replies = [...prompt.matchAll(/^## Item (\d+)/gm)].map(([, to]) => ({ to, text: `Saw to ${to}.`, done: true }));
  const asked = prompt.includes("Handover") ? { result: "done", ...(replies.length > 0 && { replies }) } : null;
  const { handover = asked } = script.find((step) => "handover" in step) ?? {};
  if (!handover) return script;
  const block = `\`\`\`json\n${JSON.stringify(handover)}\n\`\`\``;
  const last = script.findLast((step) => step.say || step.sh);
  if (!last?.say) return [...script, { say: block }];
  return script.map((step) => (step === last ? { say: `${step.say}\n\n${block}` } : step));
}

/** What a capable agent would do with the prompt, and would do again without harm after a crash. */
function sensibleSteps() {
  const commit = (message) => `git add -A && { git diff --cached --quiet || git commit -qm "${message}"; }`;
  if (prompt.includes("You are the Security review")) return [{ say: '```json\n{"findings": []}\n```' }];
  if (prompt.includes("CI is red")) return [{ sh: `rm -f broken && ${commit("Repair CI")}` }, { say: "Repaired." }];
  if (prompt.includes("Revise the pull request")) {
    return [
      { sh: `echo ${Bun.hash(prompt.match(/^## Item.*/gm)?.join() ?? "")} > revised.txt && ${commit("Revise")}` },
      { say: "Revised." },
    ];
  }
  if (prompt.includes("git merge")) {
    const keepBoth =
      "for f in $(git diff --name-only --diff-filter=U); do grep -v '^[<=>]\\{7\\}' $f > $f.new; mv $f.new $f; done";
    return [{ sh: `${keepBoth}; git add -A && git commit -q --no-edit` }, { say: "Kept both sides." }];
  }
  const work = scripts.work ?? `echo done > fix-${issue}.txt`;
  return [{ sh: `${work} && ${commit(`Implement issue ${issue}`)}` }, { say: "Uploads are now retried." }];
}

/** As in the real CLIs, a tool runs in a session of its own, and the conversation exists once it has content. */
async function shell(command) {
  const call = crypto.randomUUID();
  remember();
  await emit(dialect.tool(call, command));
  const tool = Bun.spawn(["sh", "-c", `exec >"$AGENT_DIR/output-${call}" 2>&1; ${command}`], {
    detached: true,
    stdout: "ignore",
    stderr: "ignore",
    env: { ...process.env, AGENT_DIR: folder, AGENT_TOOL: call },
  });
  appendFileSync(file("tools"), `${call}\n`);
  await tool.exited;
  await emit(dialect.toolDone(call, command, read(`output-${call}`)));
}

async function say(text) {
  said = text;
  remember();
  await emit(dialect.say(text));
}

async function finish() {
  appendFileSync(file(`conversation-${id}`), "turn\n");
  await emit(dialect.finish(said, read(`conversation-${id}`).split("\n").length - 1));
}

function remember() {
  appendFileSync(file(`conversation-${id}`), "");
}

async function gate(label) {
  writeFileSync(file(`at-${label}-${issue}`), "");
  while (!existsSync(file(`open-${label}`)) && existsSync(folder)) await Bun.sleep(50);
}

async function leave({ events, code, stderr }) {
  await emit(events);
  if (stderr) console.error(stderr);
  process.exit(code);
}

async function emit(events) {
  for (const event of events) {
    crashPoint();
    await Bun.write(Bun.stdout, `${JSON.stringify(event)}\n`).catch(() => {});
    crashPoint();
  }
}

/** For the crash sweep: counts the points, and kills the driver at the chosen one. */
function crashPoint() {
  if (scripts.crashAt === undefined) return;
  appendFileSync(file("points"), ".");
  if (read("points").length === scripts.crashAt) Bun.spawnSync(["sh", "-c", scripts.killSwitch]);
}
