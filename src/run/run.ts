import { Failure } from "../base/errors.ts";
import { timestamp } from "../base/time.ts";
import { CLAIM_LOST, type HeldClaim } from "../claim/held.ts";
import type { Settings } from "../config/settings.ts";
import type { Driver } from "../driver/driver.ts";
import type { CommandLog } from "../driver/log.ts";
import type { Options } from "../driver/options.ts";
import { isPickups } from "../driver/options.ts";
import { Cache } from "../git/cache.ts";
import { Remote } from "../git/remote.ts";
import type { GitIdentity } from "../git/user-settings.ts";
import type { Workspace } from "../git/workspace.ts";
import type { Account } from "../github/account.ts";
import type { Repo } from "../github/client.ts";
import type { Repository } from "../github/repository.ts";
import { Mailbox } from "../ledger/mailbox.ts";
import type { Ending, Ledger } from "../ledger/schema.ts";
import type { Delivery } from "../pull/delivery.ts";
import type { Turn } from "../pull/turn.ts";
import { type CommandAddress, commandLogPath } from "../record/layout.ts";
import { Recorder } from "../record/recorder.ts";
import { type CommandRecord, currentStage, type StageName } from "../record/schema.ts";
import { markStopped } from "../record/stopped.ts";
import { Budget } from "../session/budget.ts";
import { Slot } from "../session/slots.ts";
import { noteThatItWorks } from "./pause.ts";
import type { DriverState, RunRecord, Step } from "./state.ts";
import { StatusComment } from "./status-comment.ts";
import { statusText } from "./status-text.ts";
import { purposeOf } from "./transitions.ts";

/** What starting and restoring both arrive at. */
export interface Connection {
  driver: Driver;
  settings: Settings;
  account: Account;
  repository: Repository;
}

/** A Run's parts, and its progress. What the Run must keep goes in its step; what the issue must, in the Ledger. */
export class Run implements Delivery {
  readonly driver: Driver;
  readonly log: CommandLog;
  /** This host's settings as they are now. The Run's own are in `options`. */
  readonly settings: Settings;
  readonly recorder: Recorder<RunRecord>;
  readonly state: DriverState;
  readonly options: Options;
  readonly repository: Repository;
  readonly repo: Repo;
  readonly issueNumber: number;
  readonly cache: Cache;
  readonly identity: GitIdentity;
  readonly mailbox: Mailbox;
  readonly statusComment: StatusComment | undefined;
  readonly slot: Slot;
  readonly budget: Budget;
  /** Its turn at updating and merging, which it keeps through a Repair. */
  readonly turn: Turn = {};
  restored = false;
  /** True once an agent has finished a tool call under this driver. */
  hasWorked = false;

  constructor(
    readonly connection: Connection,
    readonly address: CommandAddress,
    readonly record: RunRecord,
    /** These two are only settled once it has left the queue. */
    public ledger: Ledger,
    public workspace: Workspace,
    readonly claim: HeldClaim,
  ) {
    const { driver, settings, account, repository } = connection;
    this.driver = driver;
    this.log = driver.log;
    this.settings = settings;
    this.state = record.driver;
    this.options = record.driver.options;
    this.identity = record.driver.identity;
    this.repository = repository;
    this.repo = { client: account.client, name: repository.full_name };
    this.issueNumber = record.issue.number;
    this.mailbox = new Mailbox(record.repository, record.issue.number);
    this.cache = new Cache(driver, record.repository, new Remote(driver, repository.clone_url, account.credential));
    this.recorder = new Recorder(address, record, (message) => this.log.warn(message));

    // Stopped this early, it leaves no record, or leaves an old one as it is.
    driver.signal.throwIfAborted();
    const warn = (message: string): void => this.log.warnOnce(message);
    this.statusComment = this.options.comments ? new StatusComment(this.repo, this.issueNumber, warn) : undefined;
    this.slot = new Slot(settings, driver, { id: address.id, startedAt: record.started_at });
    this.budget = new Budget(
      this.options.budget,
      { id: address.id, sessions: record.sessions },
      ({ reason, isOfDay }) =>
        this.stop({
          outcome: "interrupted",
          cause: reason,
          needs_person: true,
          is_host_trouble: isOfDay && isPickups(this.options),
        }),
    );
    claim.onLost = () => {
      this.statusComment?.[Symbol.dispose]();
      this.end({ outcome: "interrupted", cause: CLAIM_LOST });
    };
    for (const resource of [this.statusComment, this.slot, claim]) driver.keep(resource);
    this.recorder.claim();
    this.state.mark = driver.mark;
    this.log.keepIn((line) => this.recorder.append(commandLogPath(address), line));
    // Recorded at once, so that a Run that a person stopped stays stopped, whatever happens next.
    driver.onInterrupt = () => {
      this.end({ outcome: "interrupted", cause: `stopped by a person at ${this.stage}` });
      this.save().then((saved) => {
        if (!saved) markStopped(address);
      });
    };
    driver.onWaiting = (waiting) => {
      record.waiting = waiting;
      if (waiting) this.save();
      else this.recorder.saveSoon();
    };
  }

  get stage(): StageName {
    return currentStage(this.record)?.name ?? "implement";
  }

  get ending(): Ending | undefined {
    return this.state.step.at === "end" ? this.state.step.ending : undefined;
  }

  /** Moves on, unless the Run has been ended meanwhile. Without a stage, `status` goes on showing the last one. */
  async goTo(step: Step, stage: StageName | undefined): Promise<void> {
    if (this.ending) return;
    this.state.step = step;
    await (stage ? this.show(stage, "anew") : this.save());
  }

  /** Cuts short whatever the Run is doing. The first ending stands. */
  end(ending: Ending): void {
    if (this.ending) return;
    this.state.step = { at: "end", ending };
    this.driver.cutShort(ending.cause ?? ending.outcome);
  }

  /** The same from within a step, which goes no further. */
  stop(ending: Ending): never {
    this.end(ending);
    throw new Failure(ending.cause ?? ending.outcome);
  }

  /** False where another home has the Claim. Nothing on GitHub is then this Run's to touch. */
  get hasIssue(): boolean {
    return this.claim.state !== "lost" && !this.state.lacks_claim;
  }

  /** Tells `status` where the Run is. With `anew`, that is a new stage even if it has the same name. */
  async show(stage: StageName, anew?: "anew"): Promise<void> {
    if (!anew && currentStage(this.record)?.name === stage) return;
    const { step } = this.state;
    const purpose = stage === "Repair" && step.at === "Repair" ? { purpose: purposeOf(step.need) } : {};
    this.record.stages.push({ name: stage, began_at: timestamp(), session_log: null, ...purpose });
    this.record.activity = null;
    this.state.restores_without_progress = 0;
    this.log.announce("start", `Stage: ${stage}`);
    await this.save();
    if (stage !== "cleanup" && this.hasIssue) this.statusComment?.show(this.statusText());
  }

  statusText(record: CommandRecord = this.record): string {
    return statusText(record, this.repository.private === true, this.ledger.question?.posted === false);
  }

  /** Saved at once, because a crash in the next second must not count as one without progress. */
  madeProgress(): void {
    if (!this.hasWorked && isPickups(this.options)) noteThatItWorks(this.record);
    this.hasWorked = true;
    if (this.state.restores_without_progress + this.state.logged_out === 0) return;
    Object.assign(this.state, { restores_without_progress: 0, logged_out: 0 });
    this.save();
  }

  /** Looks through a failure's text for paths that the Sandbox hides, for the ending to name. */
  noteFailure(text: string): void {
    const found = this.workspace.git.context.launcher.withheldIn(text.slice(-20_000));
    const byPath = new Map([...this.state.withheld, ...found].map((one) => [one.path, one]));
    this.state.withheld = [...byPath.values()].slice(-3);
  }

  /** True if the record was written. */
  save(): Promise<boolean> {
    this.record.base_branch = this.ledger.base;
    this.record.pull_request = this.ledger.pull?.url ?? null;
    return this.recorder.save();
  }
}
