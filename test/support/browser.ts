import { chromium } from "playwright-core";

export const CHROMIUM = Bun.which("chromium") ?? Bun.which("chromium-browser");
if (!CHROMIUM) {
  if (process.env.THIRDSHIFT_TEST_BROWSER === "required") throw new Error("There is no chromium on PATH.");
  console.error("Left out: the Console's tests in a browser. There is no chromium on PATH.");
}

export function launchBrowser() {
  return chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
}

/** Starts the Console, and gives its address, its token and its process. */
export async function startConsole(world, flags: string[] = [], env = {}) {
  const child = world.spawn([world.binary, "console", "--port", "0", ...flags], { env });
  const { value } = await child.stdout.getReader().read();
  const address = Buffer.from(value).toString().trim();
  const { origin, hash } = new URL(address);
  return { address, origin, token: hash.slice(1), child };
}
