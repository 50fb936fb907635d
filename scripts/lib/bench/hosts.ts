import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { textOfRecord } from "../../../src/record/checksum.ts";
import { until } from "../../../test/support/until.ts";
import { ConfinedWorld, type World } from "../../../test/support/world.ts";

export function range(length: number, first = 1): number[] {
  return Array.from({ length }, (_, index) => first + index);
}

/** A host with real Runs, each of whose agents is in a long tool call at every launch. */
export async function busyHost(runs: number): Promise<World> {
  const world = new ConfinedWorld({ host: { max_sessions: runs }, ci: { poll_seconds: 5 } });
  world.agent.script(...Array(5).fill([{ sh: "sleep 3600" }]));
  for (const issue of range(runs)) {
    world.repo.addIssue(issue);
    await world.run(`acme/widgets#${issue}`, "--detach");
  }
  await until(() => world.records().every((record) => record.activity?.tool_running));
  return world;
}

/** Another home with the same live Commands, and with ended copies of one of them spread over repositories. */
export function homeWithHistory(world: World, name: string, ended: number, repositories = 1): string {
  const home = join(world.dir, name);
  for (const part of ["logs", "id", "config.toml"]) {
    cpSync(join(world.home, part), join(home, part), { recursive: true });
  }
  const model = JSON.parse(readFileSync(world.record(1).path, "utf8"));
  for (const index of range(ended, 0)) {
    const repository = index % repositories === 0 ? "acme/widgets" : `acme/repository-${index % repositories}`;
    const folder = join(home, "logs", repository, "commands/issue");
    if (index < repositories) world.write(join(folder, ".keep"), "");
    const started_at = new Date(Date.UTC(2020, 0) + index * 60_000).toISOString();
    const [issue, id] = [
      { ...model.issue, number: 1000 + index },
      `${1000 + index}-${started_at.replace(/[-:]|\.\d+/g, "")}-k3f9`,
    ];
    const record = { ...model, repository, issue, started_at, ended_at: started_at, outcome: "merged" };
    writeFileSync(join(folder, `${id}.command.json`), textOfRecord(record));
    writeFileSync(join(folder, `${id}.log`), "");
  }
  return home;
}
