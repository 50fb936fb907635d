import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  statfsSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { readIfPresent } from "../../src/base/files.ts";
import { signal as sendSignal } from "../../src/proc/sweep.ts";
import { trySandbox } from "../../src/sandbox/bwrap.ts";
import { FakeGitHub } from "../fakes/github/server.ts";
import { FakeAgent } from "../fakes/harness/agent.ts";
import { undisposed } from "./undisposed.ts";
import { isRunning, processesWith, until } from "./until.ts";

export const ROOT = join(import.meta.dir, "../..");
export const BINARY = process.env.THIRDSHIFT_TEST_BINARY ?? join(ROOT, "dist/thirdshift");
export const ISSUE = "https://github.com/acme/widgets/issues/7";
export const PULL = "https://github.com/acme/widgets/pull/1000";

/** All that the product can find on its PATH, so that it never meets a Harness or a login of this machine. */
const TOOLS =
  `git git-lfs sh bash env ps cat cp mv rm ls mkdir touch chmod sleep nohup grep sed tr head wc yes basename base64 od
  dirname uname expr printf readlink bwrap`.split(/\s+/);

/** Some tests put a script in git's place, which hides from the product where a git outside the system is installed. */
const GIT_HOME = [dirname(dirname(realpathSync(Bun.which("git"))))].filter((path) => !path.startsWith("/usr"));

export const CAN_CONFINE = await trySandbox().then(
  () => true,
  (error) => {
    if (process.env.THIRDSHIFT_TEST_SANDBOX === "required") throw error;
    console.error(`Left out: all that needs the Sandbox. Agents here run unconfined. ${error.message}`);
    return false;
  },
);

/** `scripts/test --thorough` confines every test's agent, and runs the large cases at their full size. */
export const IS_THOROUGH = process.env.THIRDSHIFT_TEST_THOROUGH === "yes";

/** A fifth of the suite's time is the disk's. In a container, /dev/shm is mostly small, and runs no programs. */
export const HAS_ROOM_IN_MEMORY =
  /^\S+ \/dev\/shm tmpfs (?!.*noexec)/m.test(readIfPresent("/proc/mounts") ?? "") &&
  statfsSync("/dev/shm").bavail * statfsSync("/dev/shm").bsize > 4e9;
const SCRATCH = HAS_ROOM_IN_MEMORY && !IS_THOROUGH ? "/dev/shm" : tmpdir();

/** A scratch host with the binary, a fake GitHub that has the issue acme/widgets#7, and fake Harnesses. */
export class World {
  dir: string;
  home: string;
  bin: string;
  env: Record<string, string | undefined>;
  github: FakeGitHub;
  repo;
  agent: FakeAgent;
  binary = BINARY;
  #settings = {};
  #started: Bun.Subprocess[] = [];
  #timers = [];
  #isFirst: boolean;

  constructor(settings = {}, parent = SCRATCH, first?: World) {
    this.dir = realpathSync(mkdtempSync(join(parent, "thirdshift-")));
    this.home = join(this.dir, "user/.thirdshift");
    this.bin = join(this.dir, "bin");
    this.github = first?.github ?? new FakeGitHub(join(this.dir, "github"));
    this.repo = first?.repo ?? this.github.addRepository("acme/widgets");
    if (!first) this.repo.addIssue(7);
    this.#isFirst = !first;
    undisposed.add(this);
    this.agent = new FakeAgent(join(this.dir, "agent"));
    this.env = { HOME: join(this.dir, "user"), PATH: this.bin, GH_TOKEN: this.github.token, GIT_CONFIG_NOSYSTEM: "1" };

    mkdirSync(this.bin);
    for (const tool of TOOLS.filter((one) => Bun.which(one))) symlinkSync(Bun.which(tool), join(this.bin, tool));
    // The fake GitHub needs a newer git than thirdshift does.
    if (process.env.THIRDSHIFT_TEST_GIT) {
      this.program("git", null);
      symlinkSync(process.env.THIRDSHIFT_TEST_GIT, join(this.bin, "git"));
    }
    for (const name of ["claude", "codex", "opencode", "gemini"]) this.program(name, this.agent.shim(name));
    this.write(
      "user/.gitconfig",
      "[user]\nname = night shift\nemail = night@example.com\n[maintenance]\nauto = false\n",
    );
    this.configure({ github: { api_url: this.github.url }, ci: { poll_seconds: 0.05, grace_seconds: 0 } });
    // The fake agent is a script that Bun runs, and it reports to the test through its folder.
    this.configure({
      sandbox: {
        enabled: CAN_CONFINE && IS_THOROUGH,
        read: [join(ROOT, "test/fakes"), ...GIT_HOME],
        write: [this.agent.folder],
      },
    });
    this.configure(settings);
  }

  /** Another host with the same GitHub and the same settings, but a home and agents of its own. */
  anotherHost() {
    const { sandbox, ...settings } = this.#settings;
    return new World({ ...settings, sandbox: { enabled: sandbox.enabled } }, dirname(this.dir), this);
  }

  /** One pass of Pickup, and what it reports by issue number. */
  async pickUp(...args: string[]) {
    const { stdout, stderr, code } = await this.run("pickup", "--json", ...args);
    if (!stdout) throw new Error(stderr);
    const report = JSON.parse(stdout);
    const numberOf = ({ issue }) => Number(issue.split("#")[1]);
    const started = report.issues.filter(({ result }) => /start/.test(result));
    const reasons = Object.fromEntries(report.issues.map((one) => [numberOf(one), one.reason]));
    return { ...report, code, stderr, reasons, started: started.map(numberOf).sort((a, b) => a - b) };
  }

  /** Waits until every Command has its outcome, and its driver has gone. */
  async settles() {
    await until(() => this.records().every(({ outcome }) => outcome));
    await until(() => this.records().every(({ process_id }) => !isRunning(process_id)));
  }

  /** Adds to the settings of acme/widgets. */
  configureRepository(keys) {
    this.configure({ repo: { "acme/widgets": { ...this.#settings.repo?.["acme/widgets"], ...keys } } });
  }

  /** Adds to config.toml. */
  configure(settings) {
    for (const [table, keys] of Object.entries(settings)) this.#settings[table] = { ...this.#settings[table], ...keys };
    this.write(join(this.home, "config.toml"), Bun.TOML.stringify(this.#settings));
  }

  write(path, text, mode?) {
    const full = path.startsWith("/") ? path : join(this.dir, path);
    mkdirSync(dirname(full), { recursive: true });
    writeFileSync(full, text, { mode });
    return full;
  }

  /** Puts a shell script on the PATH, or with a null takes the program away. */
  program(name, script) {
    rmSync(join(this.bin, name), { force: true });
    if (script !== null) this.write(`bin/${name}`, `#!/bin/sh\n${script}\n`, 0o755);
  }

  spawn(command: string[], { env = {}, cwd = this.dir, ...options } = {}) {
    const child = Bun.spawn(command, { cwd, env: { ...this.env, ...env }, stderr: "pipe", ...options });
    this.#started.push(child);
    return child;
  }

  start(args: string[], options = {}) {
    const child = this.spawn([this.binary, ...args], options);
    const done = Promise.all([child.exited, child.stdout.text(), child.stderr.text()]).then(
      ([code, stdout, stderr]) => {
        const warnings = stderr.split("\n").filter((line) => line.includes("warning:"));
        return { code, stdout, stderr, warnings };
      },
    );
    const kill = (signal = "SIGKILL") => {
      child.kill(signal);
      return done;
    };
    return { pid: child.pid, done, kill };
  }

  run(...args: string[]) {
    return this.start(args).done;
  }

  async status(...args: string[]) {
    return JSON.parse((await this.run("status", "--json", ...args)).stdout);
  }

  get logs() {
    return join(this.home, "logs/acme/widgets/commands/issue");
  }

  workspace(branch = "issue-7") {
    return join(this.home, "workspaces/acme/widgets", branch);
  }

  /** Oldest first, each with its `id` and `path`. */
  records() {
    let paths = [];
    try {
      paths = [
        ...new Bun.Glob("*/*/commands/issue/*.command.json").scanSync({ cwd: join(this.home, "logs"), absolute: true }),
      ];
    } catch {
      // There are no logs yet.
    }
    return paths
      .map((path) => ({ ...JSON.parse(readFileSync(path, "utf8")), path, id: /([^/]+)\.command\.json$/.exec(path)[1] }))
      .sort((a, b) => a.started_at.localeCompare(b.started_at));
  }

  record(issue = 7) {
    return this.records().findLast((record) => record.issue.number === issue);
  }

  editRecord(change, issue = 7) {
    const { path, id: _, ...record } = this.record(issue);
    change(record);
    writeFileSync(path, JSON.stringify(record));
  }

  /** For the fake GitHub's `when`: preflight makes many of the calls that a Run makes later. */
  isPastPreflight = () => this.records().some(({ outcome }) => outcome === null);

  /** How the newest Run ended, with the kinds of its Holds. */
  ending(issue = 7) {
    const { outcome, cause, holds = [] } = this.record(issue);
    return { outcome, cause, holds: holds.map(({ kind }) => kind) };
  }

  stages(issue = 7) {
    return this.record(issue)?.stages.map(({ name }) => name) ?? [];
  }

  commandLog(issue = 7) {
    return readFileSync(this.record(issue).path.replace(".command.json", ".log"), "utf8");
  }

  reaches(stage, issue = 7) {
    return until(() => this.stages(issue).at(-1) === stage);
  }

  /** Waits until the record says that the Run is waiting for this. */
  waitsFor(reason: RegExp, issue = 7) {
    return until(() => reason.test(this.record(issue)?.waiting?.reason ?? ""));
  }

  /** Waits for a Run in the background, and returns its record. */
  async ended(issue = 7) {
    await until(() => this.record(issue)?.outcome);
    return this.record(issue);
  }

  /** For a config.toml that a test writes whole. */
  get sandboxTable() {
    return Bun.TOML.stringify({ sandbox: this.#settings.sandbox });
  }

  /** Lets the agent reach these paths too, as one outside a Sandbox could. */
  share(...paths) {
    this.configure({ sandbox: { write: [...this.#settings.sandbox.write, ...paths] } });
  }

  /** A shell command that has the Run's driver killed, from in the Sandbox or outside, and doesn't return. */
  killSwitch() {
    const request = join(this.agent.folder, "kill");
    this.#timers.push(
      setInterval(() => {
        if (!existsSync(request)) return;
        rmSync(request);
        const pid = this.record()?.process_id ?? this.#started.at(-1).pid;
        if (isRunning(pid)) process.kill(pid, "SIGKILL");
      }, 10),
    );
    return `{ touch '${request}'; exec sleep 60; }`;
  }

  /** Kills the driver that the record names. */
  async crash(signal = "SIGKILL", issue = 7) {
    const pid = this.record(issue).process_id;
    process.kill(pid, signal);
    await until(() => !isRunning(pid));
  }

  /** Ends all that runs with this home, and removes it. */
  abandon() {
    for (const child of this.#started) child.kill("SIGKILL");
    // One may start another while it is being ended.
    for (const deadline = Date.now() + 10_000; Date.now() < deadline;) {
      const left = processesWith(`HOME=${this.dir}/`);
      if (left.length === 0) break;
      for (const pid of left) sendSignal(pid, "SIGKILL");
    }
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  }

  async [Symbol.asyncDispose]() {
    undisposed.delete(this);
    for (const timer of this.#timers) clearInterval(timer);
    if (this.#isFirst) this.github.stop();
    this.abandon();
    if (this.github.unexpected.length > 0) throw new Error(`unexpected calls: ${this.github.unexpected.join(", ")}`);
  }
}

/** The Sandbox is a third of what a Run costs, so by default only the tests that it bears on have it. */
export class ConfinedWorld extends World {
  constructor({ sandbox = {}, ...settings } = {}, parent = tmpdir()) {
    super({ sandbox: { enabled: CAN_CONFINE, ...sandbox }, ...settings }, parent);
  }
}
