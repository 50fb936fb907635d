// Starting the Runs of one pass, and what follows when one is refused.

import { MINUTE } from "../../base/time.ts";
import type { Reply } from "../../command/background.ts";
import { driveInBackground } from "../../command/background.ts";
import type { Reach } from "../../command/connect.ts";
import { type Listeners, notifyOfPickup } from "../../command/notify.ts";
import { dryRun } from "../../command/start/dry-run.ts";
import { refusalFor } from "../../command/start/refusal.ts";
import { optionsFor, type RunRequest } from "../../command/start/request.ts";
import { Driver } from "../../driver/driver.ts";
import type { Options } from "../../driver/options.ts";
import type { Environment } from "../../proc/self.ts";
import {
  isPausedByPerson,
  isTimeToTry,
  kindOfRun,
  noteTry,
  pauseForTrouble,
  pauseInWords,
  readTrouble,
  whyPickupIsPaused,
  writeTrouble,
} from "../../run/pause.ts";
import { overrunOfDay } from "../../session/budget.ts";
import { type Capacity, capacityHere } from "./capacity.ts";
import type { Memory } from "./memory.ts";
import type { PassReport } from "./report.ts";

/** One repository, as a pass works on it. */
export interface Place extends Reach {
  memory: Memory;
  /** By issue, the name of its latest Ledger here. */
  ledgers: Map<number, string>;
}

export interface Start {
  place: Place;
  request: RunRequest & { beganFor: string };
  /** Stands for all that a refusal may depend on. */
  key: string;
  env?: Environment;
}

export type Started =
  | { is: "started" }
  /** For the issue's own sake, so another try needs a change. */
  | { is: "refused"; reason: string }
  | { is: "another's" }
  | { is: "put off" };

/** A kind of Run that has met the trouble, or `ANOTHER_KIND`. */
type Trial = string;

const ANOTHER_KIND = "another kind";
const START_DEADLINE = 5 * MINUTE;

export class Starter {
  readonly capacity: Capacity;
  /** As it was when the pass began. */
  readonly #trouble = readTrouble();
  /** After trouble, one Run of each kind that met it is tried, and one of another kind. The rest wait for them. */
  readonly #tried = new Set<Trial>();
  readonly #settingsKey: string;

  constructor(
    readonly listeners: Listeners,
    readonly report: PassReport,
    readonly isDryRun: boolean,
  ) {
    this.capacity = capacityHere(listeners.settings);
    this.#settingsKey = String(Bun.hash(JSON.stringify(listeners.settings.written)));
  }

  /** Notes why an issue gets no Run. */
  leave(place: Place, issue: number, reason: string, id: string | null = null): void {
    this.report.issues.push({ issue: `${place.repo.name}#${issue}`, result: "left", id, reason });
  }

  openCommandOf(place: Place, issue: number): string | undefined {
    return this.capacity.open.get(`${place.repo.name}#${issue}`.toLowerCase());
  }

  hasRoom(): boolean {
    return this.capacity.freeSlots > 0;
  }

  /** Or the kinds of Run that have had trouble could use up every try, and keep the whole host paused for good. */
  goesLast(start: Pick<Start, "place" | "request">): boolean {
    return this.#trouble?.is_narrow === false && this.#kindOf(start) in this.#trouble.met_by;
  }

  /** Why this Run can't be started now, if that is known without trying. */
  obstacleTo(start: Start): string | undefined {
    const { place, request, key } = start;
    const { budget, harness } = this.#optionsOf(start);
    const trial = this.#trialOf(start);
    if (this.report.paused || isPausedByPerson()) return "Pickup is paused";
    if (this.#trouble && trial && !isTimeToTry(this.#trouble)) return pauseInWords(this.#trouble, trial);
    if (trial && this.#tried.has(trial)) return "this host is trying one Run after its trouble";
    if (request.beganFor !== "merge" && this.capacity.limited.has(harness)) return `${harness} is at its usage limit`;
    return (
      place.memory.refusalOf("repository", this.#settingsKey) ??
      place.memory.refusalOf(request.issue, `${key} ${this.#settingsKey}`) ??
      overrunOfDay(budget)?.reason
    );
  }

  /** Whatever it changes for other starts, it does at once, so that several can be under way together. */
  async start(start: Start): Promise<Started> {
    const { place, request, env } = start;
    const issue = `${place.repo.name}#${request.issue}`;
    const slots = request.beganFor === "merge" ? 0 : 1;
    this.capacity.freeSlots -= slots;
    const undoTrial = this.#beginTrial(start);

    const reply = this.isDryRun
      ? await replyOfDryRun(request)
      : await driveInBackground(request, { env, deadlineMs: START_DEADLINE });
    if (reply.result === "driving") {
      this.capacity.open.set(issue.toLowerCase(), reply.id);
      const result = this.isDryRun ? "would start" : "started";
      this.report.issues.push({ issue, result, id: reply.id || null, reason: request.beganFor });
      return { is: "started" };
    }
    this.capacity.freeSlots += slots;
    if (reply.result === "locked" || reply.because !== "host") undoTrial();
    return reply.result === "refused" ? this.#afterRefusal(start, reply) : { is: "put off" };
  }

  #optionsOf({ place, request }: Pick<Start, "place" | "request">): Options {
    return optionsFor(request, this.listeners.settings, place.repo.name);
  }

  #kindOf(start: Pick<Start, "place" | "request">): string {
    return kindOfRun({ repository: start.place.repo.name, harness: this.#optionsOf(start).harness });
  }

  #trialOf(start: Start): Trial | undefined {
    if (!this.#trouble || start.request.beganFor === "merge") return undefined;
    if (this.#kindOf(start) in this.#trouble.met_by) return this.#kindOf(start);
    return this.#trouble.is_narrow ? undefined : ANOTHER_KIND;
  }

  /** Gives a way to undo that, for a Run that is refused for another reason. */
  #beginTrial(start: Start): () => void {
    const [trouble, trial] = [this.isDryRun ? undefined : this.#trouble, this.#trialOf(start)];
    if (trial && trouble && this.#tried.size === 0) noteTry(trouble);
    if (trial) this.#tried.add(trial);
    return () => {
      if (trial) this.#tried.delete(trial);
      if (trial && trouble && this.#tried.size === 0) writeTrouble(trouble);
    };
  }

  async #afterRefusal(start: Start, { because, reason }: Reply & { result: "refused" }): Promise<Started> {
    const { place, request, key } = start;
    const repository = place.repo.name;
    const result = because === "Claim" || because === "lock" ? "left" : "refused";
    this.report.issues.push({ issue: `${repository}#${request.issue}`, result, id: null, reason });
    switch (because) {
      case undefined:
        place.memory.noteRefusal(request.issue, `${key} ${this.#settingsKey}`, reason);
        return { is: "refused", reason };
      case "Claim":
        return { is: "another's" };
      case "lock":
        return { is: "put off" };
      case "host":
        if (!this.isDryRun) await this.#pause(start, reason);
        return { is: "put off" };
      case "repository":
        place.memory.noteRefusal("repository", this.#settingsKey, reason);
        break;
    }
    if (!this.report.problems.some((one) => one.repository === repository))
      this.report.problems.push({ repository, reason });
    return { is: "put off" };
  }

  async #pause(start: Start, reason: string): Promise<void> {
    const isNews = pauseForTrouble(reason, this.#kindOf(start));
    if (isNews || !this.#trouble) this.report.paused = whyPickupIsPaused(this.listeners.settings) ?? reason;
    if (isNews) await notifyOfPickup(`Pickup is paused on this host: ${reason}`, start.place.repo.name, this.listeners);
  }
}

/** What the Run's own preflight would say. */
async function replyOfDryRun(request: RunRequest): Promise<Reply> {
  using driver = new Driver(false);
  try {
    await dryRun(driver, request);
    return { result: "driving", id: "", said: [] };
  } catch (error) {
    return refusalFor(error, driver);
  }
}
