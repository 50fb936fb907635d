import { rmSync } from "node:fs";
import { $ } from "bun";

const PLATFORMS = ["linux-x64", "linux-arm64", "darwin-arm64", "darwin-x64"];
const HERE = `${process.platform}-${process.arch}`;

/** Otherwise the binary would read `.env`, and run the scripts of a `bunfig.toml`, in whatever folder it starts in. */
const ALWAYS = ["--no-compile-autoload-dotenv", "--no-compile-autoload-bunfig"];

/**
 * Machine code is under a third of the size, and starts faster. It is experimental in Bun and can't be cross-compiled,
 * so it is only used for the platform on which the whole end-to-end suite has passed with it.
 */
const MACHINE_CODE = ["--aot", "--trim", "--disallow-code-generation-from-strings=strict"];
const MACHINE_CODE_PLATFORM = "linux-x64";
const BYTECODE = ["--bytecode", "--format=esm", "--splitting", "--minify"];

async function build(platform: string, outfile: string): Promise<void> {
  const target = platform === HERE ? [] : [`--target=bun-${platform}`];
  const flags = platform === HERE && platform === MACHINE_CODE_PLATFORM ? MACHINE_CODE : BYTECODE;
  const result = await $`bun build --compile ${ALWAYS} ${flags} ${target} src/main.ts --outfile ${outfile}`
    .nothrow()
    .quiet();
  if (result.exitCode !== 0) throw new Error(`${outfile} could not be built:\n${result.stderr}`);
  console.error(`Built ${outfile} (${Math.round(Bun.file(outfile).size / 1e6)} MB)`);
}

async function buildAll(): Promise<void> {
  rmSync("dist/release", { recursive: true, force: true });
  let checksums = "";
  for (const platform of PLATFORMS) {
    const name = `thirdshift-${platform}`;
    await build(platform, `dist/release/${name}`);
    checksums += `${Bun.CryptoHasher.hash("sha256", await Bun.file(`dist/release/${name}`).bytes(), "hex")}  ${name}\n`;
  }
  await Bun.write("dist/release/SHA256SUMS", checksums);
}

const [option] = process.argv.slice(2);
if (option !== undefined && option !== "--all") throw new Error("Usage: scripts/build [--all]");
await (option ? buildAll() : build(HERE, "dist/thirdshift"));
