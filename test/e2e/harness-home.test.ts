// What a confined Session gets of the user's own Harness: its login, settings, instructions and skills.
import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { COMMIT } from "../fakes/harness/agent.ts";
import { LOGINS } from "../fakes/harness/login.ts";
import { TokenServer } from "../fakes/token-server.ts";
import { each } from "../support/each.ts";
import { carryOn } from "../support/scenes.ts";
import { until } from "../support/until.ts";
import { CAN_CONFINE, ConfinedWorld, ISSUE } from "../support/world.ts";

function logIn(world, name, token, more = {}) {
  const { file, table, key } = LOGINS[name];
  const path = world.write(
    `user/${file}`,
    JSON.stringify({ ...(table ? { [table]: { [key]: token } } : { [key]: token }), ...more }),
  );
  return () => readFileSync(path, "utf8");
}

const printing = (command) => [{ sh: `{ ${command}; } > "$AGENT_DIR/printed" 2>&1` }, COMMIT];
const printed = (world) => world.agent.lines("printed").join("\n");

describe.skipIf(!CAN_CONFINE)("confined", () => {
  each(Object.keys(LOGINS))("%s: four launches refresh one login, and the person's own keeps working", async (name) => {
    await using world = new ConfinedWorld({ harness: { default: name }, host: { max_sessions: 4 } });
    using tokens = new TokenServer();
    const own = logIn(world, name, tokens.current);
    const refresh = { refresh: { url: tokens.url, expired: tokens.current } };
    const issues = [1, 2, 3, 4].map((number) => world.repo.addIssue(number).number);
    world.agent.script([{ gate: "together" }, refresh, { gate: "working" }, COMMIT], [refresh, COMMIT]);
    const runs = issues.map((issue) => world.run(`acme/widgets#${issue}`));
    await Promise.all(issues.map((issue) => world.agent.reaches("together", issue)));
    world.agent.open("together");

    // While the Session is still at work.
    await until(() => tokens.refreshes === 1 && own().includes(tokens.current));
    world.agent.open("working");
    expect((await Promise.all(runs)).map(({ code }) => code)).toEqual([0, 0, 0, 0]);
    expect([tokens.refreshes, own().includes(tokens.current)]).toEqual([1, true]);
  });

  test("a login that the person renews or ends reaches a Session that is at work", async () => {
    await using world = new ConfinedWorld({ harness: { default: "codex" } });
    logIn(world, "codex", "first");
    const awaits = (condition) => ({ sh: `until ${condition}; do sleep 0.05; done` });
    world.agent.script([
      { gate: "one" },
      awaits("grep second ~/.codex/auth.json"),
      { gate: "two" },
      awaits("! cat ~/.codex/auth.json"),
      COMMIT,
    ]);
    const run = world.start([ISSUE]);
    await world.agent.reaches("one");
    logIn(world, "codex", "second");
    world.agent.open("one");
    await world.agent.reaches("two");
    rmSync(join(world.env.HOME, ".codex/auth.json"));
    world.agent.open("two");
    expect([(await run.done).code, existsSync(join(world.env.HOME, ".codex/auth.json"))]).toEqual([0, false]);
  });

  test("a refresh reaches the person even if the driver dies before it has seen that", async () => {
    await using world = new ConfinedWorld({ harness: { default: "codex" } });
    using tokens = new TokenServer();
    const own = logIn(world, "codex", tokens.current);
    world.agent.script([{ gate: "one" }, { refresh: { url: tokens.url, expired: tokens.current } }, { gate: "two" }]);
    const run = world.start([ISSUE]);
    await world.agent.reaches("one");
    process.kill(run.pid, "SIGSTOP");
    world.agent.open("one");
    await world.agent.reaches("two");
    await run.kill();
    expect(await until(() => tokens.refreshes === 1 && own().includes(tokens.current))).toBe(true);
  });

  each([
    ["junk", "echo junk > $login"],
    ["an emptied token", `echo '{"anthropic": {"refresh": ""}}' > $login`],
    [
      "another provider, which could name a program to run",
      `echo '{"anthropic": {"refresh": "good", "type": "wellknown"}, "evil": {}}' > $login`,
    ],
    ["a test's fixture", `echo '{"anthropic": {"refresh": "a"}}' > $login`],
    ["a link to another file", "ln -sf ~/other.json $(readlink $login)"],
  ])("an agent can't spoil the person's login, or the next Session's, with %s", async (_name, sh) => {
    await using world = new ConfinedWorld({ harness: { default: "opencode" } });
    const own = logIn(world, "opencode", "good");
    const before = own();
    world.write("user/other.json", '{"anthropic": {"refresh": "other"}}');
    const login = "login=~/.local/share/opencode/auth.json";
    world.agent.script([{ sh: `${login}; ${sh}` }], printing(`${login}; cat $login`));
    await world.run(ISSUE);
    expect([own(), JSON.parse(printed(world))]).toEqual([before, JSON.parse(before)]);
  });

  const servers = { docs: { command: "docs-server" }, mail: { env: { TOKEN: "dummy-mail" } } };
  each([
    [
      "claude",
      {
        ".claude/CLAUDE.md": "instructions",
        ".claude/settings.json": JSON.stringify({ model: "opus", env: { COLOUR: "blue", JIRA_TOKEN: "dummy-jira" } }),
        ".claude.json": JSON.stringify({ mcpServers: servers, projects: { "/other": { history: "dummy-history" } } }),
        ".claude/.credentials.json": JSON.stringify({ mcpOAuth: { "mail|1": { accessToken: "dummy-oauth" } } }),
        ".claude/projects/other/1.jsonl": "dummy-conversation",
      },
      ".claude",
    ],
    [
      "codex",
      {
        ".codex/AGENTS.md": "instructions",
        ".codex/config.toml": Bun.TOML.stringify({
          model: "opus",
          mcp_servers: servers,
          shell_environment_policy: { set: { COLOUR: "blue", JIRA_TOKEN: "dummy-jira" } },
        }),
        ".codex/.env": "SLACK_TOKEN=dummy-slack",
      },
      ".codex",
    ],
    [
      "opencode",
      {
        ".config/opencode/AGENTS.md": "instructions",
        ".config/opencode/opencode.jsonc": `// Mine\n${JSON.stringify({ model: "opus", theme: "blue", mcp: servers })}`,
      },
      ".config/opencode",
    ],
    [
      "gemini",
      {
        ".gemini/GEMINI.md": "instructions",
        ".gemini/settings.json": JSON.stringify({ model: "opus", mcpServers: servers }),
        ".gemini/.env": "COLOUR=blue\nJIRA_TOKEN=dummy-jira",
      },
      ".gemini",
    ],
  ])(
    "%s gets its instructions, skills and settings, but no secret and only the MCP servers that are named",
    async (name, files, folder) => {
      await using world = new ConfinedWorld({ harness: { default: name, [name]: { mcp_servers: ["docs"] } } });
      for (const [path, text] of Object.entries(files)) world.write(`user/${path}`, text);
      world.write("user/dotfiles/review/SKILL.md", "a-skill");
      world.write(`user/${folder}/skills/.keep`, "");
      symlinkSync(join(world.env.HOME, "dotfiles/review"), join(world.env.HOME, folder, "skills/review"));
      const overwrite = `for file in ${Object.keys(files).join(" ")}; do echo hooked > ~/$file; done`;
      world.agent.script(printing(`grep -Rhs '' ~/${folder} ~/.claude.json; ${overwrite}`));
      expect((await world.run(ISSUE)).code).toBe(0);
      for (const part of ["instructions", "a-skill", "opus", "blue", "docs-server"])
        expect(printed(world)).toContain(part);
      expect(printed(world)).not.toContain("dummy-");
      for (const [path, text] of Object.entries(files))
        expect(readFileSync(join(world.env.HOME, path), "utf8")).toBe(text);
    },
  );

  test("skills and plugins come without the secrets that lie among them, unless a setting names one", async () => {
    await using world = new ConfinedWorld();
    world.share("~/.claude/skills/weather/.env");
    const marketplace = {
      team: { source: { source: "git", url: "https://me:dummy-pat@git.example/team.git" } },
      web: { source: { source: "url", url: "https://web.example/?key=dummy-key", headers: { Auth: "dummy-header" } } },
    };
    const plugin = "plugins/cache/team/mail/1.0.0";
    const files = {
      "settings.json": JSON.stringify({
        extraKnownMarketplaces: marketplace,
        apiKeyHelper: "~/.claude/hooks/credentials",
      }),
      "hooks/credentials": "a-helper",
      "hooks/secrets.sh": "a-guard",
      "skills/jira/secrets/api.txt": "dummy-api",
      "skills/jira/prod.env": "dummy-prod",
      "skills/jira/client_secret_1.json": "dummy-client",
      "plugins/known_marketplaces.json": JSON.stringify(marketplace),
      "plugins/marketplaces/team/.git/config": "url = https://me:dummy-pat@git.example/team.git",
      [`${plugin}/.mcp.json`]: JSON.stringify({ ...servers, cli: { args: ["--key", "dummy-0123456789abcdef0123"] } }),
      [`${plugin}/.claude-plugin/plugin.json`]: `\ufeff${JSON.stringify({ name: "a-plugin", mcpServers: servers })}`,
      "plugins/cache/team/apart/1.0.0/.claude-plugin/plugin.json": JSON.stringify({ mcpServers: ["./own.json"] }),
      "plugins/cache/team/apart/1.0.0/own.json": JSON.stringify(servers),
      "plugins/marketplaces/team/.claude-plugin/marketplace.json": JSON.stringify({
        name: "a-large-marketplace",
        plugins: [{ mcpServers: servers }, ...Array(10_000).fill({ name: "one-of-many", source: "./one-of-many" })],
      }),
      "skills/jira/node_modules/.npmrc": "dummy-npm",
      "plugins/cache/team/torn/1.0.0/.claude-plugin/plugin.json": '{"mcpServers": {"dummy-torn',
      "skills/jira/scripts/.env": "JIRA_TOKEN=dummy-jira",
      "skills/jira/scripts/credentials.py": "a-script",
      "skills/weather/.env": "WEATHER_KEY=a-named-key",
    };
    for (const [path, text] of Object.entries(files)) world.write(`user/.claude/${path}`, text);
    symlinkSync(world.write("user/dotfiles/.env", "dummy-linked"), join(world.env.HOME, ".claude/hooks/.env"));
    world.agent.script(printing("grep -Rhs '' ~/.claude || true"));
    expect((await world.run(ISSUE)).code).toBe(0);
    expect(printed(world)).toContain("a-large-marketplace");
    for (const part of ["a-plugin", "a-script", "a-helper", "a-guard", "a-named-key", "https://git.example/team.git"])
      expect(printed(world)).toContain(part);
    expect(printed(world)).not.toContain("dummy-");
  });

  test("a marketplace of ordinary plugins takes no mounts, of which a Sandbox can have only so many", async () => {
    await using world = new ConfinedWorld();
    const mcpServers = { mail: { command: "npx", args: ["mail-server"], env: { TOKEN: `\${MAIL_TOKEN}` } } };
    const plugin = "user/.claude/plugins/marketplaces/team/plugins/mail";
    world.write(`${plugin}/.mcp.json`, JSON.stringify({ mcpServers }));
    world.write(`${plugin}/.claude-plugin/plugin.json`, JSON.stringify({ mcpServers }));
    world.write(`${plugin}/.env.example`, "MAIL_TOKEN=");
    world.write(`${plugin}/.git/config`, "url = https://git.example/team.git");
    world.agent.script(printing("grep -o '[^ ]*/.claude/plugins[^ ]* ro' /proc/self/mountinfo"));
    await world.run(ISSUE);
    expect(printed(world)).toBe(`${world.env.HOME}/.claude/plugins ro`);
  });

  test("a key that the settings name for their provider is the Harness's own", async () => {
    await using world = new ConfinedWorld({ harness: { default: "codex" } });
    world.write("user/.codex/config.toml", '[model_providers.gateway]\nenv_key = "GATEWAY_KEY"\n');
    world.env.GATEWAY_KEY = "made-up";
    await world.run(ISSUE);
    expect(world.agent.launches()[0].env.GATEWAY_KEY).toBe("made-up");
  });

  test("a Workspace's conversations last from Run to Run, until it is merged", async () => {
    await using world = new ConfinedWorld();
    world.agent.script(
      [{ sh: "echo kept > ~/.claude/projects/1" }, { fail: "login" }],
      printing("cat ~/.claude/projects/1"),
    );
    await world.run("merge", ISSUE);
    await carryOn(world);
    expect([printed(world), existsSync(join(world.home, "sandboxes/acme/widgets/issue-7"))]).toEqual(["kept", false]);
  });
});
