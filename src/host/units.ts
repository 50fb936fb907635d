import { homedir } from "node:os";
import { join } from "node:path";

import { secretsPath } from "../config/paths.ts";

/** As in the first release, so that installing again replaces its units. */
export const SYSTEMD_NAME = "thirdshift-restore";
export const LAUNCHD_LABEL = "thirdshift.restore";

/** A delegated scope is not stopped when one of its processes runs out of memory. */
const IN_A_SCOPE = "systemd-run --user --scope --quiet --collect -p TasksMax=infinity -p Delegate=yes --";

export interface ServiceSpec {
  /** The command line of `thirdshift pickup`. */
  command: string[];
  home: string;
  path: string;
}

export interface UnitFile {
  path: string;
  text: string;
}

export function systemdUnits({ command, home, path }: ServiceSpec): UnitFile[] {
  const folder = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "systemd/user");
  // Through env, because systemd refuses a program whose own path holds quotes or backslashes.
  const words = command.map((word) => systemdQuote(word).replaceAll("$", "$$$$"));
  const service = `[Unit]
Description=thirdshift Pickup

[Service]
Type=oneshot
# In a scope, Runs get a SIGTERM at shutdown. Left in a finished unit they would only be killed.
ExecStart=/usr/bin/env ${IN_A_SCOPE} ${words.join(" ")}
Environment=${systemdQuote(`THIRDSHIFT_HOME=${home}`)} ${systemdQuote(`PATH=${path}`)}
EnvironmentFile=-${secretsPath(home)
    .replace(/[\\*?[]/g, "\\$&")
    .replaceAll("%", "%%")
    .replace(/\p{Cc}/gu, "?")}
# The Runs must outlive this command, and one agent that runs out of memory must not end the others.
KillMode=process
OOMPolicy=continue
TasksMax=infinity
`;
  const timer = `[Unit]
Description=Run thirdshift pickup at boot and every minute

[Timer]
OnActiveSec=1s
OnUnitInactiveSec=1min
AccuracySec=1s

[Install]
WantedBy=timers.target
`;
  return [
    { path: join(folder, `${SYSTEMD_NAME}.service`), text: service },
    { path: join(folder, `${SYSTEMD_NAME}.timer`), text: timer },
  ];
}

export function launchdUnits({ command, home, path }: ServiceSpec): UnitFile[] {
  const string = (value: string): string => `<string>${Bun.escapeHTML(value)}</string>`;
  // launchd has no environment files, so a shell reads the secrets.
  const script = 'set -a; [ ! -f "$0" ] || . "$0"; exec "$@"';
  const text = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${string(LAUNCHD_LABEL)}
  <key>ProgramArguments</key>
  <array>
    ${["/bin/sh", "-c", script, secretsPath(home), ...command].map(string).join("\n    ")}
  </array>
  <key>EnvironmentVariables</key>
  <dict>
    <key>THIRDSHIFT_HOME</key>${string(home)}
    <key>PATH</key>${string(path)}
  </dict>
  <key>RunAtLoad</key><true/>
  <key>StartInterval</key><integer>60</integer>
  <key>AbandonProcessGroup</key><true/>
</dict>
</plist>
`;
  return [{ path: join(homedir(), "Library/LaunchAgents", `${LAUNCHD_LABEL}.plist`), text }];
}

function systemdQuote(word: string): string {
  const escaped = word.replace(/["\\]/g, "\\$&").replaceAll("%", "%%");
  return `"${escaped.replace(/\p{Cc}/gu, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`)}"`;
}
