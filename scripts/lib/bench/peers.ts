import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import { until } from "../../../test/support/until.ts";
import type { World } from "../../../test/support/world.ts";
import { range } from "./hosts.ts";
import { against, report, type Subject, timeInTurn } from "./measure.ts";

/** Each peer gets a home and a daemon of its own, with 28 tasks running. */
export async function comparePeers(world: World, ours: Subject): Promise<void> {
  const home = join(world.dir, "peers");
  mkdirSync(home);
  const env = { HOME: home, PATH: process.env.PATH, XDG_RUNTIME_DIR: home };
  const run = (...command: string[]): $.ShellPromise => $`${command}`.env(env).quiet();
  const compare = (work: string, rounds: number, ...command: string[]): void => {
    const [theirs = 0, own = 0] = timeInTurn([{ command, env }, ours], rounds);
    report(`\`${command.join(" ")}\` against \`status --json\`, ${work}`, against(theirs, own));
  };

  if (Bun.which("pueued")) {
    const daemon = Bun.spawn(["pueued"], { env, stdout: "ignore", stderr: "ignore" });
    await until(async () => (await run("pueue", "parallel", "0").nothrow()).exitCode === 0);
    for (const _task of range(28)) await run("pueue", "add", "sleep 3600");
    await until(async () => (await run("pueue", "status", "--json").text()).split('"Running":').length > 28);
    compare("28 running and none finished", 200, "pueue", "status", "--json");
    await run("pueue", "group", "add", "short", "--parallel", "0");
    for (const _task of range(1000)) await run("pueue", "add", "--group", "short", "true");
    await run("pueue", "wait", "--quiet", "--group", "short");
    compare("28 running and 1,000 finished", 100, "pueue", "status", "--json");
    await run("pueue", "kill", "--all");
    await run("pueue", "shutdown");
    await daemon.exited;
  } else {
    report("pueue", "not installed");
  }

  if (Bun.which("pm2")) {
    for (const task of range(28)) await run("pm2", "start", "sleep", "--name", `task-${task}`, "--", "3600");
    compare("28 running", 20, "pm2", "jlist");
    await run("pm2", "kill");
  } else {
    report("pm2", "not installed");
  }
}
