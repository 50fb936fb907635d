import { $ } from "bun";

const SAFE = ["--no-compile-autoload-dotenv", "--no-compile-autoload-bunfig"];
await $`bun build --compile ${SAFE} --bytecode --format=esm --splitting --minify src/main.ts --outfile dist/thirdshift`.quiet();
