// Who can write to a repository. `author_association` doesn't say that.

import * as v from "valibot";
import { inBatches } from "../base/batches.ts";
import type { Repo } from "./client.ts";
import { onRefusal, unlessRefused } from "./transport.ts";

/** Past this many authors, listing the writers once is cheaper than asking about each. */
const MOST_LOOKUPS = 50;
const LOOKUPS_AT_ONCE = 10;

const User = v.nullish(v.object({ login: v.string() }));

/** By login. One that GitHub won't tell of is left out. */
export async function whoCanWrite(repo: Repo, logins: string[]): Promise<Map<string, boolean>> {
  const candidates = new Set(logins.length > MOST_LOOKUPS ? await collaboratorsAmong(repo, logins) : logins);
  const answers = await inBatches([...candidates], LOOKUPS_AT_ONCE, async (login) => {
    const can = await unlessRefused(canWrite(repo, login));
    return can === undefined ? [] : [[login, can] as const];
  });
  return new Map([
    ...logins.filter((one) => !candidates.has(one)).map((one) => [one, false] as const),
    ...answers.flat(),
  ]);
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
