import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { SECOND } from "../../base/time.ts";
import type { Inbox } from "../../inbox/schema.ts";
import type { Report } from "../../status/schema.ts";
import { parseSince, wasAtWork } from "../../status/since.ts";
import { InboxList, Tiles } from "./inbox.tsx";
import { LiveRuns } from "./live.tsx";
import { Notice } from "./parts.tsx";
import { useReading } from "./server.ts";
import { Timeline } from "./timeline.tsx";

const PERIODS = { "12h": "12 hours", "24h": "24 hours", "3d": "3 days", "7d": "7 days" };
const MOST_RUNS_OF_A_HOST = 500;

interface HomeProps {
  status: Report | undefined;
  since: string;
  /** Otherwise the page says so already. */
  isInTouch: boolean;
  onChange(): void;
}

export function Home({ status, since, isInTouch, onChange }: HomeProps): VNode {
  const query = new URLSearchParams({ since });
  const statesIn = (report: Report | undefined): string =>
    report?.commands.map(({ id, state }) => id + state).join() ?? "";
  const night = useReading<Report>(`night?${query}`, 5 * SECOND, statesIn(status));
  // It asks GitHub, so it is read seldom, and whenever a Run has begun, died or ended.
  const inbox = useReading<Inbox>(`inbox?${query}`, 30 * SECOND, statesIn(status) + statesIn(night.answer));
  const waiting = inbox.answer?.items.length;
  useEffect(() => {
    document.title = waiting ? `(${waiting}) thirdshift` : "thirdshift";
  }, [waiting]);

  const all = [...(night.answer?.commands ?? []), ...(status?.commands ?? [])];
  const from = parseSince(since) ?? 0;
  const inPeriod = all.filter((one) => (one.ended_at ? Date.parse(one.ended_at) >= from : wasAtWork(one, from)));
  const runs = night.answer && [...new Map(inPeriod.map((command) => [command.id, command])).values()];
  const isCut = [...Map.groupBy(night.answer?.commands ?? [], ({ host }) => host).values()].some(
    ({ length }) => length >= MOST_RUNS_OF_A_HOST,
  );
  const trouble = isInTouch ? (inbox.trouble ?? night.trouble) : undefined;
  const isNews = ({ host }: { host: string }): boolean => !status?.unreachable.some((one) => one.host === host);
  return (
    <>
      <div class="heading">
        <h1 tabIndex={-1}>The last {Object.entries(PERIODS).find(([value]) => value === since)?.[1] ?? since}</h1>
        <nav class="choices" aria-label="Period">
          {Object.keys(PERIODS).map((value) => (
            <a key={value} href={`#/?since=${value}`} aria-current={value === since ? "true" : undefined}>
              {value}
            </a>
          ))}
        </nav>
      </div>
      {trouble && <Notice>{trouble.message}</Notice>}
      {inbox.answer?.unreachable.filter(isNews).map(({ host, reason }) => (
        <Notice key={host}>
          The Inbox of {host} is missing here: {reason}
        </Notice>
      ))}
      <Tiles totals={inbox.answer?.totals} />
      <InboxList inbox={inbox.answer} onChange={onChange} />
      <LiveRuns status={status} />
      <Timeline commands={runs} isCut={isCut} lacksHosts={Boolean(night.answer?.unreachable.length)} />
    </>
  );
}
