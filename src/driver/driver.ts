import { Failure, Transient } from "../base/errors.ts";
import { MINUTE, SECOND, timestamp } from "../base/time.ts";
import { sleep } from "../base/wait.ts";
import type { GitContext } from "../git/git.ts";
import { type Account, type SignIn, signIn } from "../github/account.ts";
import { startGuard } from "../proc/guard.ts";
import type { Environment } from "../proc/self.ts";
import type { CommandRecord } from "../record/schema.ts";
import { childEnvironment, withoutToken } from "./environment.ts";
import { CommandLog } from "./log.ts";
import { type Secrets, secretsIn, withoutSecrets } from "./secrets.ts";

type Waiting = NonNullable<CommandRecord["waiting"]>;

/** Says in the log and in `status` what the Run is waiting for, until disposed of. */
export interface WaitingLine extends Disposable {
  set(reason: string, until?: number): void;
}

const LONGEST_BACKOFF = MINUTE;
/** A person may be waiting at the start and at the end of a Run, so trouble is outlasted only this long there. */
const BRIEF_PATIENCE = 4 * SECOND;

/** This process, as the one that drives a Command: its log, its signals, its mark and its patience. */
export class Driver implements GitContext {
  /** Random for each driver, so that a late sweep for a dead one can't hit a restored agent. */
  readonly mark: string = crypto.randomUUID();
  readonly log: CommandLog;
  /** Each token so far, and every other value that is known to be secret. */
  readonly secrets: Secrets = secretsIn(process.env);
  env: Environment = childEnvironment(this.mark);
  /** After SIGTERM. There is no time for more than ending the Session. */
  shuttingDown = false;
  /** After SIGINT, when a person is waiting for the end. */
  isStopping = false;
  /** Called on SIGINT. */
  onInterrupt: () => void = () => {};
  /** While true, trouble that passes is outlasted for as long as it takes. */
  patient = false;
  onWaiting: (waiting: Waiting | null) => void = () => {};

  #controller = new AbortController();
  readonly #waits = new Map<symbol, Waiting>();
  /** The guard and the locks. */
  readonly #held = new DisposableStack();

  constructor(inForeground: boolean) {
    this.log = new CommandLog(inForeground);
    this.log.redact = (text) => withoutSecrets(text, this.secrets);
    this.keep(startGuard(this.mark));
    process.on("SIGINT", () => {
      this.isStopping = true;
      this.onInterrupt();
      this.cutShort("stopped by a person");
    });
    process.on("SIGTERM", () => {
      this.shuttingDown = true;
      this.cutShort("shut down");
    });
    process.on("SIGHUP", () => {});
  }

  /** Aborts when the driver is told to stop. */
  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Fails if there is no token. */
  async connect(request: Omit<SignIn, "onNewToken">): Promise<Account> {
    const onNewToken = (token: string): void => {
      this.learn(new Map([[token, "the GitHub token"]]));
      this.env = withoutToken(this.env, token);
    };
    // A Restore has changed the environment since this driver began.
    this.env = childEnvironment(this.mark);
    const account = signIn({ ...request, onNewToken }, this);
    await this.retryTransient(() => account.credential.token());
    return account;
  }

  learn(secrets: Secrets): void {
    for (const [value, name] of secrets) this.secrets.set(value, name);
  }

  /** Until this process is done. */
  keep(resource: Disposable | undefined): void {
    this.#held.use(resource);
  }

  /** Ends whatever is under way, as a signal does. */
  cutShort(reason: string): void {
    this.#controller.abort(new Failure(reason));
  }

  /** Lets the Run's last steps go ahead after a Ctrl-C, until the next signal. */
  beginWindingDown(): void {
    this.cutShort("the Run is ending");
    this.#controller = new AbortController();
    this.patient = false;
  }

  /** For an orderly end, when nothing that carries the mark is left. */
  [Symbol.dispose](): void {
    this.cutShort("the Run has ended");
    this.#held.dispose();
  }

  /** Calls `attempt` again after each Transient error. */
  async retryTransient<T>(attempt: () => Promise<T>): Promise<T> {
    for (let backoff = SECOND, waited = 0; ; backoff = Math.min(2 * backoff, LONGEST_BACKOFF)) {
      try {
        return await attempt();
      } catch (error) {
        if (!(error instanceof Transient)) throw error;
        const delay = Math.max(backoff, error.retryInMs ?? 0);
        waited += delay;
        if (!this.patient && waited > BRIEF_PATIENCE) throw error;
        await this.wait(delay, error.message);
      }
    }
  }

  /** Ends by whichever clock gets there first: the wall's can be set back, and the other stops in a suspended host. */
  async wait(ms: number, reason: string, byWall: number = Date.now() + ms, isCutShort?: () => boolean): Promise<void> {
    const byTimer = performance.now() + ms;
    const left = (): number => Math.min(byWall - Date.now(), byTimer - performance.now());
    using waiting = this.waitingLine();
    waiting.set(reason, byWall);
    while (left() > 0 && !isCutShort?.()) await sleep(Math.min(left(), isCutShort ? SECOND : MINUTE), this.signal);
  }

  waitingLine(): WaitingLine {
    const key = Symbol();
    const publish = (): void => this.onWaiting([...this.#waits.values()].at(-1) ?? null);
    return {
      set: (reason, until) => {
        if (this.#waits.get(key)?.reason === reason) return;
        // Requests that are sent together also fail together.
        if (![...this.#waits.values()].some((wait) => wait.reason === reason)) {
          this.log.info(`Waiting${reason.startsWith("for ") ? "" : ":"} ${reason}`);
        }
        this.#waits.set(key, { reason, since: timestamp(), until: until === undefined ? null : timestamp(until) });
        publish();
      },
      [Symbol.dispose]: () => {
        if (this.#waits.delete(key)) publish();
      },
    };
  }
}
