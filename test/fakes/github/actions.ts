// GitHub Actions as its documentation has it: which workflow files a push starts, and their jobs, which really run.
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { git, tryGit } from "../../support/git.ts";

const SKIP_MARKER = /\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true$/m;

export function workflowFiles(repo, revision) {
  const listing = tryGit(repo.gitDir, ["ls-tree", "--name-only", revision, ".github/workflows/"]).out;
  return listing.split("\n").filter((path) => /\.ya?ml$/.test(path));
}

export function workflowId(path) {
  return Bun.hash.crc32(path);
}

/** Starts the workflows for a pull request's new head, or for an edit of it. `before` is its head until now, if it had one. */
export function runWorkflows(repo, commit, pull, { before = undefined, action = before ? "synchronize" : "opened" }) {
  if (workflowFiles(repo, commit.sha).length === 0) return;
  if (SKIP_MARKER.test(git(repo.gitDir, ["log", "-1", "--format=%B", commit.sha]))) return;
  const changed = (range) => git(repo.gitDir, ["diff", "--name-only", "--no-renames", range]).split("\n");
  const whole = changed(`${pull.base}...${commit.sha}`);
  const events = {
    pull_request: { branch: pull.base, files: whole },
    // A push is judged by its own commits only.
    push: { branch: pull.branch, files: before ? changed(`${before}..${commit.sha}`) : whole },
  };

  for (const path of workflowFiles(repo, commit.sha).filter((one) => !repo.disabledWorkflows.includes(one))) {
    const { on, jobs = {} } = Bun.YAML.parse(repo.read(commit.sha, path));
    const triggers = typeof on === "string" || Array.isArray(on) ? Object.fromEntries([on].flat().map((e) => [e])) : on;
    for (const [event, facts] of Object.entries(events)) {
      const types = (event === "pull_request" && triggers[event]?.types) || ["opened", "synchronize"];
      if (!types.includes(action) || !(event in triggers) || !passesFilters(triggers[event] ?? {}, facts)) continue;
      commit.workflow({ workflow: workflowId(path), path, event, ...runJobs(repo, commit.sha, jobs, pull) });
    }
  }
}

function passesFilters(filters, { branch, files }) {
  const lastMatch = (patterns, name) => patterns.findLast((one) => new Bun.Glob(one.replace(/^!/, "")).match(name));
  const selects = (patterns, name) => lastMatch(patterns, name)?.startsWith("!") === false;
  const { branches, paths, tags, "branches-ignore": otherBranches, "paths-ignore": otherPaths } = filters;
  if (tags && !branches && !otherBranches) return false;
  if (!selects(branches ?? ["**"], branch) || selects(otherBranches ?? [], branch)) return false;
  return files.some((file) => selects(paths ?? ["**"], file) && !selects(otherPaths ?? [], file));
}

/** A job that may fail shows as failed, while its workflow run succeeds. */
function runJobs(repo, sha, definitions, pull) {
  const folder = mkdtempSync(join(repo.gitDir, "runner-"));
  git(repo.gitDir, ["archive", "--output", join(folder, ".tar"), sha]);
  const run = { jobs: {}, log: "", result: "success" };
  for (const [name, job] of Object.entries(definitions)) {
    const script = ["tar xf .tar", ...job.steps.flatMap((step) => step.run ?? [])].join("\n");
    const { success, stdout } = Bun.spawnSync(["sh", "-ec", `exec 2>&1\n${script}`], {
      cwd: folder,
      env: { PATH: process.env.PATH, HOME: folder, TITLE: pull.title, BODY: pull.body },
    });
    run.jobs[name] = success ? "success" : "failure";
    run.log += success ? "" : `${stdout}##[error]Process completed with exit code 1.\n`;
    if (!success && !job["continue-on-error"]) run.result = "failure";
  }
  rmSync(folder, { recursive: true });
  return run;
}
