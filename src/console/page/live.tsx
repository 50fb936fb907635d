import type { VNode } from "preact";
import { formatDuration, SECOND } from "../../base/time.ts";
import type { Command } from "../../status/schema.ts";
import { Empty, noteOn, RunLink, Section, State } from "./parts.tsx";

export function LiveRuns({ commands }: { commands: Command[] | undefined }): VNode {
  const live = commands?.filter(({ state }) => state !== "died") ?? [];
  return (
    <Section title="Live" aside={live.length > 0 && <span class="count">{live.length}</span>}>
      {live.length > 0 ? (
        <ul class="card rows">
          {live.map((command) => (
            <li class="item" key={command.id}>
              <State command={command} />
              <div class="what">
                <RunLink run={command} />
                <p class="muted one-line">{noteOn(command)}</p>
              </div>
              <span class="side muted small">
                {command.host ?? command.hostname} · {command.harness} ·{" "}
                {formatDuration((command.stage?.age_seconds ?? 0) * SECOND)}
              </span>
            </li>
          ))}
        </ul>
      ) : (
        <Empty>
          Nothing is live. Label an issue for Pickup, or run <code>thirdshift owner/repo#7 --detach</code>.
        </Empty>
      )}
    </Section>
  );
}
