// What has to be shown for the programs on PATH to run. Their folders often lie beside secrets, so it is little.
import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { isWithin } from "../base/files.ts";
import type { Environment } from "../proc/self.ts";
import { entriesOf, follow } from "./links.ts";
import { readPlainFile } from "./untrusted.ts";

/** A folder with one of these in it is a whole installation: a venv, conda, Go, a JDK, Homebrew, a version manager. */
const INSTALLATION_SIGNS = ["pyvenv.cfg", "conda-meta", "pkg/tool", "lib/jvm.cfg", "Cellar", "shims", "lib/rustlib"];
const BESIDE_PROGRAMS = ["lib", "lib64", "libexec", "include", "share"];
const OF_MAVEN = ["boot", "conf"];
/** Where a program on PATH finds the real one, by that program's name. */
const MANAGED = new Map([
  ["rustup", [".rustup"]],
  ["volta", [".volta/tools"]],
  ["mise", [".local/share/mise"]],
  ["asdf", [".asdf", ".tool-versions"]],
  ["uv", [".local/share/uv/python"]],
  ["pnpm", [".local/share/pnpm/global"]],
]);
/** Each names a toolchain, or the certificates that the network needs. */
const PATH_VARIABLES = [
  ...["RUSTUP_HOME", "GOROOT", "JAVA_HOME", "ANDROID_HOME", "DOTNET_ROOT", "PLAYWRIGHT_BROWSERS_PATH"],
  ...[
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "GIT_SSL_CAINFO",
    "REQUESTS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",
  ],
];
/** Their links stay within the system, and there are thousands. */
const SYSTEM_FOLDERS = ["/usr/bin", "/usr/sbin", "/bin", "/sbin"];

export interface Host {
  env: Environment;
  home: string;
  /** True for a real path that must not be shown, or whose links an agent may have made. */
  isOffLimits(real: string): boolean;
}

/** `programs` are needed even if they are not on PATH. */
export function toolchainPaths(host: Host, programs: string[]): string[] {
  const paths = new Set<string>();
  const add = (path: string): boolean => {
    if (paths.has(path) || !isAbsolute(path) || host.isOffLimits(follow(path).real)) return false;
    paths.add(path);
    return true;
  };
  const addProgram = (path: string): void => {
    const { real } = follow(path);
    if (!isProgram(real) || !add(path) || isWithin(real, "/usr")) return;
    const packages = /^.*?\/node_modules(?=\/)/.exec(real)?.[0];
    if (packages) add(packages);
    else if (addInstallationOf(dirname(real))) addFolder(dirname(real));
  };
  const addInstallationOf = (folder: string): boolean => {
    const around = installationAround(folder, host.home);
    for (const path of around) add(path);
    return around.includes(dirname(folder));
  };
  const addFolder = (folder: string): void => {
    if (SYSTEM_FOLDERS.includes(folder) || !add(folder)) return;
    addInstallationOf(follow(folder).real);
    for (const entry of entriesOf(folder)) {
      if (entry.isSymbolicLink()) addProgram(join(folder, entry.name));
      for (const path of MANAGED.get(entry.name) ?? []) add(join(host.home, path));
    }
  };

  for (const folder of host.env.PATH?.split(":") ?? []) addFolder(folder);
  for (const program of programs) for (const path of [program, ...namedInWrapper(program)]) addProgram(path);
  for (const name of PATH_VARIABLES) add(host.env[name] ?? "");
  return [...paths];
}

/** mise's choice of versions. The same file often has tokens, under `[env]`. */
export function miseSettings(home: string): { path: string; text: string } | undefined {
  const path = join(home, ".config/mise/config.toml");
  try {
    const { tools = {} } = Bun.TOML.parse(readFileSync(path, "utf8")) as { tools?: object };
    return { path, text: Bun.TOML.stringify({ tools }) ?? "" };
  } catch {
    return undefined;
  }
}

function installationAround(folder: string, home: string): string[] {
  const prefix = dirname(folder);
  if (basename(folder) === ".bin" && basename(prefix) === "node_modules") return [prefix];
  if (!["bin", "sbin", "shims"].includes(basename(folder)) || prefix === home) return [];
  // Programs keep their data, logins included, in ~/.local/share.
  if (prefix === join(home, ".local")) return [join(prefix, "lib")];
  const isProject =
    existsSync(join(prefix, ".git")) && !["shims", "Cellar"].some((sign) => existsSync(join(prefix, sign)));
  if (!isProject && INSTALLATION_SIGNS.some((sign) => existsSync(join(prefix, sign)))) return [prefix];
  const names = existsSync(join(prefix, "bin/m2.conf")) ? [...BESIDE_PROGRAMS, ...OF_MAVEN] : BESIDE_PROGRAMS;
  return names.map((name) => join(prefix, name)).filter((path) => existsSync(path));
}

/** Installers often put a few lines of shell on PATH, which start the real program by its full path. */
function namedInWrapper(program: string): string[] {
  const text = readPlainFile(follow(program).real) ?? "";
  if (!text.startsWith("#!")) return [];
  const lines = text.split("\n").filter((line, index) => index === 0 || /\bexec /.test(line));
  return lines.flatMap((line) => line.match(/(?<=^#!|[\s"'])\/[^\s"']+/g) ?? []);
}

/** A link to anything else, such as a key, is not followed. */
function isProgram(real: string): boolean {
  try {
    const stats = statSync(real);
    return stats.isFile() && (stats.mode & 0o111) !== 0;
  } catch {
    return false;
  }
}
