// Pickup's way to GitHub. Answers and an App's token outlast the process, so that an idle pass costs no quota.

import * as v from "valibot";
import { keepIfPossible, readJsonIfValid, removeOlderThan } from "../../base/files.ts";
import { DAY, MINUTE } from "../../base/time.ts";
import { type Reach, reach } from "../../command/connect.ts";
import { pickupPath } from "../../config/paths.ts";
import type { Settings } from "../../config/settings.ts";
import { type Account, serverOf, signIn } from "../../github/account.ts";
import type { TokenSource } from "../../github/token.ts";
import { type Answers, KeptAnswer } from "../../github/transport.ts";

/** An answer is asked for afresh after this long, so that those which are no longer needed go. */
const ANSWER_LASTS = DAY;
const LEAST_TOKEN_LIFE = 20 * MINUTE;

const KeptToken = v.object({
  app: v.string(),
  value: v.string(),
  obtainedAt: v.number(),
  lifetimeMs: v.number(),
  permissions: v.optional(v.record(v.string(), v.string())),
});

/** One for as long as the settings stay the same. */
export class Accounts {
  readonly #accounts = new Map<string, Account>();

  constructor(
    readonly settings: Settings,
    private readonly isReadOnly: boolean,
  ) {}

  reach(repository: string, signal: AbortSignal): Promise<Reach> {
    const { settings, isReadOnly } = this;
    const server = serverOf(settings);
    const keep = isReadOnly ? undefined : keptOnDisk(`${server.api_url} ${settings.github.app_id}`, repository);
    // Only an App has a token for each repository.
    const account = this.#accounts.getOrInsertComputed(settings.github.app_id ? repository : "", () =>
      signIn({ settings, server, repository, keep }, { signal: new AbortController().signal }),
    );
    const client = account.client.another(signal, answersOnDisk(isReadOnly));
    return reach(settings, server, repository, signal, { ...account, client });
  }
}

export function removeOldAnswers(): void {
  removeOlderThan(pickupPath("answers"), ANSWER_LASTS);
}

function answersOnDisk(isReadOnly: boolean): Answers {
  const pathOf = (url: string): string => pickupPath("answers", Bun.SHA256.hash(url, "hex"));
  return {
    get: (url) => readJsonIfValid(pathOf(url), KeptAnswer),
    set(url, answer) {
      if (!isReadOnly) keepIfPossible(pathOf(url), JSON.stringify(answer));
    },
    clear() {},
  };
}

/** ETags belong to one token. The kept one is only given at first: to be asked again means that it was rejected, or is old. */
function keptOnDisk(app: string, repository: string): (mint: TokenSource) => TokenSource {
  const path = pickupPath("tokens", repository.toLowerCase());
  let isFirst = true;
  return (mint) => async () => {
    const kept = isFirst ? readJsonIfValid(path, KeptToken) : undefined;
    isFirst = false;
    if (kept?.app === app && kept.obtainedAt + kept.lifetimeMs - Date.now() > LEAST_TOKEN_LIFE) return kept;
    const token = await mint();
    keepIfPossible(path, JSON.stringify({ ...token, app, obtainedAt: Date.now() }));
    return token;
  };
}
