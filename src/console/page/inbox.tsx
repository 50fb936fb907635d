import type { VNode } from "preact";
import { count } from "../../base/text.ts";
import { formatDuration } from "../../base/time.ts";
import type { Inbox, InboxItem, Totals } from "../../inbox/schema.ts";
import { RestoreButton, StopButton, TellForm } from "./actions.tsx";
import { Badge, Empty, Notice, OutLink, RunLink, Section } from "./parts.tsx";

const MOST_ITEMS = 200;

export function Tiles({ totals }: { totals: Totals | undefined }): VNode {
  const unknown = totals?.runs_of_unknown_cost ? `, and ${count(totals.runs_of_unknown_cost, "Run")} unknown` : "";
  const tiles = [
    ["Merged", totals?.merged],
    ["Questions", totals?.questions],
    ["To review", totals?.reviews],
    ["Failed", totals?.failures],
    [`Cost${unknown}`, totals && `$${totals.cost_usd.toFixed(2)}`],
  ];
  return (
    <dl class="tiles card">
      {tiles.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value ?? "…"}</dd>
        </div>
      ))}
    </dl>
  );
}

export function InboxList({ inbox, onChange }: { inbox: Inbox | undefined; onChange(): void }): VNode {
  const { items = [], answered = [], paused = [], unchecked = [], unreachable = [] } = inbox ?? {};
  const nothing =
    unreachable.length > 0
      ? "Nothing needs you on the hosts that answered."
      : "Nothing needs you. Questions, reviews and failures will show here.";
  return (
    <Section title="Inbox" aside={items.length > 0 && <span class="count">{items.length}</span>}>
      {paused.map(({ hostname, reason }) => (
        <Notice key={hostname}>
          Pickup is paused on {hostname}: {reason}
        </Notice>
      ))}
      {unchecked[0] && (
        <Notice>GitHub could not be asked, so some of this may have been seen to: {unchecked[0].reason}</Notice>
      )}
      {items.length === 0 && <Empty>{inbox ? nothing : "Looking…"}</Empty>}
      {items.length > 0 && (
        <ul class="card rows">
          {items.slice(0, MOST_ITEMS).map((item) => (
            <Item key={item.id} item={item} onChange={onChange} />
          ))}
        </ul>
      )}
      {items.length > MOST_ITEMS && (
        <p class="muted">
          And {items.length - MOST_ITEMS} more, which <code>thirdshift inbox</code> lists.
        </p>
      )}
      {answered.map((item) => (
        <p class="muted" key={item.id}>
          <RunLink run={item} /> has its answer. Pickup goes on with it, or: <code class="step">{item.next_step}</code>
        </p>
      ))}
    </Section>
  );
}

function Item({ item, onChange }: { item: InboxItem; onChange(): void }): VNode {
  const { need, text, question, issue, pull_request, next_step, since, host } = item;
  return (
    <li class="item">
      <Badge word={need} />
      <div class="what">
        <RunLink run={item} />
        <p class={need === "answer" ? "question" : "muted"}>{question ?? text}</p>
        {need === "answer" && <TellForm run={item} about={item} isAnswer={true} onDone={onChange} />}
        {need === "failure" && <code class="step">{next_step}</code>}
      </div>
      <div class="side">
        <span class="muted small">
          {[host, `${formatDuration(Date.now() - Date.parse(since))} ago`].filter(Boolean).join(" · ")}
        </span>
        {need === "restore" &&
          (next_step.startsWith("thirdshift stop") ? (
            <StopButton run={item} onDone={onChange} />
          ) : (
            <RestoreButton run={item} onDone={onChange} />
          ))}
        {need === "review" && <OutLink href={pull_request ?? issue.url}>Review</OutLink>}
        {(need === "answer" || need === "failure") && <OutLink href={issue.url}>Issue</OutLink>}
      </div>
    </li>
  );
}
