import type { Settings } from "../config/settings.ts";
import type { Driver } from "../driver/driver.ts";
import type { Server } from "../github/account.ts";
import { readRepository } from "../github/repository.ts";
import type { Connection } from "../run/run.ts";

/** Gets a token, and with it the repository under the name that it has now. */
export async function connect(driver: Driver, settings: Settings, server: Server, name: string): Promise<Connection> {
  const account = await driver.connect({ settings, server, repository: name });
  const repository = await driver.outlast(() => readRepository(account.client, name));
  return { driver, settings, account, repository };
}
