import { existsSync, rmSync } from "node:fs";
import { Failure } from "../base/errors.ts";
import { readIfPresent, replaceFile } from "../base/files.ts";
import { oneLine } from "../base/text.ts";
import { SECOND } from "../base/time.ts";
import { home, secretsPath } from "../config/paths.ts";
import { loadSettings } from "../config/settings.ts";
import { TOKEN_VARIABLES } from "../github/token.ts";
import { type ExecResult, exec } from "../proc/exec.ts";
import { selfCommand, unset } from "../proc/self.ts";
import { LAUNCHD_LABEL, launchdUnits, type ServiceSpec, SYSTEMD_NAME, systemdUnits, type UnitFile } from "./units.ts";

/** How one init system is told to run `thirdshift pickup`. */
interface Manager {
  units(spec: ServiceSpec): UnitFile[];
  enable(units: UnitFile[]): string[][];
  disable: string[];
  isEnabled: string[];
}

const TIMER = `${SYSTEMD_NAME}.timer`;
const systemd: Manager = {
  units: systemdUnits,
  enable: () => [
    ["systemctl", "--user", "daemon-reload"],
    ["systemctl", "--user", "enable", "--now", TIMER],
  ],
  disable: ["systemctl", "--user", "disable", "--now", TIMER],
  isEnabled: ["systemctl", "--user", "is-active", TIMER],
};

const uid = String(process.getuid?.());
const launchd: Manager = {
  units: launchdUnits,
  enable: (units) => units.map(({ path }) => ["launchctl", "bootstrap", `gui/${uid}`, path]),
  disable: ["launchctl", "bootout", `gui/${uid}/${LAUNCHD_LABEL}`],
  isEnabled: ["launchctl", "print", `gui/${uid}/${LAUNCHD_LABEL}`],
};

const manager = process.platform === "darwin" ? launchd : systemd;

export const LINGER_FIX = 'sudo loginctl enable-linger "$USER"';

export function serviceUnits(): UnitFile[] {
  return manager.units({ command: selfCommand("pickup"), home: home(), path: process.env.PATH ?? "/usr/bin:/bin" });
}

export async function installService(): Promise<UnitFile[]> {
  const units = serviceUnits();
  for (const { path, text } of units) await replaceFile(path, text);
  // launchd refuses to load a job that is loaded already.
  if (manager === launchd) await ask(manager.disable);
  for (const command of manager.enable(units)) {
    const { code, stderr } = await ask(command);
    if (code === 0) continue;
    throw new Failure(
      `Wrote ${units.map(({ path }) => path).join(" and ")}, but \`${command.join(" ")}\` failed: ${oneLine(stderr)}. ` +
        `Run this again from a login session${manager === systemd ? `, or after: ${LINGER_FIX}` : ""}`,
    );
  }
  return units;
}

/** Runs that the service started go on. */
export async function uninstallService(): Promise<UnitFile[]> {
  const installed = serviceUnits().filter(({ path }) => existsSync(path));
  if (installed.length === 0) return [];
  await ask(manager.disable);
  for (const { path } of installed) rmSync(path);
  if (manager === systemd) await ask(["systemctl", "--user", "daemon-reload"]);
  return installed;
}

export async function serviceState(): Promise<"not installed" | "not running" | "running"> {
  if (!serviceUnits().every(({ path }) => existsSync(path))) return "not installed";
  return (await ask(manager.isEnabled)).code === 0 ? "running" : "not running";
}

/** Without lingering, systemd starts a user's services at login rather than at boot, and ends them at logout. */
export async function lacksLingering(): Promise<boolean> {
  if (manager !== systemd) return false;
  return !(await ask(["loginctl", "show-user", uid, "--property=Linger"])).stdout.includes("yes");
}

/** What to do, if the token is only in this shell's variables, which the service doesn't get. */
export async function tokenGap(): Promise<string | undefined> {
  const path = secretsPath(home());
  const { app_id, token_command } = loadSettings().github;
  if (app_id || token_command) return undefined;
  const variable = TOKEN_VARIABLES.find((name) => process.env[name]);
  if (!variable) return undefined;
  if (new RegExp(`^(${TOKEN_VARIABLES.join("|")})=.`, "m").test(readIfPresent(path) ?? "")) return undefined;
  const env = { ...process.env, ...unset(TOKEN_VARIABLES) };
  if ((await exec(["gh", "auth", "token"], { env, timeout: 15 * SECOND })).code === 0) return undefined;
  return `the service has no GitHub token, so it can restore nothing. Put ${variable}=… in ${path}`;
}

function ask(command: string[]): Promise<ExecResult> {
  return exec(command, { timeout: 30 * SECOND });
}
