import { livelyNight } from "../../test/support/night.ts";

await using hosts = new AsyncDisposableStack();
console.log("# Three hosts work through a night, with a fake GitHub, scripted agents and made-up times and costs…");
const world = await livelyNight(hosts);
const terminal = { stdout: "inherit", stderr: "inherit", env: { TERM: process.env.TERM } };

console.log("\n$ thirdshift inbox --fleet");
await world.spawn([world.binary, "inbox", "--fleet"], terminal).exited;

console.log("\n$ thirdshift console --fleet --port 0");
const server = world.spawn([world.binary, "console", "--fleet", "--port", "0"], { stderr: "inherit" });
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => server.kill());
for await (const chunk of server.stdout) {
  const address = Buffer.from(chunk).toString().trim();
  console.log(address);
  const opener = Bun.which(process.platform === "darwin" ? "open" : "xdg-open");
  if (opener && process.stdout.isTTY) Bun.spawn([opener, address], { stdio: ["ignore", "ignore", "ignore"] }).unref();
}
