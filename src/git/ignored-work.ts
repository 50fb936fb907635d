// Which of the files that git ignores may be source that a pattern caught by mistake.
import { basename, dirname, join } from "node:path";
import { namesIn } from "../base/files.ts";
import { isPlainPath, readPlainFile } from "../sandbox/untrusted.ts";

/** What installing, building and testing make, wherever it is. */
const MADE_FOLDERS = `node_modules bower_components venv __pycache__ site-packages Pods _build htmlcov test-results
  playwright-report`.split(/\s+/);
/** Output at the root of a project, and deeper down as likely the name of a module. */
const OUTPUT_FOLDERS = "vendor env deps build dist out output target obj coverage tmp temp log logs".split(" ");
const MADE_FILES =
  /\.(log|tmp|map|tsbuildinfo|py[cod]|[oad]|so|dylib|dll|pdb|exe|class|jar|wasm|tgz|out|lcov|lock|egg-info|(deps|runtimeconfig)\.json)$|(^|\/)(package-lock\.json|pnpm-lock\.yaml)$/;
const MANIFEST =
  /^(package\.json|Cargo\.toml|go\.mod|pyproject\.toml|setup\.py|Makefile|CMakeLists\.txt|pom\.xml|build\.gradle.*|.*\.\w\wproj|mix\.exs|composer\.json|Gemfile)$/;
/** Tools keep their own things under names that begin with a dot. People write these. */
const HAND_WRITTEN =
  /^\.(env|vscode$|github$|devcontainer$|config$|\w+rc$|(?!pnp\.).+\.([cm]?[jt]s|ya?ml|toml)$|\w+rc\.json$)/;
const FIXTURE_PACKAGES = /(^|\/)(_*fixtures?_*|testdata)\/(.*\/)?node_modules\/$/;

const SOURCE = /\.([cm]?[jt]sx?|py|rb|go|rs|java|kt|swift|cs|php|c|cc|cpp|h|hpp|sh|sql|vue|svelte|exs?)$/;
const GENERATED = /generated|[._]gen[./]|[._]pb2?[._]|version\.py$|\.(d\.ts|min\.js)$/i;

/** A folder with more of them than this stands for them all. */
const MOST_NAMED = 500;

/** From entries of `git status`, which may be folders. */
export function ignoredWork(workspace: string, ignored: string[]): string[] {
  return ignored.flatMap((path) => {
    if (isHandMadePackages(workspace, path)) return filesIn(workspace, path).take(MOST_NAMED).toArray();
    if (!mayBeWork(path)) return [];
    return path.endsWith("/") ? workIn(workspace, path) : path;
  });
}

/** Worth a Resume, where the rest is only worth keeping. */
export function looksLikeSource(path: string): boolean {
  return SOURCE.test(path) && !GENERATED.test(path);
}

/** By their paths in the Workspace. It follows no link. */
export function* filesIn(workspace: string, folder: string): Generator<string> {
  if (!isPlainPath(workspace, folder)) return;
  for (const name of new Bun.Glob("**").scanSync({ cwd: join(workspace, folder), dot: true })) yield folder + name;
}

/** A package manager leaves a file of its own there, whose name begins with a dot. */
function isHandMadePackages(workspace: string, path: string): boolean {
  return FIXTURE_PACKAGES.test(path) && !namesIn(join(workspace, path)).some((name) => name.startsWith("."));
}

function mayBeWork(path: string): boolean {
  const names = path.split("/").filter(Boolean);
  const isMade = (name: string): boolean =>
    MADE_FOLDERS.includes(name) || (name.startsWith(".") && !HAND_WRITTEN.test(name));
  return !names.some(isMade) && !MADE_FILES.test(names.join("/"));
}

function workIn(workspace: string, folder: string): string[] {
  const parent = dirname(folder);
  const isAtRoot = parent === "." || namesIn(join(workspace, parent)).some((name) => MANIFEST.test(name));
  if (isAtRoot && OUTPUT_FOLDERS.includes(basename(folder))) return [];
  const isText = (file: string): boolean => readPlainFile(join(workspace, file))?.includes("\0") === false;
  // bin holds compiled programs in one project, and scripts in the next.
  const isWork = (file: string): boolean => mayBeWork(file) && (basename(folder) !== "bin" || isText(file));
  const files = filesIn(workspace, folder)
    .filter(isWork)
    .take(MOST_NAMED + 1)
    .toArray();
  return files.length > MOST_NAMED ? [folder] : files;
}
