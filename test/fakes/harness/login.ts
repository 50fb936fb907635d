// How each CLI keeps a subscription's login, and refreshes it once it has expired.
import { mkdirSync, readFileSync, realpathSync, renameSync, rmdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

const byRename = (path, text) => {
  writeFileSync(`${path}.new`, text);
  renameSync(`${path}.new`, path);
};

export const LOGINS = {
  claude: { file: ".claude/.credentials.json", table: "claudeAiOauth", key: "refreshToken", write: byRename },
  codex: {
    file: ".codex/auth.json",
    table: "tokens",
    key: "refresh_token",
    write: (path, text) => byRename(realpathSync(path), text),
  },
  opencode: { file: ".local/share/opencode/auth.json", table: "anthropic", key: "refresh", write: writeFileSync },
  gemini: { file: ".gemini/oauth_creds.json", table: null, key: "refresh_token", write: byRename },
};

/** False if the token is refused. Only claude takes a lock; the others race. */
export async function refreshIfExpired(name, { url, expired }) {
  const { file, table, key, write } = LOGINS[name];
  const moved = name === "claude" && process.env.CLAUDE_SECURESTORAGE_CONFIG_DIR;
  const path = moved ? `${moved}/.credentials.json` : `${process.env.HOME}/${file}`;
  using _lock = name === "claude" ? await lock(`${dirname(path)}/.oauth_refresh.lock`) : undefined;
  const login = JSON.parse(readFileSync(path, "utf8"));
  const tokens = table ? login[table] : login;
  if (tokens[key] !== expired) return true;
  const reply = await fetch(url, { method: "POST", body: JSON.stringify({ refresh_token: tokens[key] }) });
  if (!reply.ok) return false;
  tokens[key] = (await reply.json()).refresh_token;
  write(path, JSON.stringify(login));
  return true;
}

async function lock(path) {
  for (;;) {
    try {
      mkdirSync(path);
      return { [Symbol.dispose]: () => rmdirSync(path) };
    } catch {
      await Bun.sleep(10);
    }
  }
}
