import { render, type VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { SECOND } from "../../base/time.ts";
import type { Report } from "../../status/schema.ts";
import { Home } from "./home.tsx";
import { clock, Empty, Notice } from "./parts.tsx";
import { presentRoute } from "./route.ts";
import { RunPage } from "./run.tsx";
import { takeToken, useReading } from "./server.ts";

takeToken();
render(<Console />, document.body);

function Console(): VNode {
  const [route, setRoute] = useState(presentRoute);
  const [changes, setChanges] = useState(0);
  const { answer: status, at, trouble } = useReading<Report>("status", 2 * SECOND, changes);
  const noteChange = (): void => setChanges((before) => before + 1);

  useEffect(() => {
    const follow = (): void => {
      if (takeToken()) location.reload();
      setRoute(presentRoute());
    };
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  // As a new page would, for those who go by keyboard or by ear.
  useEffect(() => document.querySelector("h1")?.focus(), [route.run?.id]);

  const isLocked = trouble?.kind === "locked";
  return (
    <>
      <header>
        <a class="brand" href="#/">
          <img src="/icon.svg" alt="" width={24} height={24} /> thirdshift
        </a>
        <span class={`touch ${trouble ? "lost" : ""}`} role="status">
          {trouble ? "Out of touch" : status ? `Watching from ${status.hostname}` : "Connecting…"}
        </span>
      </header>
      <main>
        {trouble?.kind === "lost" && (
          <Notice>
            The page has lost touch{at && `, and shows how things stood at ${clock(at)}`}. It keeps trying. Check that{" "}
            <code>thirdshift console</code> and any ssh tunnel are still running.
          </Notice>
        )}
        {trouble?.kind === "refused" && <Notice>{trouble.message}</Notice>}
        {status?.unreachable.map(({ host, reason }) => (
          <Notice key={host}>
            {host} is unreachable, so its Runs are missing here: {reason}
          </Notice>
        ))}
        {status?.unreadable[0] && (
          <Notice>
            {status.unreadable[0].path} can't be read: {status.unreadable[0].reason}. Mend or remove it.
          </Notice>
        )}
        {isLocked && <Locked />}
        {!isLocked &&
          (route.run ? (
            <RunPage key={route.run.id} run={route.run} isInTouch={!trouble} />
          ) : (
            <Home status={status} since={route.since} isInTouch={!trouble} onChange={noteChange} />
          ))}
      </main>
    </>
  );
}

function Locked(): VNode {
  return (
    <>
      <h1>This tab has no token</h1>
      <Empty>
        Open the address that <code>thirdshift console</code> printed. It has a new token each time that it starts.
      </Empty>
    </>
  );
}
