import type { ClaimPlace } from "../claim/end.ts";
import { Entries } from "../claim/entries.ts";
import type { Settings } from "../config/settings.ts";
import type { Driver } from "../driver/driver.ts";
import { childEnvironment, withoutToken } from "../driver/environment.ts";
import { Remote } from "../git/remote.ts";
import type { Server } from "../github/account.ts";
import { type Account, signIn } from "../github/account.ts";
import { type Repository, readRepository } from "../github/repository.ts";
import type { Connection } from "../run/run.ts";

/** Gets a token, and with it the repository under the name that it has now. */
export async function connect(driver: Driver, settings: Settings, server: Server, name: string): Promise<Connection> {
  const account = await driver.connect({ settings, server, repository: name });
  const repository = await driver.retryTransient(() => readRepository(account.client, name));
  return { driver, settings, account, repository };
}

/** The same for a command that drives no Run. */
export async function reach(
  settings: Settings,
  server: Server,
  name: string,
  signal: AbortSignal,
  account?: Account,
): Promise<Reach> {
  const { client, credential } = account ?? signIn({ settings, server, repository: name }, { signal });
  const repository = await readRepository(client, name);
  const context = {
    env: withoutToken(childEnvironment(crypto.randomUUID()), (await credential.token()).value),
    signal,
  };
  const remote = new Remote(context, repository.clone_url, credential);
  const { full_name } = repository;
  return {
    repo: { client, name: full_name },
    repository,
    remote,
    entries: new Entries(full_name),
    label: settings.pickup.label,
  };
}

export type Reach = ClaimPlace & { repository: Repository };
