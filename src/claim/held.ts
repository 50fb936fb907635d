// One Run's Claim. Nobody may take it within a lease of its last renewal, and no clocks are compared for that.

import { Failure, TokenRejected, Transient } from "../base/errors.ts";
import { MINUTE, SECOND } from "../base/time.ts";
import { ensureHomeId } from "../config/home-id.ts";
import { isTending, type Options } from "../driver/options.ts";
import type { Ending, Ledger } from "../ledger/schema.ts";
import { ownIdentity } from "../proc/liveness.ts";
import type { Lock } from "../proc/lock.ts";
import { msSince, thisMoment } from "../proc/uptime.ts";
import { waitForLock } from "../proc/wait-for-lock.ts";
import { type ClaimPlace, noteEnding, pushEnding } from "./end.ts";
import type { Entries, Entry } from "./entries.ts";
import { type Pushed, pushEntries, renewAll, syncWithGitHub, upToDate } from "./push.ts";
import { prepareSwap, type RefUpdate, readClaims } from "./refs.ts";
import { blankClaim, type Claim, type FoundClaim } from "./schema.ts";
import { workOf } from "./work.ts";

/** In parts of a lease. */
const RENEW_AFTER = 1 / 6;
const DOUBT_AFTER = 1 / 2;
const LOOK_EVERY = 1 / 30;
/** For a write that no fence can stop, such as a merge. */
const JUST_NOW = 10 * SECOND;

export const CLAIM_LOST = "another host has taken the issue over";

export class HeldClaim implements Disposable {
  /** `none` where the repository refuses Claims, and before this one is taken. */
  state: "none" | "held" | "lost" = "none";
  onLost: () => void = () => {};
  readonly #entries: Entries;
  readonly #lease: number;
  #keeper: Timer | undefined;

  constructor(
    private readonly place: ClaimPlace,
    private readonly issue: number,
    private readonly options: Pick<
      Options,
      "lease_minutes" | "merge" | "security_review" | "label" | "began_for" | "flags"
    >,
  ) {
    this.#entries = place.entries;
    this.#lease = options.lease_minutes * MINUTE;
  }

  async find(): Promise<FoundClaim | undefined> {
    return (await readClaims(this.place.remote, [this.issue])).get(this.issue);
  }

  isOwn(found: FoundClaim): boolean {
    return this.#entries.isOwn(this.issue, found);
  }

  /** Swaps this Run's Claim in for the one that was found. Of any number that try, one succeeds. */
  async take(found: FoundClaim | undefined, { repository, branch, base }: Ledger): Promise<Pushed> {
    using _lock = await this.#lock();
    const { lease_minutes, merge, security_review, label, flags } = this.options;
    const blank = blankClaim(await ensureHomeId(), lease_minutes);
    const claim: Claim = {
      ...blank,
      // An earlier push of this home's may have landed unseen.
      holder: this.#entries.read(this.issue)?.claim.holder ?? blank.holder,
      label_event: Math.max(found?.claim.label_event ?? 0, label?.event ?? 0),
      asked: { merge, security_review, base: flags.includes("--base") ? base : null },
      work: found?.claim.work?.branch === branch ? found.claim.work : null,
    };
    const entry = {
      issue: this.issue,
      id: found?.id ?? null,
      claim,
      ledger: { repository, branch },
      renewed: null,
      driver: ownIdentity(),
      is_lost: false,
    };
    await this.#entries.write(entry);
    const pushed = await this.#push(entry);
    if (pushed.is === "landed") this.#keep();
    else this.#entries.remove(this.issue);
    return pushed;
  }

  /** For a restored Run. */
  async resume(ledger: Ledger): Promise<Pushed> {
    const entry = await this.#adopt();
    if (entry) {
      this.#keep();
      await this.confirm();
      return { is: this.state === "lost" ? "lost" : "landed" };
    }
    const found = await this.find();
    const isFree = !found || this.isOwn(found) || (found.claim.state === "released" && !found.claim.work);
    const pushed: Pushed = isFree ? await this.take(found, ledger) : { is: "lost" };
    if (pushed.is === "lost") this.#lose();
    return pushed;
  }

  /** True once it has gone so long without a renewal that no agent should be at work. */
  isInDoubt(): boolean {
    return this.state === "held" && this.#age() > this.#lease * DOUBT_AFTER;
  }

  /** Throws while it can't be renewed. Calls `onLost` if it turns out to be lost. */
  async confirm(when?: "just now"): Promise<void> {
    const oldest = when ? Math.min(JUST_NOW, this.#lease * RENEW_AFTER) : this.#lease * DOUBT_AFTER;
    if (this.state !== "held" || this.#age() <= oldest) return;
    using _lock = await this.#lock();
    const entry = this.#entries.read(this.issue);
    const pushed: Pushed = !entry || entry.is_lost ? { is: "lost" } : await this.#push(upToDate(entry));
    if (pushed.is === "lost") this.#lose();
    if (pushed.is !== "refused") return;
    const message = `its Claim can't be renewed (${pushed.complaint})`;
    throw pushed.isDenied ? new TokenRejected(message) : new Transient(message);
  }

  /** Has a new Claim go along with a push, so that GitHub takes both or neither. */
  async fence(
    ledger: Ledger,
    commit: string,
    gitDir: string,
    push: (fence?: RefUpdate) => Promise<boolean>,
  ): Promise<boolean> {
    if (this.state === "none") return push();
    using _lock = await this.#lock();
    const entry = this.#entries.read(this.issue);
    if (!entry || entry.is_lost) throw this.#lose();
    const [claim, renewed] = [{ ...entry.claim, work: workOf(ledger, entry.claim.work, commit) }, thisMoment()];
    const update = await prepareSwap(this.place.remote, gitDir, { issue: this.issue, from: entry.id, to: claim });

    const [result] = await Promise.allSettled([push(update)]);
    if (result.status === "fulfilled" && result.value) {
      await this.#entries.write({ ...entry, claim, id: update.id, renewed });
      return true;
    }
    const now = await syncWithGitHub(this.#entries, entry, await this.find());
    if (now.is_lost) throw this.#lose();
    if (now.id !== entry.id) throw new Transient("its Claim had moved on");
    if (result.status === "rejected") throw result.reason;
    return false;
  }

  /** Gives the last label event that it covers, unless it was lost. */
  async end(ending: Ending): Promise<number | undefined> {
    this[Symbol.dispose]();
    using _lock = await this.#lock();
    const isLeft = await noteEnding(this.#entries, this.issue, ending, isTending(this.options));
    return isLeft ? await pushEnding(this.place, this.issue) : undefined;
  }

  [Symbol.dispose](): void {
    clearInterval(this.#keeper);
  }

  async #adopt(): Promise<Entry | undefined> {
    using _lock = await this.#lock();
    const entry = this.#entries.read(this.issue);
    if (entry) await this.#entries.write({ ...entry, claim: { ...entry.claim, state: "live" }, driver: ownIdentity() });
    return entry;
  }

  #keep(): void {
    this.state = "held";
    const look = async (): Promise<void> => {
      if (this.#age() > this.#lease * RENEW_AFTER) await renewAll(this.place.remote, this.#entries);
      if (this.#entries.read(this.issue)?.is_lost) this.#lose();
    };
    clearInterval(this.#keeper);
    // Trouble that lasts shows as doubt.
    this.#keeper = setInterval(() => look().catch(() => {}), Math.min(this.#lease * LOOK_EVERY, MINUTE)).unref();
  }

  #lose(): Failure {
    this[Symbol.dispose]();
    this.state = "lost";
    this.onLost();
    return new Failure(CLAIM_LOST);
  }

  #age(): number {
    const entry = this.#entries.read(this.issue);
    return (entry?.renewed && !entry.is_lost ? msSince(entry.renewed) : undefined) ?? Infinity;
  }

  async #push(entry: Entry): Promise<Pushed> {
    return (await pushEntries(this.place.remote, this.#entries, [entry])).get(this.issue) ?? { is: "lost" };
  }

  #lock(): Promise<Lock> {
    return waitForLock([this.#entries.lockPath(this.issue)], this.place.remote.context.signal);
  }
}
