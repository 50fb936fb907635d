// Ordinary work in the Sandbox needs no setting. Each is left out on a machine that lacks its tool.
import { expect, test } from "bun:test";
import { homedir } from "node:os";
import { join } from "node:path";
import { commits } from "../support/scenes.ts";
import { ConfinedWorld, ISSUE } from "../support/world.ts";

const CHROMIUM = `chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
  --disable-component-update --disable-sync ${process.getuid() === 0 ? "--no-sandbox" : ""}`.replace("\n", "");

/** Each prints "42". */
const WORK = {
  npm: `npm init -y && npm install --no-audit is-number@7 && rm -r node_modules && npm ci --offline --no-audit &&
    node -p 'require("is-number")(1) && 42'`,
  cargo: `cargo init --name answer && echo 'fn main() { println!("{}", 6 * 7) }' > src/main.rs && cargo run --offline`,
  python3: "python3 -m venv .venv && .venv/bin/pip --version && .venv/bin/python -c 'print(6 * 7)'",
  go: `go mod init answer && echo 'package main; func main() { println(6 * 7) }' > main.go && go run .`,
  chromium: `printf '%s' '<p><script>document.write(\`\\n\${6 * 7}\\n\`)</script>' > page.html && ${CHROMIUM} --dump-dom "file://$PWD/page.html"`,
};

for (const [tool, work] of Object.entries(WORK)) {
  test.skipIf(!Bun.which(tool))(`${tool} works`, async () => {
    await using world = new ConfinedWorld();
    const { PATH, NODE_EXTRA_CA_CERTS, RUSTUP_HOME = join(homedir(), ".rustup") } = process.env;
    Object.assign(world.env, { PATH: `${world.bin}:${PATH}`, NODE_EXTRA_CA_CERTS, RUSTUP_HOME });
    world.agent.script(commits(`mkdir it && (cd it && ${work}) > "$AGENT_DIR/printed" 2>&1; rm -r it; touch done`));
    await world.run(ISSUE);
    expect(world.agent.lines("printed")).toContain("42");
  });
}
