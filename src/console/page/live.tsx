import type { VNode } from "preact";
import { formatDuration, SECOND } from "../../base/time.ts";
import type { Report } from "../../status/schema.ts";
import { Empty, noteOn, RunLink, Section, State } from "./parts.tsx";

export function LiveRuns({ status }: { status: Report | undefined }): VNode {
  const live = status?.commands.filter(({ state }) => state !== "died") ?? [];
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
        <Empty>{whyNone(status)}</Empty>
      )}
    </Section>
  );
}

/** Says that nothing is live only where that is known. */
function whyNone(status: Report | undefined): VNode | string {
  if (!status) return "Looking…";
  if (status.unreachable.length > 0) return "Nothing is live on the hosts that answered.";
  if (status.unreadable.length > 0) return "Nothing is live, of what could be read.";
  return (
    <>
      Nothing is live. Label an issue for Pickup, or run <code>thirdshift owner/repo#7 --detach</code>.
    </>
  );
}
