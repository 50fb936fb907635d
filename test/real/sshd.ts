import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import { shellQuote } from "../../src/base/text.ts";
import { until } from "../support/until.ts";

/** Lets a world reach these by name, each through an sshd of the test's own. Nothing listens for any other name. */
export async function reachBySsh(world, hosts) {
  const key = join(world.dir, "ssh-key");
  await $`ssh-keygen -q -t ed25519 -N ${""} -f ${key}`;
  const client = [
    ...Object.entries(hosts).flatMap(([name, host]) => [`Host ${name}`, `Port ${startSshd(host, key)}`]),
    "Host *",
    "HostName 127.0.0.1",
    `Port ${freePort()}`,
    `IdentityFile ${key}`,
    "IdentitiesOnly yes",
    "UserKnownHostsFile /dev/null",
    "StrictHostKeyChecking no",
    "LogLevel ERROR",
  ];
  world.program("ssh", `exec '${Bun.which("ssh")}' -F '${world.write("ssh/config", client.join("\n"))}' "$@"`);
  for (const name of Object.keys(hosts))
    await until(async () => (await world.spawn(["ssh", name, "true"]).exited) === 0);
}

/** Its sessions get the host's scratch environment and a talkative login, and find the binary in ~/.local/bin. */
function startSshd(host, key) {
  mkdirSync(join(host.env.HOME, ".local/bin"), { recursive: true });
  symlinkSync(host.binary, join(host.env.HOME, ".local/bin/thirdshift"));
  const variables = Object.entries(host.env).map(([name, value]) => shellQuote(`${name}=${value}`));
  const login = `echo 'Welcome to {the host}'\ncd '${host.env.HOME}'\nexec env -i ${variables.join(" ")} sh -c "$SSH_ORIGINAL_COMMAND"\n`;
  const port = freePort();
  const server = [
    `ListenAddress 127.0.0.1:${port}`,
    `HostKey ${key}`,
    `AuthorizedKeysFile ${key}.pub`,
    "StrictModes no",
    "PidFile none",
    "UsePAM yes",
    `ForceCommand /bin/sh ${host.write("ssh/login", login)}`,
  ];
  if (process.getuid() === 0) mkdirSync("/run/sshd", { recursive: true });
  host.spawn(["/usr/sbin/sshd", "-D", "-f", host.write("ssh/sshd_config", server.join("\n"))]);
  return port;
}

function freePort() {
  using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response() });
  return server.port;
}
