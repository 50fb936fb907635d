// Starting the Runs of one pass, and what follows when one is refused.

import { hostname } from "node:os";
import { MINUTE } from "../../base/time.ts";
import type { Reply } from "../../command/background.ts";
import { driveInBackground } from "../../command/background.ts";
import type { Reach } from "../../command/connect.ts";
import { type Listeners, notifyOf } from "../../command/notify.ts";
import { optionsFor, type RunRequest } from "../../command/start/request.ts";
import { githubHost } from "../../config/settings.ts";
import type { Environment } from "../../proc/self.ts";
import { isPausedByPerson, noteTry, pauseForTrouble, readTrouble } from "../../run/pause.ts";
import { overrunOfDay } from "../../session/budget.ts";
import type { Memory } from "./memory.ts";
import type { PassReport } from "./report.ts";
import { pauseHere, type Room, roomHere } from "./room.ts";

/** One repository, as a pass works on it. */
export interface Site extends Reach {
  memory: Memory;
  /** By issue, the name of its latest Ledger here. */
  ledgers: Map<number, string>;
}

export interface Start {
  site: Site;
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

const START_DEADLINE = 5 * MINUTE;

export class Starter {
  readonly room: Room;
  /** After trouble one Run is tried, and the rest wait for how that goes. */
  readonly #isOnTrial = readTrouble() !== undefined;
  #hasTried = false;
  readonly #settingsKey: string;

  constructor(
    readonly listeners: Listeners,
    readonly report: PassReport,
    readonly isDryRun: boolean,
  ) {
    this.room = roomHere(listeners.settings);
    this.#settingsKey = String(Bun.hash(JSON.stringify(listeners.settings.written)));
  }

  /** Notes why an issue gets no Run. */
  leave(site: Site, issue: number, reason: string, id: string | null = null): void {
    this.report.issues.push({ issue: `${site.repo.name}#${issue}`, result: "left", id, reason });
  }

  openCommandOf(site: Site, issue: number): string | undefined {
    return this.room.open.get(`${site.repo.name}#${issue}`.toLowerCase());
  }

  hasRoom(): boolean {
    return this.room.freeSlots > 0 && !this.#hasTried;
  }

  /** Why this Run can't be started now, if that is known without trying. */
  obstacleTo({ site, request, key }: Start): string | undefined {
    const { budget, harness } = optionsFor(request, this.listeners.settings, site.repo.name);
    if (this.report.paused || isPausedByPerson()) return "Pickup is paused";
    if (this.#hasTried) return "this host is trying one Run after its trouble";
    if (request.beganFor !== "merge" && this.room.limited.has(harness)) return `${harness} is at its usage limit`;
    return (
      site.memory.refusalOf("repository", this.#settingsKey) ??
      site.memory.refusalOf(request.issue, `${key} ${this.#settingsKey}`) ??
      overrunOfDay(budget)?.reason
    );
  }

  /** Whatever it changes for other starts, it does at once, so that several can be under way together. */
  async start(start: Start): Promise<Started> {
    const { site, request, env } = start;
    const issue = `${site.repo.name}#${request.issue}`;
    const slots = request.beganFor === "merge" ? 0 : 1;
    const isTry = this.#isOnTrial && slots > 0;
    this.#hasTried ||= isTry;
    this.room.freeSlots -= slots;
    if (this.isDryRun) {
      this.room.open.set(issue.toLowerCase(), "");
      this.report.issues.push({ issue, result: "would start", id: null, reason: request.beganFor });
      return { is: "started" };
    }

    const undoTry = isTry ? await noteTry() : undefined;
    const reply = await driveInBackground(request, { env, deadlineMs: START_DEADLINE });
    if (undoTry && reply.result !== "driving" && !(reply.result === "refused" && reply.because === "host")) {
      await undoTry();
      this.#hasTried = false;
    }
    if (reply.result !== "driving") {
      this.room.freeSlots += slots;
      return reply.result === "refused" ? this.#afterRefusal(start, reply) : { is: "put off" };
    }
    this.room.open.set(issue.toLowerCase(), reply.id);
    this.report.issues.push({ issue, result: "started", id: reply.id, reason: request.beganFor });
    return { is: "started" };
  }

  async #afterRefusal(
    { site, request, key }: Start,
    { because, reason }: Reply & { result: "refused" },
  ): Promise<Started> {
    const repository = site.repo.name;
    const result = because === "Claim" || because === "lock" ? "left" : "refused";
    this.report.issues.push({ issue: `${repository}#${request.issue}`, result, id: null, reason });
    switch (because) {
      case undefined:
        site.memory.noteRefusal(request.issue, `${key} ${this.#settingsKey}`, reason);
        return { is: "refused", reason };
      case "Claim":
        return { is: "another's" };
      case "lock":
        return { is: "put off" };
      case "host":
        await this.#pause(site, request.issue, reason);
        return { is: "put off" };
      case "repository":
        site.memory.noteRefusal("repository", this.#settingsKey, reason);
        break;
    }
    if (!this.report.problems.some((one) => one.repository === repository))
      this.report.problems.push({ repository, reason });
    return { is: "put off" };
  }

  /** There is no Command to tell of, so the notification has only the fields that a script is likeliest to read. */
  async #pause({ repo }: Site, number: number, reason: string): Promise<void> {
    const isNews = pauseForTrouble(reason);
    this.report.paused = pauseHere(this.listeners.settings) ?? reason;
    if (!isNews) return;
    const url = `https://${githubHost(this.listeners.settings)}/${repo.name}/issues/${number}`;
    const news = { kind: "Pickup", state: "paused", outcome: "interrupted", hostname: hostname() };
    const about = { repository: repo.name, issue: { number, url, title: "" }, pull_request: null };
    await notifyOf({ ...news, ...about, cause: `Pickup is paused on this host: ${reason}` }, this.listeners);
  }
}
