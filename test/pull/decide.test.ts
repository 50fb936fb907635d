// Plays generated histories against the decision. The model keeps its own account, in the words of docs/runs.md.
import { expect, test } from "bun:test";
import * as fc from "fast-check";
import * as v from "valibot";
import { SettingsFile } from "../../src/config/schema.ts";
import { digestOf } from "../../src/github/issues.ts";
import { blankLedger } from "../../src/ledger/ledger.ts";
import { decide } from "../../src/pull/decide.ts";
import { redAfter } from "../../src/pull/red-checks.ts";
import { noAttempts, nothingTried, verdictOn } from "../../src/pull/situation.ts";
import { Commit } from "../fakes/github/commit.ts";
import { forAll } from "../support/property.ts";

const DEFAULTS = v.parse(SettingsFile, { ci: { ignore: ["optional"] } });
const WORKFLOW = ".github/workflows/ci.yml";
const ISSUE = { title: "Retry", body: "Three times." };

/** Mostly the first, so that histories which may merge are common. */
const usually = (first, ...others) =>
  fc.oneof({ weight: 2, arbitrary: fc.constant(first) }, { weight: 1, arbitrary: fc.constantFrom(...others) });
const result = usually("success", "failure", "in_progress", "cancelled", "action_required", "novel");
const event = (is, fields) => fc.record({ is: fc.constant(is), ...fields });

const events = fc.oneof(
  event("push", {
    by: usually("us", "them"),
    file: usually("src/a.ts", "CODEOWNERS", "deleted a.test.ts"),
    test: usually("success", "failure", "in_progress", "skipped", "never started"),
  }),
  event("workflow", { result }),
  event("check", { name: fc.constantFrom("e2e", "optional"), result }),
  event("check", { name: fc.constant("e2e"), result: fc.constant("failure") }),
  event("review", { by: fc.constantFrom("ann", "bob"), opinion: usually("approval", "changes requested") }),
  event("set", { labels: usually([], ["bug"], ["Do-Not-Merge"]) }),
  event("set", { issueLabels: usually([], ["WIP"]) }),
  event("set", { body: usually(ISSUE.body, "Never.") }),
  event("set", { issueState: usually("open", "closed") }),
  event("set", { draft: usually(false, true) }),
  event("set", { base: usually("main", "stable") }),
  event("set", { mergeable: usually(true, false, null) }),
  event("set", { blocked: usually(false, true) }),
  event("set", { unreadable: usually(null, "issue", "checks", "rules", "reviews", "comments", "GraphQL") }),
  event("set", { feedback: usually(null, "unanswered", "disputed", "a message") }),
  event("set", { inGrace: usually(false, true) }),
  event("set", { lagging: usually(false, true) }),
);

const setUps = fc.record({
  merge: usually(true, false),
  work: usually("done", "partial"),
  security: usually("not asked", "passed", "pending", "finding"),
  requires: usually(null, "e2e", "optional", "a review"),
  hasQueue: fc.boolean(),
});

const remembered = (kind) => ({ ledger: { holds: [{ kind, reason: kind }] } });

/** The rules that no event above brings about, each with what shows it. An approval lifts those that say so. */
const FLAWS = {
  "rewritten branch": { ...remembered("rewritten branch"), isLifted: true },
  Inspection: { ...remembered("Inspection"), isLifted: true },
  inherited: { ledger: { ...remembered("inherited").ledger, approvals_before_takeover: [] }, isLifted: true },
  leftovers: remembered("leftovers"),
  "unanswered Feedback": { ledger: { replies: [{ item: { by: "ann" } }] } },
  submodule: { changes: [{ before: "lib", after: "lib", isSubmodule: true }], isLifted: true },
  "a test that a Repair dropped": { ledger: { dropped_tests: ["b.test.ts"] }, isLifted: true },
  "a test that is commented out": { detail: { commentedOutTests: ["b.test.ts"] }, isLifted: true },
  "purged commit": { detail: { purged: ["gone"] } },
  "a failure that GitHub doesn't show": { pull: { mergeable_state: "unstable" } },
  "review rounds": {
    ledger: { rounds: { count: 5, deferred: [] } },
    unanswered: [{ kind: "thread", id: 2, by: "a-bot", isFromBot: true }],
    isLifted: true,
  },
  "no change": { detail: { changes: [] } },
  "a commit that closes the issue unasked": { detail: { closingCommits: ["commit-0"], bodyClosesIssue: false } },
};

class Model {
  commits = [];
  files = new Set();
  opinions = new Map();
  owedAPass = new Set();
  now = {
    labels: [],
    issueLabels: [],
    body: ISSUE.body,
    issueState: "open",
    draft: false,
    base: "main",
    mergeable: true,
  };

  constructor(public setUp) {
    const { work, security } = setUp;
    this.ledger = {
      ...blankLedger("acme/widgets", "issue-7", "main"),
      work,
      issue: { digest: digestOf(ISSUE), text: "" },
      holds: security === "finding" ? [{ kind: "Security finding", reason: "open" }] : [],
      ...setUp.flaw?.ledger,
    };
    this.happen({ is: "push", by: "us", file: "src/a.ts", test: "success" });
  }

  get head() {
    return this.commits.at(-1);
  }

  happen({ is, ...what }) {
    if (is === "set") Object.assign(this.now, what);
    if (is === "review") this.opinions.set(what.by, { by: what.by, is: what.opinion, commit: this.head.sha });
    if (is === "workflow") this.report("test", what.result);
    if (is === "check") this.report(what.name, what.result);
    if (is !== "push") return;
    const sha = `commit-${this.commits.length}`;
    this.commits.push({ sha, by: what.by, ci: new Commit(sha), results: new Map() });
    this.files.add(what.file);
    if (what.test !== "never started") this.report("test", what.test);
    if (what.by === "them") return;
    const reviewed = this.setUp.security === "pending" ? null : sha;
    Object.assign(this.ledger, {
      head: sha,
      delivered: sha,
      reviewed,
      made: [...this.ledger.made, sha],
      enqueued: null,
    });
  }

  report(name, outcome) {
    if (name === "test") this.head.ci.workflow({ jobs: { test: outcome }, result: outcome });
    else this.head.ci.check(name, outcome);
    this.head.results.set(name, outcome);
  }

  /** The results on the head that count. */
  counted() {
    return [...this.head.results].filter(([name]) => name !== "optional" || this.setUp.requires === name);
  }

  /** Called when the Run has had a look at the head. */
  seen() {
    for (const [name, outcome] of this.counted()) {
      if (outcome === "success") this.owedAPass.delete(name);
      if (outcome === "failure" || (outcome === "cancelled" && !this.now.inGrace)) this.owedAPass.add(name);
    }
  }

  /** What takes a pull request out of the merge queue, too. */
  objections() {
    const { now, setUp } = this;
    return {
      "no merge was asked for": !setUp.merge,
      "a Security review is pending": setUp.security === "pending",
      "a label": now.labels.includes("Do-Not-Merge") || now.issueLabels.length > 0,
      "a draft": now.draft,
      "Feedback or a message is open": Boolean(now.feedback),
      "the issue was edited": now.body !== ISSUE.body,
      "the issue is closed": now.issueState === "closed",
      "changes requested": [...this.opinions.values()].some(({ is }) => is === "changes requested"),
      "a check failed": this.counted().some(([, outcome]) => outcome === "failure"),
    };
  }

  rulesThatApply() {
    const { now, setUp, head } = this;
    const approvals = [...this.opinions.values()].filter(({ is }) => is === "approval");
    const needsApproval = {
      "others' commits": this.commits.some(({ by }) => by === "them"),
      "a protected path": this.files.has("CODEOWNERS"),
      "a deleted test": this.files.has("deleted a.test.ts"),
      "a flaw that an approval lifts": setUp.flaw?.isLifted,
      "a retarget": now.base !== "main",
      "a red check vanished": this.owedAPass.size > 0,
      untested:
        !head.results.has("test") || (head.results.get("test") === "skipped" && !head.results.has(setUp.requires)),
    };
    const rules = {
      ...this.objections(),
      ...(approvals.some(({ commit }) => commit === head.sha) ? {} : needsApproval),
      "a check hasn't passed": this.counted().some(([, outcome]) => !["success", "skipped"].includes(outcome)),
      "a required check is missing": ["e2e", "optional"].includes(setUp.requires) && !head.results.has(setUp.requires),
      "a review is missing": setUp.requires === "a review" && approvals.length === 0,
      "a Security finding": setUp.security === "finding",
      "a flaw": setUp.flaw && !setUp.flaw.isLifted,
      partial: setUp.work === "partial",
      "GitHub blocks it": now.blocked && !setUp.hasQueue,
      "not known to be mergeable": now.mergeable !== true,
      "something is unreadable": now.unreadable,
      "the grace period": now.inGrace,
      "GitHub shows another head": now.lagging,
    };
    return Object.keys(rules).filter((rule) => rules[rule]);
  }

  snapshot(depth) {
    const { now, setUp, head, ledger } = this;
    const unless = (part, value) => (now.unreadable === part ? undefined : value);
    const shown = now.lagging ? { sha: "older", ci: new Commit("older") } : head;
    const changes = [...this.files].map((file) => ({
      before: file.replace("deleted ", ""),
      after: file.startsWith("deleted") ? null : file,
    }));
    changes.push(...(setUp.flaw?.changes ?? []));
    const detail = {
      ...{ baseTip: "base", fork: "base", changes, purged: [], checksOnFork: [], checksOnBaseTip: [] },
      commits: this.commits.map(({ sha }) => sha),
      due: [{ path: WORKFLOW }],
      housekeeping: [],
      closingCommits: [],
      commentedOutTests: [],
      notRun: head.results.has("test") ? [] : [{ path: WORKFLOW }],
      ...setUp.flaw?.detail,
    };
    return {
      depth,
      issue: unless("issue", { ...ISSUE, body: now.body, state: now.issueState, labels: now.issueLabels }),
      pull: {
        ...{ state: "open", draft: now.draft, labels: now.labels, head: { sha: shown.sha }, base: { ref: now.base } },
        ...{ mergeable: now.mergeable, mergeable_state: now.blocked ? "blocked" : "clean" },
        ...setUp.flaw?.pull,
      },
      tip: shown.sha === ledger.head ? undefined : head.sha,
      checks: { ...shown.ci, unreadable: now.unreadable === "checks" ? ["statuses"] : [] },
      rules: {
        requiredChecks: ["e2e", "optional"].includes(setUp.requires) ? [{ name: setUp.requires, appId: null }] : [],
        requiredApprovals: setUp.requires === "a review" ? 1 : 0,
        ...{ mergeQueue: setUp.hasQueue, methods: ["merge"], complete: now.unreadable !== "rules" },
      },
      opinions: depth !== "glance" || ledger.enqueued ? unless("reviews", [...this.opinions.values()]) : undefined,
      feedback: unless("comments", {
        unanswered:
          now.feedback === "unanswered" ? [{ kind: "thread", id: 1, by: "ann" }] : (setUp.flaw?.unanswered ?? []),
        disputed: now.feedback === "disputed" ? [{ kind: "thread", id: 1, by: "ann" }] : [],
        discussion: { reviews: [], threads: new Map() },
      }),
      detail: depth === "glance" ? undefined : detail,
      standing: depth === "final" ? unless("GraphQL", { mergeQueueEntry: ledger.enqueued }) : undefined,
    };
  }

  /** Looks and decides as a watch does, until there is something to do beyond keeping the Ledger. */
  play() {
    const { ledger, setUp, now } = this;
    const options = {
      ...DEFAULTS.merge,
      ci: DEFAULTS.ci,
      review: DEFAULTS.review,
      merge: setUp.merge,
      security_review: setUp.security !== "not asked",
    };
    const elapsed = { sinceCue: now.inGrace ? 59_999 : 60_000, sinceChange: 60_000, waited: 0 };
    const rest = { ledger, options, elapsed, methods: ["merge"], tried: nothingTried(), attempts: noAttempts() };
    for (let [depth, looks] = ["glance", 0]; looks < 10; looks++) {
      const situation = { ...rest, hasMessages: now.feedback === "a message", snapshot: this.snapshot(depth) };
      if (situation.snapshot.pull.head.sha === ledger.head) {
        ledger.red = redAfter(ledger.red, verdictOn(situation));
        this.seen();
      }
      const action = decide(situation);
      depth = action.depth ?? "glance";
      if (action.do === "follow the head") ledger.head = action.commit;
      else if (action.do === "follow the base") ledger.base = action.branch;
      else if (action.do === "dequeue") ledger.enqueued = null;
      else if (action.do !== "look closer") return { action, depth: situation.snapshot.depth };
    }
    throw new Error("it never came to a decision");
  }
}

/** Returns the rules that apply. */
function playByTheRules(model) {
  const { action, depth } = model.play();
  const rules = model.rulesThatApply();
  const wanted = model.setUp.hasQueue ? "enqueue" : "merge";
  if (rules.length === 0) expect([action.do, depth]).toEqual([wanted, "final"]);
  else expect(["merge", "enqueue"], rules.join(", ")).not.toContain(action.do);
  return rules;
}

test("it merges exactly when no rule applies, and only on a final look", async () => {
  const [applied, appliedAlone] = [new Set(), new Set()];
  await forAll(
    fc.array(fc.tuple(setUps, fc.array(events, { maxLength: 12, size: "max" })), { minLength: 25, maxLength: 25 }),
    (games) => {
      for (const [setUp, history] of games) {
        const model = new Model(setUp);
        for (const next of history) {
          model.happen(next);
          const rules = playByTheRules(model);
          for (const rule of rules) applied.add(rule);
          if (rules.length <= 1) appliedAlone.add(rules[0] ?? "none");
        }
      }
    },
  );
  // Each rule was at some time the only one, or the histories would prove nothing of it. A failure is two at once.
  expect([...applied.symmetricDifference(appliedAlone)].sort()).toEqual(["a check failed", "none"]);
});

test("so it does with each of the other flaws, before and after an approval", async () => {
  const approval = { is: "review", by: "ann", opinion: "approval" };
  await forAll(
    fc.constantFrom(...Object.keys(FLAWS)),
    fc.boolean(),
    fc.array(events, { maxLength: 3 }),
    (name, hasQueue, history) => {
      const flaw = FLAWS[name];
      const model = new Model({ merge: true, work: "done", security: "not asked", requires: null, hasQueue, flaw });
      expect(playByTheRules(model)).toHaveLength(1);
      for (const next of [approval, ...history]) {
        model.happen(next);
        playByTheRules(model);
      }
    },
  );
});

test("it stays in the merge queue only while nobody objects and its head is the one that was judged", async () => {
  await forAll(fc.array(events, { maxLength: 6 }), (history) => {
    const model = new Model({ merge: true, work: "done", security: "passed", requires: null, hasQueue: true });
    model.ledger.enqueued = { commit: model.head.sha, confirmed: true, approved: false };
    for (const next of history.filter(({ lagging }) => !lagging)) {
      model.happen(next);
      const { action } = model.play();
      const objects = Object.values(model.objections()).includes(true) || model.commits.length > 1;
      // An ending takes it out too, in the Run's cleanup.
      if (objects) expect(model.ledger.enqueued === null || action.do === "end").toBe(true);
    }
  });
});
