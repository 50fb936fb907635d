import { Failure } from "../base/errors.ts";
import { timestamp } from "../base/time.ts";
import { workspacePath } from "../config/paths.ts";
import type { Settings } from "../config/settings.ts";
import type { Driver } from "../driver/driver.ts";
import type { CommandLog } from "../driver/log.ts";
import type { Options } from "../driver/options.ts";
import { Cache } from "../git/cache.ts";
import { Ledger } from "../git/ledger.ts";
import { Remote } from "../git/remote.ts";
import { Workspace } from "../git/workspace.ts";
import type { Client, Repo } from "../github/client.ts";
import type { Repository } from "../github/repository.ts";
import type { Lock } from "../proc/lock.ts";
import { type CommandAddress, commandLogPath } from "../record/layout.ts";
import { Recorder } from "../record/recorder.ts";
import { currentStage, type StageName } from "../record/schema.ts";
import type { DriverState, RunRecord } from "./state.ts";

/** What starting and restoring both arrive at. */
export interface Footing {
  driver: Driver;
  settings: Settings;
  client: Client;
  repository: Repository;
}

/**
 * Everything that a stage works with. What must survive a crash goes in `record` or `state`; the rest can be rebuilt.
 */
export class Run {
  readonly driver: Driver;
  readonly log: CommandLog;
  /** This host's settings as they are now. The Run's own are in `options`. */
  readonly settings: Settings;
  readonly recorder: Recorder<RunRecord>;
  readonly state: DriverState;
  readonly options: Options;
  readonly repository: Repository;
  readonly repo: Repo;
  readonly cache: Cache;
  readonly workspace: Workspace;
  readonly ledger: Ledger;
  restored = false;
  /** Held from updating the branch until it is merged; see the Self-merge stage. */
  mergeTurn: Lock | undefined;

  constructor(
    { driver, settings, client, repository }: Footing,
    readonly address: CommandAddress,
    readonly record: RunRecord,
  ) {
    this.driver = driver;
    this.log = driver.log;
    this.settings = settings;
    this.state = record.driver;
    this.options = record.driver.options;
    this.repository = repository;
    this.repo = { client, name: repository.full_name };
    this.cache = new Cache(driver, record.repository, new Remote(driver, repository.clone_url, driver.token));
    this.workspace = new Workspace(driver, workspacePath(record.repository, this.state.branch), this.state.branch);
    this.ledger = new Ledger(record.repository, this.state.branch);
    this.recorder = new Recorder(address, record, (message) => this.log.warn(message));

    // Stopped this early, it leaves no record, or leaves an old one as it is.
    driver.signal.throwIfAborted();
    this.recorder.claim();
    this.state.mark = driver.mark;
    this.log.keepIn((line) => this.recorder.append(commandLogPath(address), line));
    // Recorded at once, so that a Run that a person stopped stays stopped, whatever happens next.
    driver.onInterrupt = () => {
      this.state.ending ??= { outcome: "interrupted", cause: `stopped by a person at ${this.stage}` };
      this.save();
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

  async enter(stage: StageName): Promise<void> {
    this.record.stages.push({ name: stage, began_at: timestamp(), session_log: null });
    this.record.activity = null;
    this.madeProgress();
    if (stage === "Repair") this.yieldMergeTurn();
    this.log.info(`Stage: ${stage}`);
    await this.save();
  }

  /** The tip of the Base branch as it is on GitHub now. */
  async fetchBase(branch: string = this.record.base_branch): Promise<string> {
    const tip = await this.cache.fetch(branch);
    if (!tip) throw new Failure(`the Base branch ${branch} is no longer on GitHub`);
    return tip;
  }

  hasCommits(): Promise<boolean> {
    return this.workspace.isAheadOf(this.record.base_branch);
  }

  hasEntered(stage: StageName): boolean {
    return this.record.stages.some(({ name }) => name === stage);
  }

  madeProgress(): void {
    this.state.restores_without_progress = 0;
  }

  yieldMergeTurn(): void {
    this.mergeTurn?.[Symbol.dispose]();
    this.mergeTurn = undefined;
  }

  /** Leaves the merge to a person. */
  hold(reason: string): void {
    if (!this.state.holds.includes(reason)) this.state.holds.push(reason);
  }

  async save(): Promise<void> {
    await this.recorder.save();
  }

  /** A file that was attached to the record. */
  read(path: string): string {
    const text = this.recorder.attached(path);
    if (text === undefined) throw new Failure(`${path} is gone, and the Run can't go on without it`);
    return text;
  }
}
