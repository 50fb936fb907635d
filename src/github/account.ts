import { SECOND } from "../base/time.ts";
import { type Account, Client } from "./client.ts";
import { onRefusal } from "./transport.ts";

/** Whose token this is. Only a classic token has scopes, and an app's has no login. */
export async function readAccount(account: Account): Promise<{ login?: string; scopes?: string[] }> {
  const client = new Client(account, { signal: AbortSignal.timeout(15 * SECOND) });
  const reply = await client.reply("/user").catch(onRefusal([403, 404], undefined));
  const scopes = reply?.headers["x-oauth-scopes"];
  return { login: reply?.data.login, scopes: scopes?.split(/,\s*/).filter(Boolean) };
}
