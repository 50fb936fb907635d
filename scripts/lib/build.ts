import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { readIfPresent, writeThenRename } from "../../src/base/files.ts";
import { pageAssets } from "../../src/console/assets.ts";

const PLATFORMS = ["linux-x64", "linux-arm64", "darwin-arm64", "darwin-x64"];
const HERE = `${process.platform}-${process.arch}`;
const STAMP = "dist/.built";

/** Otherwise the binary would read `.env`, and run the scripts of a `bunfig.toml`, in whatever folder it starts in. */
const ALWAYS = { autoloadDotenv: false, autoloadBunfig: false };

/** secretlint's rules look globals up by name, so the compiler can't prove by itself that these parts of Bun are unused. */
const UNUSED =
  `interpreter jit bundler macros test webassembly inspector profiler source-maps image archive sql redis s3
  ffi native-addons shell udp webview http3 websocket worker node-vm shadow-realm module-graph temporal bun-jsc ipc
  password xml color cookie csrf secrets url-pattern fs-router plugin html-rewriter cron markdown json5 diff mmap
  dialogs process-report open-in-editor`.split(/\s+/);

/**
 * Machine code is a third of the size, and starts faster. It is experimental in Bun and can't be cross-compiled, so it
 * is only used where it gets tested: on the platform of every test run, and for a release.
 */
const MACHINE_CODE = {
  aot: true,
  trim: { remove: UNUSED, locales: ["en"] },
  functionSource: false,
  disallowCodeGenerationFromStrings: "strict",
};
const TESTED_PLATFORM = "linux-x64";
const BYTECODE = { bytecode: true, splitting: true, minify: true };

/** The binary has no bundler and no files beside it, so it gets the Console's page ready made. */
async function pagePlugin(): Promise<Bun.BunPlugin> {
  const page = JSON.stringify(JSON.stringify(await pageAssets()));
  const contents = `export const pageAssets = async () => JSON.parse(${page});`;
  return {
    name: "the Console's page",
    setup(builder) {
      builder.onLoad({ filter: /console\/assets\.ts$/ }, () => ({ contents, loader: "js" }));
    },
  };
}

async function build(platform: string, outfile: string, isTested = platform === TESTED_PLATFORM): Promise<void> {
  const isMachineCode = platform === HERE && isTested;
  const target = platform === HERE ? {} : { target: `bun-${platform}` as Bun.Build.CompileTarget };
  const compile = { outfile, ...ALWAYS, ...target, ...(isMachineCode ? MACHINE_CODE : {}) };
  await Bun.build({
    entrypoints: ["src/main.ts"],
    format: "esm",
    plugins: [await pagePlugin()],
    compile,
    ...(isMachineCode ? {} : BYTECODE),
  });
  // Written in one piece, as an installed copy is, it lies in the page cache in large pages and starts a sixth sooner.
  const whole = readFileSync(outfile);
  writeThenRename(outfile, (temporary) => writeFileSync(temporary, whole, { mode: 0o755 }));
  console.error(`Built ${outfile} (${Math.round(Bun.file(outfile).size / 1e6)} MB)`);
}

/** A build takes seconds, and the tests ask for one each time. The stamp goes by content, that of the binary too. */
async function buildUnlessCurrent(outfile: string): Promise<void> {
  const sources = hashOfSources();
  const stamp = (): string => `${sources} ${existsSync(outfile) && Bun.hash(readFileSync(outfile))}\n`;
  if (readIfPresent(STAMP) === stamp()) return;
  await build(HERE, outfile);
  // After an edit meanwhile, the binary may have either text.
  if (hashOfSources() === sources) writeFileSync(STAMP, stamp());
}

function hashOfSources(): number | bigint {
  const inputs = ["package.json", "bun.lock", "tsconfig.json", import.meta.path, ...new Bun.Glob("src/**").scanSync()];
  return Bun.hash(
    inputs
      .sort()
      .flatMap((path) => [path, Bun.hash(readFileSync(path))])
      .join(),
  );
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
if (option === undefined) await buildUnlessCurrent("dist/thirdshift");
else if (option === "--release") await build(HERE, `dist/release/thirdshift-${HERE}`, true);
else if (option === "--all") await buildAll();
else throw new Error("Usage: scripts/build [--release | --all]");
