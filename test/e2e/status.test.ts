import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { ownIdentity } from "../../src/proc/liveness.ts";
import { psStarts } from "../../src/proc/ps.ts";
import { DEAD, ENDED, LIVE, plant } from "../support/records.ts";
import { until } from "../support/until.ts";
import { World } from "../support/world.ts";

const states = async (world, ...args) =>
  (await world.status(...args)).commands.map(({ issue, state }) => `${issue.number} ${state}`);
const onLinux = test.skipIf(process.platform !== "linux");

function inTerminal(world, args, cols, env = {}) {
  const screen = { text: "" };
  const terminal = { cols, rows: 24, data: (_terminal, data) => (screen.text += Buffer.from(data).toString()) };
  return {
    screen,
    child: world.spawn([world.binary, ...args], { terminal, stderr: undefined, env: { TERM: "xterm", ...env } }),
  };
}

test("with no home at all, status says that nothing is live and creates nothing", async () => {
  await using world = new World();
  rmSync(world.home, { recursive: true });
  expect(await world.run("status")).toMatchObject({ code: 0, stdout: `${hostname()}\nNothing is live.\n` });
  expect(await world.status()).toEqual({
    version: 1,
    hostname: hostname(),
    commands: [],
    unreadable: [],
    unreachable: [],
  });
  expect(existsSync(world.home)).toBe(false);
});

onLinux("another start time, another boot and a zombie have died; another host is unknown", async () => {
  await using world = new World();
  const parent = world.spawn(["sh", "-c", "sleep 0.1 & echo $!; exec sleep 600"]);
  const zombie = Number(Buffer.from((await parent.stdout.getReader().read()).value));
  const stat = await until(() => /\) Z (.*)/.exec(readFileSync(`/proc/${zombie}/stat`, "utf8")));
  const boot = LIVE.process_start.split(":")[0];
  plant(world.home, 1);
  plant(world.home, 2, { process_start: `${boot}:1` });
  plant(world.home, 3, DEAD);
  plant(world.home, 4, { process_id: zombie, process_start: `${boot}:${stat[1].split(" ")[18]}` });
  plant(world.home, 5, { hostname: "elsewhere" });
  plant(world.home, 6, { pid_namespace: ownIdentity().pid_namespace, repository: "other/gears" });
  expect(await states(world)).toEqual(["1 live", "2 died", "3 died", "4 died", "5 unknown", "6 live"]);
  expect((await world.run("status")).stdout).toMatch(/#3 .* died at CI watch\n {2}host rebooted/);
});

test("a start time from ps is checked with one real ps call, in any zone and locale", async () => {
  await using world = new World();
  world.program("ps", `echo >> '${world.dir}/ps-calls'; exec '${Bun.which("ps")}' "$@"`);
  Object.assign(world.env, { TZ: "Asia/Tokyo", LC_ALL: "de_DE.UTF-8" });
  plant(world.home, 1, { process_start: psStarts([process.pid]).get(process.pid) });
  plant(world.home, 2, { process_start: "Thu Jan  1 00:00:00 1970" });
  expect(await states(world)).toEqual(["1 live", "2 died"]);
  expect(readFileSync(join(world.dir, "ps-calls"), "utf8")).toBe("\n");
});

test.each([
  ["fails", "exit 1"],
  ["prints nothing", "exit 0"],
  ["is cut short", `'${Bun.which("ps")}' "$@" | head -c 20`],
  ["hangs", "exec sleep 600"],
])("a probe that %s gives unknown, never died", async (_name, script) => {
  await using world = new World();
  world.program("ps", script);
  plant(world.home, 1, { process_start: "Thu Jan  1 00:00:00 1970" });
  expect(await states(world)).toEqual(["1 unknown"]);
});

test("unknown stages and fields are ignored, and a broken or newer record hides no other", async () => {
  await using world = new World();
  const stages = ["implement", "Telepathy"].map((name) => ({
    name,
    began_at: "2027-01-02T03:15:01.000Z",
    session_log: null,
  }));
  const saved = plant(world.home, 1, { stages, mood: "fine" }).path;
  world.write(saved, `\ufeff${readFileSync(saved, "utf8").replaceAll("\n", "\r\n")}`);
  const broken = [2, 3, 4].map((number) => plant(world.home, number, { version: 2 }).path);
  world.write(broken[0], "");
  world.write(broken[1], '{"version": 1, "kind": "R');

  for (const _withIndex of [false, true]) {
    const report = await world.status();
    expect(report.commands).toMatchObject([{ state: "live", stage: { name: "implement" } }]);
    expect(report.commands[0]).not.toHaveProperty("mood");
    expect(report.unreadable.map(({ path }) => path).sort()).toEqual(broken);
  }
  expect(await world.run("status")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("newer than 1; upgrade"),
  });
});

test("plain status doesn't read ended records, and --all mends a stale index", async () => {
  await using world = new World();
  const ended = plant(world.home, 1, ENDED);
  await world.status();
  world.write(ended.path, "would be reported if it were read");
  plant(world.home, 2);
  expect(await world.status()).toMatchObject({ commands: [], unreadable: [] });
  expect(await states(world, "--all")).toEqual(["2 live"]);
  expect(await states(world)).toEqual(["2 live"]);
});

test("where the index can't be written, the records still tell the truth", async () => {
  await using world = new World();
  plant(world.home, 1);
  world.write(join(world.logs, "../open"), "in the way");
  expect(await states(world)).toEqual(["1 live"]);
});

test("nor does a file of the index that can't be read hide anything, whichever it is", async () => {
  await using world = new World();
  plant(world.home, 1);
  plant(world.home, 2, { ...ENDED, outcome: "failed" });
  const commands = join(world.logs, "..");
  await world.status("--all");
  const files = [...new Bun.Glob("**").scanSync({ cwd: commands, dot: true })].filter(
    (file) => !file.startsWith("issue/"),
  );
  expect(files).toContain("ended/awaiting/.sample");
  for (const path of files.map((file) => join(commands, file))) {
    // Root can read any file, so a folder stands in for one that sudo has left.
    rmSync(path);
    mkdirSync(path);
    expect(await world.status(), path).toMatchObject({ commands: [{ state: "live" }], has_inbox: true });
    expect((await states(world, "--all", "--limit", "5")).sort(), path).toEqual(["1 live", "2 ended"]);
    rmSync(path, { recursive: true, force: true });
    await world.status("--all");
  }
});

test("--all is newest first, narrowed by --repo, --since and --limit", async () => {
  await using world = new World();
  const hoursAgo = (hours) => new Date(Date.now() - hours * 3_600_000).toISOString();
  plant(world.home, 30, { ...ENDED, started_at: hoursAgo(50) });
  plant(world.home, 10, { ...ENDED, started_at: hoursAgo(5), repository: "acme/Gears" });
  plant(world.home, 20, { started_at: hoursAgo(1) });
  expect(await states(world, "--all")).toEqual(["20 live", "10 ended", "30 ended"]);
  expect(await states(world, "--all", "--limit", "2")).toEqual(["20 live", "10 ended"]);
  expect(await states(world, "--all", "--since", "2h")).toEqual(["20 live"]);
  expect(await states(world, "--all", "--repo", "https://github.com/ACME/gears")).toEqual(["10 ended"]);
  expect(await states(world, "--all", "--repo", "widgets", "--since", "2020-01-01")).toEqual(["20 live", "30 ended"]);
});

test("the table fits a terminal and is aligned; in a pipe nothing is cut or coloured", async () => {
  await using world = new World();
  const titles = [
    "上传超时后重试，并且记录每一次失败的原因以便排查问题 🎉👩‍👩‍👧",
    `Plain ${"and long ".repeat(12)}`.trim(),
    "Bad\x1b[2J\u202e\r\ntitle\x9b",
  ];
  for (const [index, title] of titles.entries()) plant(world.home, index + 1, { title, ...DEAD });

  const piped = (await world.run("status")).stdout + (await world.run("status", "--json")).stdout;
  for (const title of titles.slice(0, 2)) expect(piped).toContain(title);
  for (const control of ["\x1b", "\u202e", "\r", "\x9b"]) expect(piped).not.toContain(control);

  for (const cols of [60, 80, 160]) {
    const { screen } = inTerminal(world, ["status"], cols);
    await until(() => screen.text.includes("thirdshift restore"));
    expect(screen.text).toContain("\x1b[31mdied at CI watch");
    const lines = Bun.stripANSI(screen.text).split("\r\n");
    expect(lines.filter((line) => Bun.stringWidth(line) > cols)).toEqual([]);
    const rows = lines.filter((line) => line.startsWith("acme/"));
    expect([rows.length, new Set(rows.map((row) => Bun.stringWidth(row))).size]).toEqual([3, 1]);
  }
});

test("--watch redraws in place, follows a resize, and gives the terminal back", async () => {
  await using world = new World();
  plant(world.home, 1, { title: "word ".repeat(20).trim() });
  const { screen, child } = inTerminal(world, ["status", "--watch"], 80, { NO_COLOR: "1" });
  await until(() => screen.text.split("\x1b[H").length > 2);
  expect(screen.text).not.toContain("word ".repeat(20));
  child.terminal.resize(200, 24);
  child.kill("SIGWINCH");
  await until(() => screen.text.includes("word ".repeat(20)));
  child.kill("SIGINT");
  await until(() => screen.text.endsWith("\x1b[?1049l"));
  expect(await child.exited).toBe(0);
});

test("1 MB of JSON survives a slow pipe", async () => {
  await using world = new World();
  for (let number = 1; number <= 300; number++) plant(world.home, number, { title: "x".repeat(4000) });
  const output = await world.spawn(["sh", "-c", '"$0" status --json | { sleep 1; cat; }', world.binary]).stdout.text();
  expect(JSON.parse(output).commands).toHaveLength(300);
});

test("so does text beyond ASCII, in a pipe that another program has made non-blocking", async () => {
  await using world = new World();
  const title = "é日🙂".repeat(500);
  for (let number = 1; number <= 100; number++) plant(world.home, number, { title });
  const unblocking = `"${process.execPath}" -e 'process.stdout.write(" ", () => process.kill(process.pid, 9))'`;
  const script = `{ ${unblocking}; "$0" status --json; } | { sleep 1; cat; }`;
  const { commands } = JSON.parse(await world.spawn(["sh", "-c", script, world.binary]).stdout.text());
  expect(commands.map(({ issue }) => issue.title)).toEqual(Array(100).fill(title));
});

test("--host merges answers, and a host that is down, newer or misnamed hides no other", async () => {
  await using world = new World({ fleet: { hosts: ["up", "down", "newer", "-oProxyCommand=touch sprung"] } });
  plant(join(world.dir, "remote/.thirdshift"), 1);
  world.write("remote/.local/bin/thirdshift", `#!/bin/sh\nexec '${world.binary}' "$@"\n`, 0o755);
  world.program(
    "ssh",
    `while [ "$1" != -- ]; do shift; done
    case $2 in
      up) printf 'Welcome! {"version": "motd"}\\n{no newline'; HOME='${world.dir}/remote' sh -c "$3" ;;
      newer) echo '{"version": 2}' ;;
      *) echo "ssh: connect to host $2: Connection refused" >&2; exit 255 ;;
    esac`,
  );

  const { code, stdout } = await world.run(
    "status",
    "--fleet",
    "--json",
    "--all",
    "--repo",
    "acme/widgets",
    "--limit",
    "5",
  );
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    commands: [{ host: "up", state: "live" }],
    unreachable: [
      { host: "down", reason: expect.stringContaining("Connection refused") },
      { host: "newer", reason: expect.stringContaining("version 2") },
      { reason: expect.stringContaining("not an ssh destination") },
    ],
  });
  expect((await world.run("status", "--host", "up", "--host", "down")).stdout).toMatch(
    /\(up\)\nacme\/widgets#1 .*\n\ndown\nunreachable: /,
  );
  expect((await world.run("status", "--host", "up")).code).toBe(0);
  expect((await world.run("status", "--host=-oProxyCommand=x")).code).toBe(2);
});

test("a long repository name gives way before the issue's number does", async () => {
  await using world = new World();
  plant(world.home, 1234, { repository: "my-organisation/platform-services-api-gateway", ...DEAD });
  const { screen } = inTerminal(world, ["status"], 80);
  await until(() => screen.text.includes("thirdshift restore"));
  expect(screen.text).toMatch(/….*api-gateway#1234 {3}Retry uploads/);
});

test("at 80 columns the Model gives way before the title does", async () => {
  await using world = new World();
  plant(world.home, 1, { title: "Retry uploads that time out", model: "anthropic/claude-opus-5-20270101", ...DEAD });
  const { screen } = inTerminal(world, ["status"], 80);
  await until(() => screen.text.includes("thirdshift restore"));
  expect(screen.text).toMatch(/Retry uploads that time out {3}claude.*…/);
});

test("status says that nothing is live only when it knows", async () => {
  await using world = new World();
  plant(world.home, 1, { hostname: "elsewhere" });
  expect((await world.run("status")).stdout).not.toContain("Nothing");
  expect((await world.run("status", "--repo", "typo")).stdout).toBe(`${hostname()}\nNothing matches.\n`);
});

test("a long silence is flagged, and a long tool call is told from it", async () => {
  await using world = new World();
  const activity = { text: "$ make", at: new Date(Date.now() - 12.5 * 60_000).toISOString() };
  plant(world.home, 1, { activity: { ...activity, tool_running: false } });
  plant(world.home, 2, { activity: { ...activity, tool_running: true } });
  expect((await world.run("status")).stdout).toMatch(
    /silent for 1\d min, after: \$ make\n.*\n {2}running for 1\d min: \$ make/,
  );
});

test("an outcome or a state from a later release is passed on, here and from another host", async () => {
  await using world = new World();
  plant(world.home, 1, { ...ENDED, outcome: "teleported" });
  const report = await world.status("--all");
  expect(report).toMatchObject({ commands: [{ state: "ended", outcome: "teleported" }], unreadable: [] });
  expect((await world.run("wait", "1")).code).toBe(1);

  report.commands.push({ ...report.commands[0], state: "dozing", outcome: null });
  world.program("ssh", `cat '${world.write("answer", JSON.stringify(report))}'`);
  const { code, stdout } = await world.run("status", "--all", "--host", "newer");
  expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringMatching(/teleported.*\n.*dozing at CI watch\n$/) });
});
