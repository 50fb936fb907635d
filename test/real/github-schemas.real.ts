// Holds the client's requests, and the fake's replies, to GitHub's published description of its REST API.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { ROUTES } from "../fakes/github/rest.ts";
import { COMMIT } from "../fakes/harness/agent.ts";
import { ConfinedWorld, ISSUE } from "../support/world.ts";
import { installTools } from "./tools.ts";

const modules = await installTools();
const openapi = await Bun.file(join(modules, "@octokit/openapi/generated/api.github.com.deref.json")).json();
const { default: Ajv } = await import(Bun.resolveSync("ajv", modules));

/** Goes through every call that thirdshift makes. */
async function allCalls() {
  await using world = new ConfinedWorld();
  const { repo } = world;
  repo.addIssue(7, { comments: [...Array(60).keys(), "maintainer"].map((by) => ({ by: String(by), body: "Hi" })) });
  repo.rules.push({
    type: "required_status_checks",
    parameters: { required_status_checks: [{ context: "test" }], strict_required_status_checks_policy: true },
  });
  const { ci } = repo;
  repo.ci = (commit) => [ci(commit), commit.status("jenkins", "success")];
  world.agent.script(
    [{ sh: "touch broken" }, COMMIT],
    [{ say: "A flake." }],
    [{ sh: "rm broken" }, COMMIT, { say: "Now." }],
  );
  await world.run(ISSUE);
  repo.push("next", { next: "x" }, "issue-7");
  repo.addPull("next", { base: "issue-7" });
  const missing = { ".github/workflows/missing.yml": "on: pull_request" };
  repo.push("main", missing);
  repo.disabledWorkflows = Object.keys(missing);
  repo.review(repo.pulls[0], "maintainer", "APPROVED");
  repo.pulls[0].labels.push("bug");
  // So that it is thirdshift that closes the issue.
  repo.pulls[0].body = repo.pulls[0].body.replace("#7", "acme/widgets#7");
  await world.run("merge", ISSUE);
  await world.run("doctor");

  repo.addIssue(10);
  world.agent.script();
  await world.start(["acme/widgets#10"], { env: { GH_TOKEN: world.github.addToken("fine-grained").value } }).done;
  await world.run("doctor", "acme/widgets");

  // As an App, with a rule to bypass, a reviewer and a squash merge.
  const app = world.github.addApp();
  world.configure({
    github: { app_id: app.id, app_key_file: world.write("app.pem", app.privateKey) },
    merge: { method: "squash" },
  });
  world.configureRepository({ reviewers: ["maintainer"] });
  world.write("user/.gitconfig", "");
  Object.assign(repo, { rules: [], rulesOfAllBranches: [{ type: "creation", ruleset_id: 5 }], bypassed: [5] });
  repo.addIssue(9, { body: world.github.attach("GIF89a") });
  world.agent.script();
  await world.run("merge", "acme/widgets#9");
  await world.run("doctor");

  // By Pickup, for a parent and a blocker, and then a review.
  world.configure({ pickup: { repositories: ["acme/widgets"] } });
  repo.label(20, { subIssues: [repo.addIssue(21, { blockedBy: [9] }).number] });
  await world.pickUp();
  await world.settles();
  repo.thread(repo.pulls.at(-1), "maintainer", "Why?", { path: "fix-21.txt" });
  repo.comment(repo.pulls.at(-1), "maintainer", "/thirdshift Add a test.");
  await world.run("acme/widgets#21");

  repo.addIssue(8);
  repo.rules = [{ type: "merge_queue" }];
  world.agent.script();
  const queued = world.start(["merge", "acme/widgets#8"]);
  await world.waitsFor(/merge queue/, 8);
  repo.pulls.at(-1).queued = false;
  await queued.done;
  return world.github.calls;
}

/** The fake sends only the fields that matter, but each must be one that GitHub has, and of its type. */
function forPartialReply(node) {
  if (Array.isArray(node)) return node.map(forPartialReply);
  if (typeof node !== "object" || node === null) return node;
  const { required, oneOf, discriminator: _, ...rest } = node;
  const copy = Object.fromEntries(Object.entries(rest).map(([key, value]) => [key, forPartialReply(value)]));
  if (oneOf) copy.anyOf = forPartialReply(oneOf);
  if (required && !Array.isArray(required)) copy.required = forPartialReply(required);
  return copy;
}

function unknownFields(value, node, path = "") {
  const options = (one) => [one, ...[one.anyOf, one.oneOf, one.allOf].flatMap((list) => list?.flatMap(options) ?? [])];
  if (typeof value !== "object" || value === null) return [];
  if (Array.isArray(value)) {
    return value.flatMap((item) =>
      unknownFields(item, { anyOf: options(node).flatMap((one) => one.items ?? []) }, path),
    );
  }
  return Object.entries(value).flatMap(([key, inner]) => {
    if (options(node).some((one) => one.additionalProperties)) return [];
    const known = options(node).flatMap((one) => one.properties?.[key] ?? []);
    return known.length > 0 ? unknownFields(inner, { anyOf: known }, `${path}.${key}`) : `${path}.${key}`;
  });
}

function faultsIn(value, node, partial) {
  // OpenAPI 3.0 may say `nullable` where JSON Schema has no type to add null to.
  const plain = JSON.parse(JSON.stringify(partial ? forPartialReply(node) : node), (_key, one) => {
    if (one?.nullable !== true) return one?.nullable === false && !one.type ? { ...one, nullable: undefined } : one;
    return { anyOf: [{ ...one, nullable: undefined }, { type: "null" }] };
  });
  const validate = new Ajv({ strict: false, validateFormats: false, validateSchema: false }).compile(plain);
  return [
    ...(validate(value) ? [] : validate.errors.map((one) => `${one.instancePath} ${one.message}`)),
    ...unknownFields(value, node),
  ];
}

const calls = await allCalls();

test("every REST request and reply is as the OpenAPI description has it", () => {
  // The description lists none of these for every route that gives them.
  const rest = calls.filter(({ route, status }) => route && ![304, 403, 422].includes(status));
  const called = new Set(rest.map(({ route }) => route));
  expect([
    Object.keys(ROUTES).filter((route) => !called.has(route.replace(" ", " /repos/{owner}/{repo}"))),
    called.size,
  ]).toEqual([[], Object.keys(ROUTES).length + 5]);
  const faults = rest.flatMap(({ route, line, body, status, reply }) => {
    const [method, path] = route.split(" ");
    const operation = openapi.paths[path]?.[method.toLowerCase()];
    if (!operation?.responses[status]) return `${route}: no such operation with status ${status}`;
    const query = [...new URLSearchParams(line.split("?")[1])].filter(([name, value]) => {
      const parameter = operation.parameters.find((one) => one.name === name);
      return !parameter || parameter.schema.enum?.includes(value) === false;
    });
    const json = (part) => part.content["application/json"].schema;
    // The schema requires them of a reply too, though its own text says that they are then ignored.
    const ignored = body?.in_reply_to && { commit_id: "", path: "" };
    const found = [
      ...query,
      ...(body ? faultsIn({ ...body, ...ignored }, json(operation.requestBody), false) : []),
      ...(reply ? faultsIn(reply, json(operation.responses[status]), true) : []),
    ];
    return found.map((fault) => `${route}: ${fault}`);
  });
  expect([...new Set(faults)]).toEqual([]);
});

test("Enterprise Server has no later version of the API yet", async () => {
  const server = await Bun.file(join(modules, "@octokit/openapi/generated/ghes-3.19.json")).text();
  expect([JSON.stringify(openapi), server].map((text) => text.includes("2026-03-10"))).toEqual([true, false]);
});
