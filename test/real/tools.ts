import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { $ } from "bun";

/** The versions that docs/harnesses.md lists as tested. */
const PACKAGES = {
  "@anthropic-ai/claude-code": "2.1.361",
  "@openai/codex": "0.182.0",
  "opencode-ai": "1.19.6",
  "@google/gemini-cli": "0.72.0",
  "@octokit/openapi": "24.0.0",
  ajv: "8.21.0",
  // A package that is published with its tests, and what those need.
  minimist: "1.2.8",
  tape: "5.12.0",
};

/** Outside the project, so that none of this is among its dependencies. Not in /tmp, where codex won't keep a home. */
export const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "thirdshift-test");

/** Installs the packages from npm once, and returns their node_modules. */
export async function installTools(): Promise<string> {
  const folder = join(CACHE, `tools-${Bun.hash.crc32(JSON.stringify(PACKAGES))}`);
  if (!existsSync(join(folder, "installed"))) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, dependencies: PACKAGES }));
    await $`npm install --no-audit --no-fund --loglevel=error`.cwd(folder);
    writeFileSync(join(folder, "installed"), "");
  }
  return join(folder, "node_modules");
}
