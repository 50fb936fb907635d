import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { CHROMIUM, launchBrowser, startConsole } from "../../../test/support/browser.ts";
import type { World } from "../../../test/support/world.ts";
import { range } from "./hosts.ts";
import { median, ms, report, timeOnce } from "./measure.ts";

/** From the request for a page until a browser shows its last part. */
export async function consolePages(world: World, home: string): Promise<void> {
  if (!CHROMIUM) return report("The Console", "no chromium");
  const { id, session_log } = world.record(1);
  const log = session_log.replace(world.home, home);
  const events = readFileSync(log, "utf8");
  const block = events.repeat(Math.ceil(5e6 / events.length));
  writeFileSync(log, "");
  for (const _block of range(100)) appendFileSync(log, block);

  const { address, origin } = await startConsole(world, [], { THIRDSHIFT_HOME: home });
  await using browser = await launchBrowser();
  const page = await browser.newPage();
  await page.goto(address);
  const timeToShow = async (path: string, ...texts: (string | RegExp)[]): Promise<number> => {
    const times: number[] = [];
    for (const _round of range(5)) {
      await page.goto("about:blank");
      const shown = (): Promise<unknown> => Promise.all(texts.map((text) => page.getByText(text).first().waitFor()));
      times.push(await timeOnce(() => page.goto(`${origin}/#/${path}`).then(shown)));
    }
    return median(times);
  };
  report(
    "The Console, 28 live and 100,000 ended: its first page, and that of a Run with a 500 MB Session log",
    `${ms(await timeToShow("", "Nothing needs you", /\d+ Runs/))} and ${ms(await timeToShow(`runs/${id}`, "$ sleep 3600"))}`,
  );
}
