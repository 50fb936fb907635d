import { expect, test } from "bun:test";
import { version } from "../../package.json";
import { until } from "../support/until.ts";
import { ISSUE, World } from "../support/world.ts";

const COMMANDS = [
  "run",
  "merge",
  "status",
  "show",
  "logs",
  "wait",
  "stop",
  "tell",
  "attach",
  "restore",
  "service",
  "doctor",
  "prune",
  "pickup",
  "inbox",
  "console",
];

test("every command has help with examples, and --version works", async () => {
  await using world = new World();
  const overview = (await world.run("--help")).stdout;
  for (const name of COMMANDS) {
    expect(overview).toContain(` ${name} `);
    expect(await world.run(name, "--help")).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/EXAMPLES\n\n {2}thirdshift /),
    });
  }
  const helps = await Promise.all(COMMANDS.map((name) => world.run(name, "--help")));
  const lines = [overview, ...helps.map(({ stdout }) => stdout)].flatMap((text) => text.split("\n"));
  expect(lines.filter((line) => line.length > 80)).toEqual([]);
  expect((await world.run("--version")).stdout).toBe(`thirdshift ${version}\n`);
});

test("a usage error exits 2, and says what was meant", async () => {
  await using world = new World();
  for (const [args, message] of [
    [[], "Name an issue or a command"],
    [["stauts"], "Did you mean status?"],
    [["status", "--jsno"], "Did you mean --json?"],
    [["status", "-json"], "Unknown flag -json. Did you mean --json?"],
    [["logs", "7", "-f=1"], "-f takes no value"],
    [["status", "--host", "a", "--host", ""], "--host needs a value"],
    [["status", "--no-json"], "Unknown flag"],
    [["status", "extra"], "Unexpected argument"],
    [["status", "--limit", "0"], "a whole number above 0"],
    [["status", "--since", "soon"], "such as 12h"],
    [[ISSUE, "--model"], "--model needs a value"],
    [[ISSUE, "--model", "--merge"], "--model needs a value"],
    [[ISSUE, "--merge=false"], "takes no value"],
    [[ISSUE, "--merge", "--no-merge"], "contradict"],
    [[ISSUE, "--harness", "codx"], "Did you mean codex?"],
    [["https://github.com/acme/widgets"], "is not an issue"],
    [["7"], "owner/repo#7"],
    [["show"], "needs <ref>"],
    [["prune"], "needs --older-than"],
    [["service", "instal"], "Did you mean install?"],
  ]) {
    expect(await world.run(...args)).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
  }
  expect(world.github.calls).toEqual([]);
});

test("config.toml means the same as editors save it, in a home with spaces and accents", async () => {
  await using world = new World();
  world.env.THIRDSHIFT_HOME = `${world.dir}/mön home`;
  const lines = [
    "\ufeff# Grüße",
    "[ github ]",
    `\tapi_url='${world.github.url}/'  `,
    'host = "https://GitHub.com/"',
    "[ci]",
    "grace_seconds=0.0",
    "[logs]",
    'dir = "~/日志 logs"',
  ];
  world.write("mön home/config.toml", [...lines, world.sandboxTable].join("\r\n"));
  expect(await world.run("merge", ISSUE)).toMatchObject({ code: 0, warnings: [] });
  expect((await world.status("--all")).commands[0].session_log).toStartWith(
    `${world.env.HOME}/日志 logs/acme/widgets/`,
  );

  world.write("mön home/config.toml", "[harness]\ndefault = claude\n");
  expect((await world.run("status")).stderr).toMatch(/config\.toml, line 2: .*must be quoted/);
  world.write("mön home/config.toml", "[ci]\npoll_seconds = -1\n");
  expect([(await world.run("status")).code, (await world.run(ISSUE)).code]).toEqual([0, 1]);
});

test("a first clone that takes long shows its progress on a terminal, and keeps that out of the log", async () => {
  await using world = new World();
  let screen = "";
  const isShown = () => /Cloning acme\/widgets: [\d.]+ MB, \d/.test(screen);
  world.github.intercept(
    /info\/refs.*upload-pack/,
    (_line, proceed) => until(isShown).then(proceed),
    world.isPastPreflight,
  );
  const terminal = { data: (_terminal, data) => (screen += Buffer.from(data).toString()) };
  expect(await world.spawn([world.binary, ISSUE], { terminal, stderr: undefined }).exited).toBe(0);
  expect([isShown(), world.commandLog().includes(" MB")]).toEqual([true, false]);
});
