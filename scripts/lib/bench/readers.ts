import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import { DEAD, plant } from "../../../test/support/records.ts";
import { BINARY, type World } from "../../../test/support/world.ts";
import { consolePages } from "./console.ts";
import { busyHost, homeWithHistory, range } from "./hosts.ts";
import { against, ms, report, type Subject, timeInTurn } from "./measure.ts";
import { comparePeers } from "./peers.ts";

/** The commands that only read records. */
export async function readers(): Promise<void> {
  await using world = await busyHost(28);
  const inHome = (home: string, ...args: string[]): Subject => ({
    command: [BINARY, ...args],
    env: { ...world.env, THIRDSHIFT_HOME: home },
  });
  const [bare, long] = [homeWithHistory(world, "bare", 0), homeWithHistory(world, "long", 100_000)];
  const empty = await emptyProgram(world);

  for (const args of [["status"], ["status", "--json"]]) {
    const [withHistory = 0, without = 0, floor = 0] = timeInTurn(
      [inHome(long, ...args), inHome(bare, ...args), empty],
      300,
    );
    report(`\`${args.join(" ")}\`, 28 live and 100,000 ended, against the empty program`, against(withHistory, floor));
    report("The same against no history", against(withHistory, without));
  }
  await comparePeers(world, inHome(homeWithHistory(world, "short", 1000), "status", "--json"));

  const ref = "acme/widgets#7";
  const dead = (home: string): void =>
    writeFileSync(join(plant(home, 99, { ...DEAD, home_id: homeId }).path, "../../open/99-20270102T031500Z-k3f9"), "");
  const homeId = readFileSync(join(bare, "id"), "utf8").trim();
  for (const args of [
    ["restore"],
    ["show", ref],
    ["logs", ref],
    ["wait", ref, "--timeout", "0"],
    ["stop", "acme/widgets#99"],
  ]) {
    const subjects = [long, bare].map((home) => ({
      ...inHome(home, ...args),
      exitCode: args[0] === "wait" ? 1 : 0,
      prepare: () => args[0] === "stop" && dead(home),
    }));
    const [withHistory = 0, without = 0] = timeInTurn(subjects, 100);
    report(
      `\`${args[0]}\` ${args[0] === "restore" ? "when idle" : "of an open Command"}, 100,000 ended, against no history`,
      against(withHistory, without),
    );
  }

  for (const [work, ...args] of [
    ["`show` of an ended Command by id", "show", "99-20270102T031500Z-k3f9"],
    ["`show` of an ended Command by issue", "show", "acme/widgets#99"],
    ["`status --all --limit 20`", "status", "--all", "--limit", "20"],
    ["`inbox`", "inbox"],
  ] as const) {
    const [withHistory = 0, without = 0] = timeInTurn([inHome(long, ...args), inHome(bare, ...args)], 100);
    report(`${work}, 100,000 ended, against no history`, against(withHistory, without));
  }
  const all = timeInTurn(
    [homeWithHistory(world, "middling", 10_000), long].map((home) => inHome(home, "status", "--all", "--json")),
    3,
  );
  report("`status --all --json`, 10,000 and 100,000 ended", all.map(ms).join(" and "));
  await consolePages(world, long);
  rmSync(long, { recursive: true });

  const [wide, crowded] = [homeWithHistory(world, "wide", 4000, 400), homeWithHistory(world, "crowded", 0)];
  const { path: _path, id: _id, ...live } = world.record(1);
  for (const number of range(252, 100)) plant(crowded, number, { ...live, issue: { ...live.issue, number } });
  rmSync(join(crowded, "logs/acme/widgets/commands/open/.complete"));
  const [overMany = 0, withMany = 0] = timeInTurn([inHome(wide, "status"), inHome(crowded, "status")], 50);
  report("`status` over 400 repositories", ms(overMany));
  report("`status` with 280 live", ms(withMany));
}

async function emptyProgram(world: World): Promise<Subject> {
  const program = join(world.dir, "empty");
  await $`${process.execPath} build --compile ${world.write("empty.ts", 'console.log("hi");')} --outfile ${program}`
    .cwd(world.dir)
    .quiet();
  return { command: [program], env: world.env };
}
