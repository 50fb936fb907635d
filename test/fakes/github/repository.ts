import { appendFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { git, tryGit } from "../../support/git.ts";
import { runWorkflows } from "./actions.ts";
import { Commit } from "./commit.ts";
import { nextId, now, numbered, userJson } from "./talk.ts";

/** Every repository begins alike, so git makes only the first. */
let firstFiles = null;

/** One repository: real git, plus the state that the API reports. Tests change it as people on GitHub would. */
export class FakeRepository {
  id = Math.floor(Math.random() * 1e9);
  gitDir: string;
  settings = { allow_merge_commit: true, allow_squash_merge: true, allow_rebase_merge: true, archived: false };
  /** Fields that replace those in the repository's reply. */
  overrides = {};
  permissions = { maintainer: "write" };
  issues = new Map();
  pulls = [];
  merges = [];
  /** Those of the Base branches. */
  rules = [];
  rulesOfAllBranches = [];
  /** The ids of the rulesets that the token may bypass. */
  bypassed = [];
  /** For the token's account. */
  isReadOnly = false;
  protection = { enabled: false, required_status_checks: { enforcement_level: "off", contexts: [], checks: [] } };
  /** Classic protection's "must be up to date", which only shows in `mergeable_state`. */
  classicStrict = false;
  /** The issues that the list by label still gives, as they were. */
  staleList = null;
  lfs = new Map();
  disabledWorkflows = [];
  /** Runs once for each commit that a pull request is at. By default, a file named `broken` fails the tests. */
  ci = (commit: Commit) => {
    const broken = this.has(commit.sha, "broken");
    commit.workflow({
      jobs: { test: broken ? "failure" : "success" },
      log: broken ? "##[error]remove the file named broken" : "",
    });
  };
  onRerun = (commit: Commit, run) => commit.finish(run, "failure");
  #commits = new Map<string, Commit>();
  #tested = new Set();
  #mergeTrees = new Map();

  constructor(
    root: string,
    public name: string,
  ) {
    this.gitDir = join(root, `${name}.git`);
    if (firstFiles) {
      for (const [path, bytes] of firstFiles) {
        mkdirSync(dirname(join(this.gitDir, path)), { recursive: true });
        writeFileSync(join(this.gitDir, path), bytes);
      }
      return;
    }
    mkdirSync(this.gitDir, { recursive: true });
    git(this.gitDir, ["init", "--quiet", "--bare", "--template=", "--initial-branch=main"]);
    // `tip` reads loose refs, which a newer git packs by itself.
    appendFileSync(join(this.gitDir, "config"), "[receive]\nautogc = false\n");
    this.push("main", { "README.md": "# Widgets\n" });
    const paths = [...new Bun.Glob("**").scanSync(this.gitDir)];
    firstFiles = paths.map((path) => [path, readFileSync(join(this.gitDir, path))]);
  }

  addIssue(number, fields = {}) {
    const issue = {
      number,
      title: "Retry uploads that time out",
      body: "Retry three times.",
      state: "open",
      state_reason: null,
      user: { login: "maintainer" },
      labels: [],
      comments: [],
      created_at: now(),
      edits: [],
      events: [],
      blockedBy: [],
      subIssues: [],
      ...fields,
    };
    this.issues.set(number, issue);
    return issue;
  }

  /** Makes the issue if there is none. */
  label(number, { by = "maintainer", name = "thirdshift", ...fields } = {}) {
    const issue = this.issues.get(number) ?? this.addIssue(number, fields);
    issue.labels = [...issue.labels.filter((one) => one !== name), name];
    this.happen(issue, by, "labeled", { label: { name } });
    return issue;
  }

  unlabel(number, name = "thirdshift") {
    const issue = this.issues.get(number);
    issue.labels = issue.labels.filter((one) => one !== name);
    this.happen(issue, "maintainer", "unlabeled", { label: { name } });
  }

  happen(issue, by, event, fields = {}) {
    issue.updated_at = now();
    issue.events.push({ id: nextId(), event, actor: userJson(by), created_at: issue.updated_at, ...fields });
  }

  /** What the issue's Claim says, or undefined. */
  claim(number) {
    const { ok, out } = tryGit(this.gitDir, ["log", "-1", "--format=%s", `refs/thirdshift/claims/${number}`, "--"]);
    return ok ? JSON.parse(out) : undefined;
  }

  /** As a hook of Enterprise Server's might. */
  refuseCustomRefs() {
    mkdirSync(join(this.gitDir, "hooks"), { recursive: true });
    writeFileSync(join(this.gitDir, "hooks/update"), '#!/bin/sh\ncase "$1" in refs/heads/*) ;; *) exit 1 ;; esac\n', {
      mode: 0o755,
    });
  }

  addPull(branch, fields = {}) {
    const number = 1000 + this.pulls.length;
    const pull = {
      number,
      branch,
      base: "main",
      title: "By a colleague",
      by: "colleague",
      body: "",
      draft: false,
      state: "open",
      merged: false,
      labels: [],
      reviews: [],
      comments: [],
      threads: [],
      ...fields,
    };
    this.pulls.push(pull);
    this.headOf(pull);
    return pull;
  }

  /** Puts a workflow file on main. From then on CI is what the repository's workflow files say. */
  addWorkflow(name, on, jobs = { test: "test ! -e broken" }) {
    const job = (one) => (typeof one === "string" ? { steps: [{ run: one }] } : one);
    const definitions = Object.fromEntries(Object.entries(jobs).map(([id, one]) => [id, job(one)]));
    this.ci = (commit, pull, before) => runWorkflows(this, commit, pull, { before });
    return this.push("main", { [`.github/workflows/${name}`]: Bun.YAML.stringify({ on, jobs: definitions }, null, 2) });
  }

  /** A new title or body starts the workflows that ask for `edited`. */
  edit(pull, change) {
    Object.assign(pull, change);
    if (pull.state === "open") runWorkflows(this, this.commit(this.headOf(pull)), pull, { action: "edited" });
    return pull;
  }

  /** Has pushes of branches refused by a script, as GitHub's own checks of a push refuse them. */
  onPush(script) {
    const ofBranch = 'set -- $(grep " refs/heads/"); old=$1 new=$2 ref=$3; [ -n "$ref" ] || exit 0';
    mkdirSync(join(this.gitDir, "hooks"), { recursive: true });
    writeFileSync(join(this.gitDir, "hooks/pre-receive"), `#!/bin/sh\n${ofBranch}\n${script}\n`, { mode: 0o755 });
  }

  review(pull, by, state, commit = this.headOf(pull)) {
    pull.reviews.push({ id: nextId(), by, state, commit, at: now() });
    return pull.reviews.at(-1);
  }

  /** On an issue or a pull request. */
  comment(place, by, body) {
    numbered(place.comments).push({ id: nextId(), by, body });
    return place.comments.at(-1);
  }

  /** Without a review, it comes in one of its own. */
  thread(pull, by, body, { review = this.review(pull, by, "COMMENTED"), ...fields } = {}) {
    const comments = [{ id: nextId(), by, body, review: review.id }];
    pull.threads.push({ path: "fix-7.txt", line: 1, resolved: false, comments, ...fields });
    return pull.threads.at(-1);
  }

  /** Every reply shows as a review too. */
  reply(pull, thread, by, body) {
    thread.comments.push({ id: nextId(), by, body, review: this.review(pull, by, "COMMENTED").id });
    return thread.comments.at(-1);
  }

  editIssue(number, by, change) {
    const issue = Object.assign(this.issues.get(number), change, { updated_at: now() });
    issue.edits.push({ by, at: issue.updated_at, isRename: !("body" in change) });
  }

  /** Empty where no rule asks for a review, whatever reviewers have said. */
  reviewDecision(pull) {
    const needed = Math.max(0, ...this.rules.map((rule) => rule.parameters?.required_approving_review_count ?? 0));
    const opinions = pull.reviews.filter(({ by, state }) => this.permissions[by] === "write" && state !== "COMMENTED");
    const latest = [...new Map(opinions.map(({ by, state }) => [by, state])).values()];
    if (needed === 0) return null;
    if (latest.includes("CHANGES_REQUESTED")) return "CHANGES_REQUESTED";
    return latest.filter((state) => state === "APPROVED").length >= needed ? "APPROVED" : "REVIEW_REQUIRED";
  }

  /** Moves a branch as a forced push does. */
  force(branch, sha) {
    git(this.gitDir, ["update-ref", `refs/heads/${branch}`, sha]);
  }

  /** Commits as a colleague. A null deletes the file. */
  push(branch, files, from = branch) {
    const parent = this.tip(from) ?? this.tip("main");
    const options = { env: { GIT_INDEX_FILE: join(this.gitDir, "scratch-index"), GIT_WORK_TREE: this.gitDir } };
    rmSync(options.env.GIT_INDEX_FILE, { force: true });
    if (parent) git(this.gitDir, ["read-tree", parent], options);
    const entries = Object.entries(files).map(([path, content]) => {
      if (content === null) return `0 ${"0".repeat(40)}\t${path}\n`;
      if (content.submodule) return `160000 ${content.submodule}\t${path}\n`;
      return `100644 ${git(this.gitDir, ["hash-object", "-w", "--stdin"], { input: content })}\t${path}\n`;
    });
    git(this.gitDir, ["update-index", "--index-info"], { ...options, input: entries.join("") });
    return this.#commitTree(
      branch,
      git(this.gitDir, ["write-tree"], options),
      parent ? [parent] : [],
      "A colleague's change",
    );
  }

  tip(branch): string | undefined {
    try {
      return readFileSync(join(this.gitDir, "refs/heads", branch), "utf8").trim();
    } catch {
      return undefined;
    }
  }

  /** Closes the pull requests from it, and those that target it too. */
  deleteBranch(branch) {
    for (const pull of this.pulls.filter((one) => (one.branch === branch && !one.fork) || one.base === branch)) {
      Object.assign(pull, { state: "closed", queued: false });
    }
    git(this.gitDir, ["update-ref", "-d", `refs/heads/${branch}`]);
  }

  has(revision, path) {
    return tryGit(this.gitDir, ["cat-file", "-e", `${revision}:${path}`]).ok;
  }

  read(revision, path) {
    return git(this.gitDir, ["show", `${revision}:${path}`]);
  }

  contains(revision, ancestor) {
    return tryGit(this.gitDir, ["merge-base", "--is-ancestor", ancestor, revision]).ok;
  }

  commit(sha): Commit {
    if (!this.#commits.has(sha)) this.#commits.set(sha, new Commit(sha));
    return this.#commits.get(sha);
  }

  commits(): Commit[] {
    return [...this.#commits.values()];
  }

  /** Like GitHub, it starts no CI for a pull request that has a conflict. */
  headOf(pull) {
    if (pull.state !== "open") return pull.sha;
    const before = pull.sha;
    pull.sha = this.tip(pull.branch) ?? pull.sha;
    if (before && before !== pull.sha) pull.queued = false;
    if (!this.#tested.has(pull.sha) && this.mergeTree(pull)) {
      this.#tested.add(pull.sha);
      this.ci(this.commit(pull.sha), pull, before === pull.sha ? undefined : before);
    }
    return pull.sha;
  }

  /** Undefined on a conflict. */
  mergeTree(pull) {
    const [base, head] = [this.tip(pull.base), pull.sha];
    if (!this.#mergeTrees.has(base + head)) {
      const { ok, out } = tryGit(this.gitDir, ["merge-tree", "--write-tree", base, head]);
      this.#mergeTrees.set(base + head, ok ? out : undefined);
    }
    return this.#mergeTrees.get(base + head);
  }

  mergeableState(pull) {
    if (!this.mergeTree(pull)) return "dirty";
    if (pull.blocked) return "blocked";
    const strict =
      this.classicStrict || this.rules.some((rule) => rule.parameters?.strict_required_status_checks_policy);
    if (strict && !this.contains(pull.sha, this.tip(pull.base))) return "behind";
    const results = this.commit(pull.sha).results();
    const required = this.rules.flatMap((rule) => rule.parameters?.required_status_checks ?? []);
    if (required.some(({ context }) => !results.get(context))) return "blocked";
    if (![null, "APPROVED"].includes(this.reviewDecision(pull))) return "blocked";
    return pull.unstable || [...results.values()].includes(false) ? "unstable" : "clean";
  }

  merge(pull, method = "merge", message = `Merge #${pull.number}`) {
    const sha = this.headOf(pull);
    const parents = method === "merge" ? [this.tip(pull.base), sha] : [this.tip(pull.base)];
    const merged = this.#commitTree(pull.base, this.mergeTree(pull), parents, message);
    Object.assign(pull, { state: "closed", merged: true, queued: false, mergeCommit: merged });
    this.merges.push({ number: pull.number, sha, method });
    const messages = git(this.gitDir, ["log", "--format=%B", `${parents[0]}..${method === "rebase" ? sha : merged}`]);
    const closing =
      pull.base === "main"
        ? `${pull.body}\n${messages}`.matchAll(/\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #(\d+)/gi)
        : [];
    for (const [, number] of closing) {
      Object.assign(this.issues.get(Number(number)) ?? {}, { state: "closed", state_reason: "completed" });
    }
    return merged;
  }

  #commitTree(branch, tree, parents, message) {
    const sha = git(this.gitDir, ["commit-tree", tree, "-m", message, ...parents.flatMap((one) => ["-p", one])]);
    git(this.gitDir, ["update-ref", `refs/heads/${branch}`, sha]);
    return sha;
  }
}
