// Who can write to a repository. `author_association` doesn't say that.

import * as v from "valibot";
import type { Repo } from "./client.ts";
import { onRefusal, unlessRefused } from "./transport.ts";

/** Past this many authors, listing the writers once is cheaper than asking about each. */
const MOST_LOOKUPS = 50;
const LOOKUPS_AT_ONCE = 10;

const User = v.nullish(v.object({ login: v.string() }));

export async function writersAmong(repo: Repo, logins: string[]): Promise<Set<string>> {
  const writers = new Set<string>();
  const candidates = logins.length > MOST_LOOKUPS ? await collaboratorsAmong(repo, logins) : logins;
  for (let at = 0; at < candidates.length; at += LOOKUPS_AT_ONCE) {
    const lookups = candidates.slice(at, at + LOOKUPS_AT_ONCE).map(async (login) => {
      if (await unlessRefused(canWrite(repo, login))) writers.add(login);
    });
    await Promise.all(lookups);
  }
  return writers;
}

async function collaboratorsAmong({ client, name }: Repo, logins: string[]): Promise<string[]> {
  const path = `/repos/${name}/collaborators?permission=push`;
  const users = await client.list(path, User).catch(onRefusal([403, 404], undefined));
  return users ? [...new Set(logins).intersection(new Set(users.map((user) => user?.login ?? "")))] : logins;
}

export async function canWrite({ client, name }: Repo, login: string): Promise<boolean> {
  const path = `/repos/${name}/collaborators/${encodeURIComponent(login)}/permission`;
  const rights = await client.get(path, v.object({ permission: v.string() })).catch(onRefusal([404], undefined));
  return ["admin", "maintain", "write"].includes(rights?.permission ?? "none");
}
