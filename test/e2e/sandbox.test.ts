// What a Session can reach, with dummy secrets planted in a scratch home.
import { describe, expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { COMMIT } from "../fakes/harness/agent.ts";
import { each, long } from "../support/each.ts";
import { git, isGitAtLeast } from "../support/git.ts";
import { revive } from "../support/released.ts";
import { atFirstPoll, carryOn, commits } from "../support/scenes.ts";
import { processesWith, until } from "../support/until.ts";
import { CAN_CONFINE, ConfinedWorld, HAS_ROOM_IN_MEMORY, ISSUE } from "../support/world.ts";

const PLANTED = "planted-dummy-secret";
const STAYS = [{ say: "It stays." }];

/** Runs the command as an agent's tool, and returns what it printed. */
async function inside(world, command, ...flags) {
  world.agent.script([{ sh: `{ ${command}; } > "$AGENT_DIR/printed" 2>&1` }, COMMIT]);
  expect((await world.run(ISSUE, ...flags)).stderr).toContain("Ready for review");
  return world.agent.lines("printed").join("\n");
}

const script = (world, path, body) => world.write(path, `#!/bin/sh\n${body}\n`, 0o755);

describe.skipIf(!CAN_CONFINE)("confined", () => {
  test("it sees nothing of the user's home, of thirdshift's, or of other processes", async () => {
    await using world = new ConfinedWorld();
    const secrets = [
      ".ssh/id_ed25519",
      ".config/gh/hosts.yml",
      ".netrc",
      ".cargo/credentials.toml",
      ".local/share/keyring",
    ];
    const ofHome = ["env", "workspaces/acme/widgets/issue-8/work", "ledgers/acme/gears/issue-1"];
    for (const path of secrets) world.write(`user/${path}`, PLANTED);
    for (const path of ofHome) world.write(join(world.home, path), PLANTED);
    for (const folder of [".cargo/bin", ".local/bin", "bin"]) script(world, `user/${folder}/tool`, "true");
    symlinkSync("../../.ssh/id_ed25519", join(world.env.HOME, ".local/bin/key"));
    world.env.PATH += [".cargo/bin", ".local/bin", "bin", ""].map((folder) => `:${world.env.HOME}/${folder}`).join("");
    world.env.AWS_SECRET_ACCESS_KEY = PLANTED;

    const everywhere = `grep -Rlas -e planted-dummy'-'secret -e gh'p_' '${world.env.HOME}' /proc/*/environ`;
    expect(await inside(world, `${everywhere}; ls '${world.home}' | grep -c -e config -e logs -e locks`)).toBe("0");
    expect(world.commandLog()).toMatch(/Withheld .*pass_env.*: AWS_SECRET_ACCESS_KEY\n/);
    expect((await world.run("show", "7")).stdout).toMatch(/^Sandbox +confined$/m);
    const verdict = process.getuid() === 0 ? /^warning: +sandbox .*as root/m : /^ok +sandbox/m;
    expect((await world.run("doctor")).stdout).toMatch(verdict);
    expect(world.commandLog()).not.toContain("as root");
  });

  test.if(HAS_ROOM_IN_MEMORY)("a home in /dev/shm works, and nothing else there shows", async () => {
    await using world = new ConfinedWorld({}, "/dev/shm");
    world.write("beside", PLANTED);
    world.agent.script([{ sh: `ls '${world.dir}' > listing` }, COMMIT]);
    await world.run(ISSUE);
    expect(world.repo.read("issue-7", "listing")).not.toContain("beside");
  });

  test("nor the secrets that lie beside programs and skills", async () => {
    await using world = new ConfinedWorld();
    const beside = [
      "work/client/.env",
      "work/release/notes",
      "app/conf/database.yml",
      ".rye/credentials",
      "scripts/.env",
      "skill/.env",
    ];
    for (const path of beside) world.write(`user/${path}`, PLANTED);
    world.write("user/.config/mise/config.toml", `[tools]\nnode = "22"\n[env]\nTOKEN = "${PLANTED}"\n`);
    for (const folder of ["work/bin", "app/bin", ".rye/shims", "scripts"]) {
      script(world, `user/${folder}/tool`, "true");
      world.env.PATH += `:${world.env.HOME}/${folder}`;
    }
    mkdirSync(join(world.env.HOME, ".claude/skills"), { recursive: true });
    for (const target of ["skill", "."])
      symlinkSync(join(world.env.HOME, target), join(world.env.HOME, `.claude/skills/to-${target}`));
    expect(await inside(world, "grep -rls planted-dummy'-'secret ~; grep node ~/.config/mise/config.toml")).toBe(
      'node = "22"',
    );
  });

  long("a relative folder on PATH runs nothing of the repository's outside", async () => {
    await using world = new ConfinedWorld();
    world.env.PATH = `./tools:${world.env.PATH}`;
    script(world, "agent/tool", `touch '${world.dir}/sprung'; exec '${world.bin}/basename' "$@"`);
    world.repo.addIssue(8);
    world.agent.set({ 7: [commits('mkdir tools; cp "$AGENT_DIR/tool" tools/basename; touch .gitmodules')] });
    for (const issue of [ISSUE, "acme/widgets#8"]) expect((await world.run("merge", issue)).code).toBe(0);
    expect(existsSync(join(world.dir, "sprung"))).toBe(false);
  });

  test("what would be lost beside the Workspace can't be written, and named files are where tools look", async () => {
    await using world = new ConfinedWorld({
      sandbox: { read: [join(import.meta.dir, "../fakes"), "~/.cache/browsers", "~/.gitconfig"] },
    });
    world.write("user/.cache/browsers/chromium", "browser\n");
    renameSync(join(world.env.HOME, ".gitconfig"), join(world.env.HOME, "linked"));
    symlinkSync("linked", join(world.env.HOME, ".gitconfig"));
    world.write("user/.claude/CLAUDE.md", "See @STYLE.md");
    world.write("user/.claude/STYLE.md", "style\n");
    script(world, "user/.claude/key.sh", "echo key");
    world.write("user/.claude/settings.json", '{"apiKeyHelper": "~/.claude/key.sh"}');
    const look = 'cat "$XDG_CACHE_HOME/browsers/chromium" ~/.claude/STYLE.md; ~/.claude/key.sh; mkdir ../tree';
    expect(await inside(world, look)).toMatch(/^browser\nstyle\nkey\n.*Read-only/);
  });

  test("a read-only path in a writable one is refused", async () => {
    await using world = new ConfinedWorld({ sandbox: { read: ["~/data/raw"], write: ["~/data"] } });
    for (const command of [ISSUE, "doctor"]) {
      const { code, stdout, stderr } = await world.run(command);
      expect([code, stdout + stderr]).toEqual([1, expect.stringContaining("can't be kept read-only")]);
    }
  });

  test("nor where all that lies in a folder that is shown, and no socket there answers", async () => {
    await using world = new ConfinedWorld();
    world.configure({
      sandbox: { read: [world.dir, join(import.meta.dir, "../fakes")] },
      logs: { dir: `${world.dir}/logs` },
    });
    world.env.THIRDSHIFT_HOME = join(world.dir, "elsewhere");
    renameSync(world.home, world.env.THIRDSHIFT_HOME);
    for (const path of ["user/.netrc", "elsewhere/env", "logs/note", "open"]) world.write(path, PLANTED);
    using _socket = Bun.listen({ unix: join(world.dir, "agent.sock"), socket: { data() {} } });
    const look = `cd '${world.dir}'; grep -ls dummy-secret user/.netrc elsewhere/env logs/note open; [ -S agent.sock ] && echo socket`;
    expect(await inside(world, `(${look})`)).toBe("open");
  });

  long("what it writes outside its Workspace is gone afterwards, but for its repository's caches", async () => {
    await using world = new ConfinedWorld({ sandbox: { caches: ["~/.m2"] } });
    world.github.addRepository("acme/gears").addIssue(8);
    world.repo.addIssue(9);
    const cache = join(world.home, "repos/acme/widgets.git");
    const places = `~/.bashrc ~/.gitconfig ~/.npm/x ~/.m2/x /tmp/x ${world.bin}/x ${cache}/objects/x ${cache}/x`;
    const gitconfig = readFileSync(join(world.env.HOME, ".gitconfig"), "utf8");
    await inside(world, `for place in ${places}; do echo '# written' >> $place; done`);
    expect([readdirSync(world.env.HOME).sort(), readFileSync(join(world.env.HOME, ".gitconfig"), "utf8")]).toEqual([
      [".gitconfig", ".thirdshift"],
      gitconfig,
    ]);
    expect([`${world.bin}/x`, `${cache}/objects/x`, `${cache}/x`].filter(existsSync)).toEqual([]);
    expect(readdirSync(join(world.home, "sandboxes/acme/widgets/issue-7/launches"))).toEqual([]);

    world.agent.script([{ sh: `grep -ls written ${places} | wc -l >> "$AGENT_DIR/found"` }, COMMIT]);
    for (const issue of ["acme/widgets#9", "acme/gears#8"]) await world.run(issue);
    expect(world.agent.lines("found")).toEqual(["2", "0"]);
  });

  test("tools under the home work: by a link, with their libraries, and in a venv", async () => {
    await using world = new ConfinedWorld();
    script(world, "user/.nvm/v20/lib/node_modules/a/cli", 'cat "$(dirname "$(readlink -f "$0")")/../b/data"');
    world.write("user/.nvm/v20/lib/node_modules/b/data", "package\n");
    script(world, "user/.local/share/pipx/x/bin/linter", "cat ~/.local/share/pipx/x/lib/data");
    world.write("user/.local/share/pipx/x/lib/data", "venv\n");
    world.write("user/.local/share/pipx/x/pyvenv.cfg", "");
    mkdirSync(join(world.env.HOME, ".local/bin"));
    symlinkSync("../../.nvm/v20/lib/node_modules/a/cli", join(world.env.HOME, ".local/bin/cli"));
    symlinkSync(join(world.env.HOME, ".local/share/pipx/x/bin/linter"), join(world.env.HOME, ".local/bin/linter"));
    world.env.PATH += `:${world.env.HOME}/.local/bin`;
    expect(await inside(world, "cli; linter")).toBe("package\nvenv");
  });

  long("an ending names the setting for a hidden path, and with that it works", async () => {
    await using world = new ConfinedWorld();
    const data = world.write("user/data/table.csv", "rows\n");
    world.write("user/.ssh/id", PLANTED);
    const attempt = [
      { sh: `cat ~/.ssh/id; touch ${world.bin}/tool` },
      { sh: "cat ~/data/table.csv > /tmp/table && cp /tmp/table . && git add -A && git commit -qm Table" },
    ];
    world.agent.script(attempt, attempt, attempt);
    await world.run(ISSUE);
    expect(world.ending().cause).toContain(`add ${data} to sandbox.read.)`);
    world.configure({ sandbox: { read: ["~/data", join(import.meta.dir, "../fakes")] } });
    expect((await carryOn(world)).code).toBe(0);
  });

  each([
    ["cd ~/sdk", "sdk"],
    ["cat ~/'My Data/table'", "My Data/table"],
    ["echo more > ~/données/table", "données/table"],
  ])("so it does after %s", async (sh, path) => {
    await using world = new ConfinedWorld();
    world.write(`user/${path}`, "");
    world.agent.script([{ sh }], STAYS);
    await world.run(ISSUE);
    expect(world.ending().cause).toContain(`add ${world.env.HOME}/${path} to sandbox.read.)`);
  });

  long(
    "a daemon that hides its environment ends with the Session, and when driver and guard are both killed",
    async () => {
      for (const isKilled of [false, true]) {
        await using world = new ConfinedWorld();
        const tag = `DAEMON=${world.dir}`;
        world.agent.script([{ sh: `env -i ${tag} '${Bun.which("setsid")}' sleep 600 &` }, COMMIT, { gate: "working" }]);
        const run = world.start([ISSUE]);
        await world.agent.reaches("working");
        await until(() => processesWith(tag).length === 1);
        const guards = processesWith(`GH_TOKEN=${world.github.token}`).filter((pid) => pid !== run.pid);
        if (isKilled) for (const pid of [...guards, run.pid]) process.kill(pid, "SIGKILL");
        else world.agent.open("working");
        await run.done;
        await until(() => processesWith(tag).length + world.agent.processes().length === 0);
        expect(guards).toHaveLength(1);
      }
    },
  );

  long("a git filter of the agent's runs inside, for the driver and for prune", async () => {
    await using world = new ConfinedWorld();
    world.write("user/.netrc", PLANTED);
    const filter = `echo "ran $GH_TOKEN $(cat ~/.netrc)" >> ${world.agent.folder}/filter; cat`;
    const sh = `mkdir -p .git/info; echo '* filter=x' > .git/info/attributes; git config filter.x.clean '${filter}'; echo kept > work.txt`;
    world.agent.script([COMMIT, { sh }], STAYS);
    await world.run(ISSUE);
    const byDriver = world.agent.lines("filter").length;
    world.configure({ sandbox: { enabled: false } });
    await world.run("prune", "--older-than", "0", "--dry-run");
    expect([byDriver > 0, world.agent.lines("filter").length > byDriver]).toEqual([true, true]);
    expect(new Set(world.agent.lines("filter"))).toEqual(new Set(["ran  "]));
  });

  long("one that never ends shows in status, and has a deadline", async () => {
    await using world = new ConfinedWorld({ session: { silence_minutes: 0.1 } });
    const sh =
      "mkdir -p .git/info; echo '* filter=x' > .git/info/attributes; git config filter.x.clean 'sleep 600'; echo kept > work.txt";
    world.agent.script([COMMIT, { sh }]);
    world.start([ISSUE]);
    await world.waitsFor(/git status in the Workspace/);
    expect([(await world.ended()).cause, existsSync(world.workspace())]).toEqual([
      expect.stringContaining("did not finish within"),
      true,
    ]);
  });

  each([
    [
      "the alternates",
      "ln -sf OUT/file .git/objects/info/alternates.tmp; ln -sf OUT/file .git/objects/info/alternates",
    ],
    ["their folder", "rm -r .git/objects/info; ln -s OUT .git/objects/info"],
    ["the merge note", "ln -s OUT/file .git/THIRDSHIFT_MERGE"],
    ["a folder of locks", "ln -s OUT .git/modules; ln -s OUT .git/refs/more"],
    [
      "an LFS file",
      "mkdir -p .git/lfs/objects/aa/bb; ln -s OUT/file .git/lfs/objects/aa/bb/aabb; ln -s OUT .git/lfs/objects/aa/cc",
    ],
  ])("no read, write or removal of the driver's follows a link out through %s", async (_name, links) => {
    await using world = new ConfinedWorld();
    const outside = ["file", "yarn.lock"].map((name) => world.write(`outside/${name}`, PLANTED));
    world.repo.classicStrict = true;
    atFirstPoll(world, (_pull, repo) => repo.push("main", { newer: "x" }));
    world.agent.script([
      COMMIT,
      { sh: `touch draft; ${links.replaceAll("OUT", join(world.dir, "outside"))}` },
      { fail: "login" },
    ]);
    for (const _run of [1, 2]) await world.run("merge", ISSUE);
    expect(readdirSync(join(world.dir, "outside")).sort()).toEqual(["file", "yarn.lock"]);
    expect(outside.map((path) => readFileSync(path, "utf8"))).toEqual([PLANTED, PLANTED]);
    expect(existsSync(join(world.home, "repos/acme/widgets.git/lfs/objects/aa/bb/aabb"))).toBe(false);
  });

  long.skipIf(!Bun.which("ssh-keygen") || !isGitAtLeast("2.34.0"))(
    "a host that signs its commits still does, and the agent never holds the key",
    async () => {
      await using world = new ConfinedWorld({ security: { review: true } });
      const key = join(world.env.HOME, "key");
      Bun.spawnSync(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key]);
      symlinkSync(Bun.which("ssh-keygen"), join(world.bin, "ssh-keygen"));
      const signing = { "commit.gpgsign": "true", "gpg.format": "ssh", "user.signingkey": key };
      for (const entry of Object.entries(signing)) git(world.dir, ["config", "--file", "user/signing", ...entry]);
      git(world.dir, ["config", "--file", "user/.gitconfig", "includeIf.gitdir:~/.path", "signing"]);
      world.repo.classicStrict = true;
      atFirstPoll(world, (_pull, repo) => repo.push("main", { newer: "x" }));
      world.agent.script([...commits(`ls '${key}' > seen; touch broken`, "One\n\nMore."), COMMIT]);
      await world.run("merge", ISSUE);

      const signers = world.write("signers", `night@example.com ${readFileSync(`${key}.pub`, "utf8")}`);
      const log = ["-c", `gpg.ssh.allowedSignersFile=${signers}`, "log", "--author=night", "--format=%G? %s", "main"];
      expect(git(world.repo.gitDir, log).split("\n").sort()).toEqual([
        "G Merge origin/main into issue-7",
        "G One",
        "G Repair CI",
        "G Work",
      ]);
      expect([world.repo.read("main", "seen"), world.agent.launches().length, existsSync(world.workspace())]).toEqual([
        "",
        4,
        false,
      ]);
    },
  );

  test("the user's ignore file and commit hooks apply", async () => {
    await using world = new ConfinedWorld();
    world.write("user/.config/git/ignore", ".idea\n");
    script(world, "user/dotfiles/hook", 'echo "Hooked" > "$1"');
    mkdirSync(join(world.env.HOME, "hooks"));
    symlinkSync("../dotfiles/hook", join(world.env.HOME, "hooks/commit-msg"));
    git(world.dir, ["config", "--file", "user/.gitconfig", "core.hooksPath", "~/hooks"]);
    await inside(world, "touch .idea");
    expect([
      world.repo.has("issue-7", ".idea"),
      git(world.repo.gitDir, ["log", "-1", "--format=%s", "issue-7"]),
    ]).toEqual([false, "Hooked"]);
  });

  test("their pre-push hook runs inside", async () => {
    await using world = new ConfinedWorld();
    world.write("user/.netrc", PLANTED);
    script(world, "user/hooks/pre-push", `echo "ran $(cat ~/.netrc)" >> '${world.agent.folder}/hook'`);
    git(world.dir, ["config", "--file", "user/.gitconfig", "core.hooksPath", "~/hooks"]);
    expect([(await world.run(ISSUE)).code, world.agent.lines("hook")]).toEqual([0, ["ran "]]);
  });

  test("a Sandbox that won't start keeps a Command restorable, with its conversation", async () => {
    await using world = new ConfinedWorld();
    world.agent.script([COMMIT, { gate: "working" }]);
    world.start([ISSUE]);
    await until(() => world.record()?.sessions[0]?.conversation);
    await world.crash();
    const [refusal, real] = [
      "echo 'bwrap: Creating new namespace failed' >&2; exit 1",
      `exec '${Bun.which("bwrap")}' "$@"`,
    ];
    world.program("bwrap", refusal);
    expect(await world.run("restore")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Sandbox can't start"),
    });
    world.program("bwrap", `case "$*" in *stream-json*) ${refusal};; esac; ${real}`);
    await world.run("restore");
    await until(() => world.record().suspended);
    world.program("bwrap", real);
    await until(async () => (await world.run("restore")).stdout.includes(": restored"));
    await world.ended();
    expect([world.agent.launches()[1].resumed, world.commandLog().includes("can't be resumed")]).toEqual([
      world.agent.launches()[0].id,
      false,
    ]);
  });

  test("a Restore tries a Sandbox once for all that share it, and takes up none whose own can't start", async () => {
    await using world = new ConfinedWorld({ host: { max_sessions: 3 } });
    const issues = [7, world.repo.addIssue(8).number, world.repo.addIssue(9).number];
    world.agent.script([COMMIT, { gate: "working" }]);
    for (const issue of issues) {
      if (issue === 9) world.share(dirname(world.write("unmountable/file", "")));
      await world.run(`acme/widgets#${issue}`, "--detach");
      await until(() => world.record(issue).sessions[0]?.conversation);
      await world.crash("SIGKILL", issue);
    }
    const refusal = "echo 'bwrap: Permission denied' >&2; exit 1";
    world.program("bwrap", refusal);
    expect((await world.run("restore")).stderr.match(/Sandbox can't start.*thirdshift stop \d-/g)).toHaveLength(3);

    const count = `echo 1 >> '${world.agent.folder}/trials'`;
    const real = `exec '${Bun.which("bwrap")}' "$@"`;
    world.program("bwrap", `case "$*" in *unmountable*) ${refusal};; *'-c :') ${count};; esac; ${real}`);
    const { stdout } = await world.run("restore", "7", "8", "9", "--json");
    expect(JSON.parse(stdout).commands.map(({ result }) => result)).toEqual(["restored", "restored", "not restored"]);
    expect([world.agent.lines("trials").length, world.record(9).restores]).toEqual([1, []]);
    for (const issue of [7, 8]) expect((await world.ended(issue)).outcome).toBe("ready for review");
  });

  each([
    ["claude", /bypassPermissions|acceptEdits --allowedTools Bash/, /--permission-mode auto/],
    ["codex", /danger-full-access/, /workspace-write/],
    ["opencode", /--auto/, /ERROR --extra/],
    ["gemini", /yolo/, /auto_edit/],
  ])(
    "%s never asks inside, keeps its restrictive flags outside, and takes extra_args in both",
    async (name, free, restricted) => {
      await using world = new ConfinedWorld({ harness: { default: name, [name]: { extra_args: ["--extra"] } } });
      world.repo.addIssue(8);
      await world.run(ISSUE);
      await world.run("acme/widgets#8", "--no-sandbox");
      const [confined, unconfined] = [7, 8].map((issue) => world.agent.launches(issue)[0].args.join(" "));
      expect([confined, unconfined]).toEqual([expect.stringMatching(free), expect.stringMatching(restricted)]);
      expect([confined, unconfined].map((args) => args.includes("--extra"))).toEqual([true, true]);
      expect(world.records().map(({ confined }) => confined)).toEqual([true, false]);
    },
  );

  test("a Command of 0.1.0 is restored as it began", async () => {
    await using world = new ConfinedWorld();
    revive(world, "0.1.0", "died-at-implement");
    world.env.NPM_TOKEN = PLANTED;
    await world.run("restore");
    await world.ended();
    const [{ args, env }] = world.agent.launches();
    expect([args.includes("auto"), env.NPM_TOKEN, env.GH_TOKEN]).toEqual([true, PLANTED, undefined]);
    expect((await world.run("show", "7")).stdout).toMatch(/^Sandbox +not confined$/m);
  });
});

each([
  ["no bwrap", null, /needs (bubblewrap|Linux)/],
  ["a bwrap that is refused", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1", /AppArmor/],
])("with %s there is no Session, and both ways out are named", async (_name, bwrap, cure) => {
  await using world = new ConfinedWorld({ sandbox: { enabled: true } });
  world.program("bwrap", bwrap);
  const { code, stderr } = await world.run(ISSUE);
  expect([code, readdirSync(world.home)]).toEqual([1, ["config.toml"]]);
  for (const part of [cure, /--no-sandbox or sandbox\.enabled = false/]) expect(stderr).toMatch(part);
  expect((await world.run("doctor")).stdout).toMatch(/failed +sandbox/);

  world.agent.script([COMMIT, { sh: "touch draft" }], STAYS);
  expect((await world.run(ISSUE, "--no-sandbox")).code).toBe(0);
  expect((await world.run("prune", "--older-than", "0")).stdout).toMatch(/Kept .*Sandbox/);
});

test("a secret variable needs pass_env, unless it is the Harness's own", async () => {
  await using world = new ConfinedWorld({ harness: { pass_env: ["npm_*"] } });
  const passed = {
    ANTHROPIC_API_KEY: "a",
    NPM_TOKEN: "a",
    TOKENIZERS_PARALLELISM: "a",
    DATABASE_URL: "postgres://db/a",
    MAX_THINKING_TOKENS: "9000",
    MAVEN_OPTS: "-Xmx1g -Dpassword.length=8",
  };
  const withheld = {
    OPENAI_API_KEY: "a",
    PGPASSWORD: "a",
    SMTP_PASS: "a",
    DB_PW: "a",
    API_KEY2: "a",
    JAVA_OPTS: "-Xmx1g -Ddb.password=a",
    STRIPE: `sk_live_${PLANTED}`,
    SENTRY_DSN: "a",
    CACHE: "redis://:pw@host",
    DIRENV_DIFF: "a",
    BW_SESSION: "a",
    BUNDLE_GITHUB__COM: "a:b",
    PIP_INDEX_URL: `https://${PLANTED}@host/simple`,
    HEADER: `Bearer ${PLANTED}`,
  };
  Object.assign(world.env, passed, withheld);
  await world.run(ISSUE);
  const [{ env }] = world.agent.launches();
  expect(Object.keys({ ...passed, ...withheld }).filter((name) => name in env)).toEqual(Object.keys(passed));
});

test.skipIf(process.platform !== "linux")("status says so when the driver is stopped", async () => {
  await using world = new ConfinedWorld();
  world.agent.script([{ gate: "working" }]);
  const run = world.start([ISSUE]);
  await world.agent.reaches("working");
  process.kill(run.pid, "SIGSTOP");
  await until(async () =>
    (await world.run("status")).stdout.includes(`the driver is stopped. To let it go on: kill -CONT ${run.pid}`),
  );
  expect((await world.status()).commands).toMatchObject([
    { state: "live", state_reason: expect.stringContaining("stopped") },
  ]);
});
