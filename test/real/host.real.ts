// Real sshd, systemd's checker, TLS, a full disk and a power cut. The last two need root on Linux.
import { expect, test } from "bun:test";
import { cpSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { $ } from "bun";
import { launchdUnits } from "../../src/host/units.ts";
import { COMMIT } from "../fakes/harness/agent.ts";
import { isRunning, until } from "../support/until.ts";
import { ConfinedWorld, ISSUE } from "../support/world.ts";
import { reachBySsh } from "./sshd.ts";

const asRoot = test.skipIf(process.platform !== "linux" || process.getuid() !== 0);

test("over real ssh, a detached Run outlives its connection, and status finds it", async () => {
  await using world = new ConfinedWorld();
  await reachBySsh(world, { "build-3": world });
  world.agent.script([COMMIT, { gate: "working" }]);
  expect(await world.spawn(["ssh", "-tt", "build-3", `~/.local/bin/thirdshift ${ISSUE} --detach`]).exited).toBe(0);
  await world.agent.reaches("working");

  const { code, stdout } = await world.start(["status", "--json", "--host", "build-3", "--host", "down"], {
    env: { THIRDSHIFT_HOME: "/nonexistent" },
  }).done;
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    commands: [{ host: "build-3", hostname: hostname(), state: "live" }],
    unreachable: [{ host: "down", reason: expect.stringContaining("Connection refused") }],
  });
  world.agent.open("working");
  expect((await world.ended()).outcome).toBe("ready for review");
});

test.skipIf(!Bun.which("systemd-analyze"))(
  "systemd accepts the units, with awkward characters in every path",
  async () => {
    await using world = new ConfinedWorld();
    const awkward = join(world.dir, `it's 100% "$HOME" \\ é`);
    cpSync(world.binary, join(awkward, "thirdshift"));
    Object.assign(world.env, { THIRDSHIFT_HOME: awkward, XDG_RUNTIME_DIR: world.dir });
    world.binary = join(awkward, "thirdshift");
    world.program("systemctl", "true");
    await world.run("service", "install");

    const units = ["service", "timer"].map((kind) =>
      join(world.env.HOME, `.config/systemd/user/thirdshift-restore.${kind}`),
    );
    const verify = (env) =>
      $`${Bun.which("systemd-analyze")} --user verify ${units}`.env({ ...world.env, ...env }).quiet();
    expect((await verify({})).stderr.toString()).toBe("");
    expect((await verify({ SYSTEMD_LOG_LEVEL: "debug" })).text()).toContain(
      `Environment: THIRDSHIFT_HOME=${awkward}\n`,
    );
  },
);

test.skipIf(!Bun.which("python3"))(
  "the launchd job is a valid property list, whose command reads the secrets",
  async () => {
    await using world = new ConfinedWorld();
    const home = join(world.dir, "<a> & 'b'");
    world.write(join(home, "env"), "GH_TOKEN=made-up\n");
    const [{ text }] = launchdUnits({ command: ["/usr/bin/env"], home, path: "/bin" });
    const job =
      await $`python3 -c ${"import json, plistlib, sys; print(json.dumps(plistlib.loads(sys.stdin.buffer.read())))"} < ${Buffer.from(text)}`.json();
    expect(job).toMatchObject({
      RunAtLoad: true,
      StartInterval: 60,
      AbandonProcessGroup: true,
      EnvironmentVariables: { THIRDSHIFT_HOME: home },
    });
    expect(await world.spawn(job.ProgramArguments).stdout.text()).toContain("GH_TOKEN=made-up");
  },
);

test("a whole Run over TLS, which is refused until the certificate is trusted", async () => {
  await using world = new ConfinedWorld();
  const [key, cert] = [join(world.dir, "key.pem"), join(world.dir, "cert.pem")];
  await $`openssl req -x509 -newkey rsa:2048 -nodes -keyout ${key} -out ${cert} -subj /CN=test -addext subjectAltName=IP:127.0.0.1`.quiet();
  using proxy = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    tls: { key: Bun.file(key), cert: Bun.file(cert) },
    async fetch(request) {
      const reply = await fetch(request.url.replace(proxy.url.origin, world.github.url), request);
      // As GitHub does.
      const headers = { ...reply.headers.toJSON(), "content-encoding": "gzip" };
      return reply.status === 200 ? new Response(Bun.gzipSync(await reply.bytes()), { headers }) : reply;
    },
  });
  world.configure({ github: { api_url: proxy.url.origin } });
  world.repo.overrides.clone_url = `${proxy.url}acme/widgets.git`;
  expect(await world.run(ISSUE)).toMatchObject({ code: 1, stderr: expect.stringMatching(/certificate/i) });
  Object.assign(world.env, { NODE_EXTRA_CA_CERTS: cert, GIT_SSL_CAINFO: cert });
  expect(await world.run("merge", ISSUE)).toMatchObject({ code: 0, warnings: [] });
});

/** Runs a script with a small disk at `folder`, which only it can see. `$0` is the binary. */
function onSmallDisk(world, folder, script) {
  mkdirSync(folder, { recursive: true });
  const mount = `${Bun.which("mount")} -t tmpfs -o size=1m tmpfs '${folder}'`;
  return world.spawn([Bun.which("unshare"), "--mount", "sh", "-c", `${mount} && ${script}`, world.binary]);
}

asRoot("a logs disk that fills midway gives one warning and the same outcome", async () => {
  await using world = new ConfinedWorld();
  const logs = join(world.home, "logs");
  world.agent.script([{ sh: `cat /dev/zero > '${logs}/filler'` }, COMMIT]);
  const run = onSmallDisk(world, logs, `"$0" merge ${ISSUE} --no-sandbox`);
  expect((await run.stderr.text()).match(/warning:.*/g)).toEqual([expect.stringContaining("ENOSPC")]);
  expect([await run.exited, world.repo.merges.length]).toEqual([0, 1]);
});

asRoot("preflight refuses a home with no room", async () => {
  await using world = new ConfinedWorld();
  const run = onSmallDisk(
    world,
    join(world.dir, "small"),
    `cp '${world.home}/config.toml' small && THIRDSHIFT_HOME=small "$0" ${ISSUE}`,
  );
  expect(await run.stderr.text()).toMatch(/has 0 MB free.*thirdshift prune/);
});

asRoot("after a container's power cut the Command is unknown, and is restored", async () => {
  await using world = new ConfinedWorld();
  world.agent.script([{ sh: "touch draft.txt; sleep 600" }]);
  const container = world.spawn([
    Bun.which("unshare"),
    "--pid",
    "--fork",
    "--mount-proc",
    "--kill-child",
    "sh",
    "-c",
    `"$0" ${ISSUE}; true`,
    world.binary,
  ]);
  await until(() => existsSync(join(world.workspace(), "draft.txt")) && world.record().sessions[0].conversation);
  expect((await world.run("restore")).stdout).toContain("already running");
  const init = Number(readFileSync(`/proc/${container.pid}/task/${container.pid}/children`, "utf8"));
  process.kill(init, "SIGKILL");
  await until(() => !isRunning(container.pid));

  expect((await world.status()).commands).toMatchObject([{ state: "unknown" }]);
  expect((await world.run("restore")).code).toBe(0);
  expect((await world.ended()).outcome).toBe("ready for review");
  expect(world.repo.has("issue-7", "draft.txt")).toBe(true);
});
