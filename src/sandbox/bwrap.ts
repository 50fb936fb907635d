import { lstatSync } from "node:fs";
import { Unavailable } from "../base/errors.ts";
import { readIfPresent } from "../base/files.ts";
import { clip, oneLine } from "../base/text.ts";
import { formatDuration, SECOND } from "../base/time.ts";
import { exec } from "../proc/exec.ts";
import { View } from "./view.ts";

const SYSTEM = ["/usr", "/etc", "/sys", "/opt", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];
/** The first is often a link into /run, which is full of sockets and is never shown whole. */
const BEYOND_SYSTEM = ["/etc/resolv.conf", "/var/cache/fontconfig"];
const ROOTS_FILES = ["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-"];
const ROOTS_FOLDERS = ["/etc/ssh", "/etc/ssl/private"];

const ISOLATION = [
  ...["--unshare-user", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session"],
  ...["--cap-drop", "ALL"],
];

const LONGEST_TRIAL = 30 * SECOND;

const WAYS_OUT = "Or run agents unconfined, with --no-sandbox or sandbox.enabled = false.";

export function isRoot(): boolean {
  return process.getuid?.() === 0;
}

export function systemView(): View {
  const view = new View();
  for (const path of [...SYSTEM, ...BEYOND_SYSTEM]) view.show(path);
  if (!isRoot()) return view;
  for (const path of ROOTS_FILES) view.hide(path, "empty file");
  for (const path of ROOTS_FOLDERS) view.hide(path, "empty folder");
  return view;
}

/** What to put before a command to confine it. */
export function bwrapCommand(view: View, folder: string): string[] {
  const isInMemory = (path: string): boolean => path.startsWith("/dev/shm/");
  return [
    ...[findBwrap(), ...ISOLATION, ...view.toArguments((path) => !isInMemory(path))],
    // These cover whatever was shown of the host's own.
    ...["--proc", "/proc", "--dev", "/dev"],
    ...view.toArguments(isInMemory),
    // Root needs no capability to change the kernel's settings.
    ...(isRoot() ? ["--ro-bind", "/proc/sys", "/proc/sys"] : []),
    ...["--remount-ro", "/", "--chdir", folder, "--"],
  ];
}

/** For a command on a pty of its own, which it has to keep as its terminal. It can type into no other. */
export function onOwnTerminal(prefix: string[]): string[] {
  return prefix.filter((word) => word !== "--new-session");
}

/** Runs the real thing and gives a receipt, unless `earlier` is the receipt for just the same command. */
export async function trySandbox(view: View = systemView(), earlier?: string): Promise<string> {
  const command = [...bwrapCommand(view, "/"), "/bin/sh", "-c", ":"];
  const receipt = String(Bun.hash(command.join("\0")));
  if (receipt === earlier) return receipt;
  const { code, stderr, timedOut } = await exec(command, { cwd: "/", env: {}, timeout: LONGEST_TRIAL });
  if (timedOut) throw sandboxTrouble(`bwrap did not answer in ${formatDuration(LONGEST_TRIAL)}`);
  if (code !== 0) throw sandboxTrouble(stderr.trim() || `bwrap exited with ${code}`);
  return receipt;
}

/** bwrap's own failure, as against that of the command in it. */
export function throwIfNotStarted({ code, stderr }: { code: number | null; stderr: string }): void {
  if (code !== 0 && stderr.startsWith("bwrap: ")) throw sandboxTrouble(stderr);
}

/** A read-only mount doesn't stop a `connect`, so each socket that is being listened on has to be covered. */
export function socketFiles(): string[] {
  const paths = new Set(readIfPresent("/proc/net/unix")?.match(/(?<= )\/.*/g));
  return [...paths].filter((path) => {
    try {
      return lstatSync(path).isSocket();
    } catch {
      return false;
    }
  });
}

function findBwrap(): string {
  const path = Bun.which("bwrap", { PATH: process.env.PATH });
  if (path) return path;
  throw new Unavailable(
    process.platform === "linux"
      ? `The Sandbox needs bubblewrap, and bwrap is not on PATH. Install it: sudo apt install bubblewrap. ${WAYS_OUT}`
      : `The Sandbox needs Linux, with bubblewrap. ${WAYS_OUT}`,
  );
}

function sandboxTrouble(complaint: string): Unavailable {
  return new Unavailable(
    `The Sandbox can't start (${clip(oneLine(complaint), 300)}). ${cureFor(complaint)} ${WAYS_OUT}`,
  );
}

function cureFor(complaint: string): string {
  if (/execvp/.test(complaint)) return "Show that program and its interpreter with sandbox.read.";
  if (/uid map/.test(complaint)) return "On Ubuntu, give bwrap an AppArmor profile that grants `userns`.";
  if (/namespace|mount proc/i.test(complaint)) {
    return "Allow user namespaces; a container needs --security-opt seccomp=unconfined and systempaths=unconfined.";
  }
  return "Check that bubblewrap works here, and the paths in [sandbox].";
}
