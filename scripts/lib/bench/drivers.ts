import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { type Launcher, UNCONFINED } from "../../../src/sandbox/launcher.ts";
import { Sandbox } from "../../../src/sandbox/sandbox.ts";
import { git } from "../../../test/support/git.ts";
import { until } from "../../../test/support/until.ts";
import { ConfinedWorld, ISSUE, type World } from "../../../test/support/world.ts";
import { busyHost, range } from "./hosts.ts";
import { against, cpuMs, median, megabytes, ms, report, timeOnce } from "./measure.ts";

const WATCH_MS = 60_000;

/** Whole Runs. The times include the fakes' own, which share the machine. */
export async function runs(): Promise<void> {
  await using world = new ConfinedWorld();
  await using tagged = new ConfinedWorld();
  addTags(tagged, 2000);
  const [confined, unconfined, withTags]: [number[], number[], number[]] = [[], [], []];
  for (const issue of range(12, 10)) {
    for (const number of [issue, issue + 100]) world.repo.addIssue(number);
    confined.push(await timeOnce(() => succeed(world, "merge", `acme/widgets#${issue}`)));
    unconfined.push(await timeOnce(() => succeed(world, "merge", `acme/widgets#${issue + 100}`, "--no-sandbox")));
    tagged.repo.addIssue(issue);
    withTags.push(await timeOnce(() => succeed(tagged, "merge", `acme/widgets#${issue}`)));
  }
  report(
    "A merging Run with a warm clone and an instant agent, CI and grace period, against `--no-sandbox`",
    against(median(confined.slice(1)), median(unconfined.slice(1))),
  );
  report("The same with 2,000 tags, against none", against(median(withTags.slice(1)), median(confined.slice(1))));
  report("What the Sandbox adds to a launch, with this machine's `PATH`", ms(await launchCost(world)));
  await watching(5);
  await leftovers();
}

/** Annotated, and each on a commit of its own. */
function addTags({ repo }: World, count: number): void {
  const release = (number: number): string =>
    `commit refs/heads/main\nmark :${number}\ncommitter a <a@example.com> ${1e9 + number} +0000\ndata 0\n` +
    `${number === 1 ? `from ${repo.tip("main")}\n` : ""}M 644 inline version\ndata <<E\n${number}\nE\n` +
    `tag v${number}\nfrom :${number}\ntagger a <a@example.com> 0 +0000\ndata 0\n`;
  git(repo.gitDir, ["fast-import", "--quiet"], { input: range(count).map(release).join("") });
  git(repo.gitDir, ["pack-refs"]);
}

async function leftovers(): Promise<void> {
  await using world = new ConfinedWorld();
  const counts: string[] = [];
  for (const issues of [range(10, 10), range(100, 20)]) {
    for (const issue of issues) await succeed(world, "merge", `acme/widgets#${world.repo.addIssue(issue).number}`);
    await succeed(world, "prune", "--older-than", "0");
    const paths = readdirSync(world.home, { recursive: true, encoding: "utf8" });
    const refs = [join(world.home, "repos/acme/widgets.git"), world.repo.gitDir].flatMap((path) =>
      git(path, ["for-each-ref"]).split("\n"),
    );
    counts.push(
      `${paths.filter((path) => !/\.git\/objects\/|^spend\//.test(path)).length} files and ${refs.length} refs`,
    );
  }
  report(
    "Left here and on GitHub after 10 and after 110 merged Runs and a `prune`, but for git objects and the last day of spending",
    counts.join("; "),
  );
}

async function launchCost(world: World): Promise<number> {
  process.env.THIRDSHIFT_HOME = world.home;
  mkdirSync(world.workspace(), { recursive: true });
  const place = { repository: "acme/widgets", branch: "issue-7", logsDir: world.logs };
  const plan = { ...place, read: [], write: [], caches: [], programs: [], git: { config: "", paths: [] } };
  const launch = async (launcher: Launcher): Promise<void> => {
    using prepared = launcher.prepare({});
    await Bun.spawn([...prepared.prefix, "/bin/true"]).exited;
  };
  const costs: number[] = [];
  for (const _round of range(30)) {
    costs.push((await timeOnce(() => launch(new Sandbox(plan)))) - (await timeOnce(() => launch(UNCONFINED))));
  }
  return median(costs);
}

export async function restores(): Promise<void> {
  for (const count of [28, 280]) await restoreOf(count);
}

async function restoreOf(count: number): Promise<void> {
  await using world = await busyHost(count);
  const crowd = world.spawn(["sh", "-c", "i=0; while [ $((i += 1)) -le 2900 ]; do sleep 3600 & done; echo; wait"], {
    detached: true,
  });
  await crowd.stdout.getReader().read();
  const [returned, atWork]: [number[], number[]] = [[], []];
  for (const round of range(3)) {
    for (const { process_id } of world.records()) process.kill(process_id, "SIGKILL");
    await until(async () => (await world.status()).commands.every(({ state }) => state === "died"));
    const began = performance.now();
    returned.push(await timeOnce(() => succeed(world, "restore")));
    await until(() => world.agent.tools().length === count * (round + 1));
    atWork.push(performance.now() - began);
  }
  process.kill(-crowd.pid, "SIGKILL");
  const back = range(count)
    .map((issue) => world.agent.launches(issue))
    .filter(([first, ...later]) => later.every(({ resumed }) => resumed === first.id));
  report(
    `Restore of ${count} among 2,900 other processes, straight after \`kill -9\``,
    `returns in ${ms(median(returned))}, all agents at work in ${ms(median(atWork))}; ${back.length} in their own conversations`,
  );
}

/** Inputs ten times the usual size. */
export async function scale(): Promise<void> {
  await largeRun("an issue with 5,000 comments by 500 accounts", ({ repo }) => {
    const comment = (index: number): object => ({
      by: index % 10 ? `user-${index % 500}` : "maintainer",
      body: "word ".repeat(100),
    });
    repo.addIssue(7, { comments: range(5000).map(comment) });
  });
  await largeRun("1,000 checks", ({ repo }) => {
    repo.ci = (commit) => range(1000).map((job) => commit.check(`job ${job}`, "success"));
  });
  await largeRun("a Repair from a 500 MB CI log", (world) => {
    const line = "2027-01-02T03:15:00.0000000Z compiling one more of very many files\n";
    const log = Buffer.alloc(500_000_000, line);
    world.github.intercept(/\/blobs\//, () => new Response(log));
    world.agent.set({ work: "touch broken fixed" });
  });
  for (const size of [10, 100]) {
    await largeRun(`a diff of ${size} MB in ${size * 10} text files`, (world) => {
      const write = `"${Bun.which("seq")}" -f "const value$n%g = lookUp(settings);" 2700 > file-$n.js`;
      world.agent.set({ work: `n=0; while [ $((n += 1)) -le ${size * 10} ]; do ${write}; done` });
    });
  }
  await largeRun("a first clone of 100,000 files", ({ repo }) => {
    const files = range(100_000).map((index) => `M 644 inline d${index % 300}/f${index}\ndata <<E\n${index}\nE\n`);
    const header = `commit refs/heads/main\ncommitter a <a@example.com> 0 +0000\ndata 0\nfrom ${repo.tip("main")}\n`;
    git(repo.gitDir, ["fast-import", "--quiet"], { input: header + files.join("") });
  });
  await watching(1000);
}

async function largeRun(what: string, arrange: (world: World) => void): Promise<void> {
  await using world = new ConfinedWorld();
  arrange(world);
  let peak = "";
  world.github.intercept(/^DELETE /, (_line, proceed) => {
    peak = megabytes(world.record().process_id, "VmHWM");
    return proceed();
  });
  report(
    `A merging Run with ${what}`,
    `${ms(await timeOnce(() => succeed(world, "merge", ISSUE)))}, driver at most ${peak}`,
  );
}

async function watching(checks: number): Promise<void> {
  await using world = new ConfinedWorld({ ci: { poll_seconds: 5 } });
  world.repo.ci = (commit) => range(checks).map((job) => commit.check(`job ${job}`, "in_progress"));
  await world.run(ISSUE, "--detach");
  await world.waitsFor(/to finish/);
  const pid = world.record().process_id;
  const before = cpuMs(pid);
  await Bun.sleep(WATCH_MS);
  const share = ((100 * (cpuMs(pid) - before)) / WATCH_MS).toFixed(2);
  report(
    `Driver after a minute in CI watch, with ${checks} checks`,
    `${megabytes(pid, "VmRSS")} resident (${megabytes(pid, "RssAnon")} its own), ${share}% of a core`,
  );
}

async function succeed(world: World, ...args: string[]): Promise<void> {
  const { code, stderr } = await world.run(...args);
  if (code !== 0) throw new Error(stderr);
}
