// Tell, stop and restore. What the command said is shown as it said it.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { MINUTE } from "../../base/time.ts";
import type { Command } from "../../status/schema.ts";
import { labelOf } from "./parts.tsx";
import { pathOf, type RunAddress } from "./route.ts";
import { call } from "./server.ts";

const DEADLINE = 5 * MINUTE;

interface Acting {
  run: RunAddress;
  onDone(output: string): void;
}

interface Action {
  act(body?: string): Promise<boolean>;
  isBusy: boolean;
  complaint: VNode | null;
}

function useAction({ run, onDone }: Acting, name: string): Action {
  const [isBusy, setBusy] = useState(false);
  const [error, setError] = useState("");
  const act = async (body?: string): Promise<boolean> => {
    setBusy(true);
    setError("");
    try {
      const signal = AbortSignal.timeout(DEADLINE);
      const { output } = await call<{ output: string }>(pathOf(run, name), { method: "POST", body, signal });
      onDone(output.trim());
      return true;
    } catch (trouble) {
      setError((trouble as Error).message);
      return false;
    } finally {
      setBusy(false);
    }
  };
  return {
    act,
    isBusy,
    complaint: error ? (
      <p class="complaint" role="alert">
        {error}
      </p>
    ) : null,
  };
}

interface Telling extends Acting {
  about: Pick<Command, "repository" | "issue">;
  isAnswer: boolean;
}

export function TellForm({ about, isAnswer, ...acting }: Telling): VNode {
  const { act, isBusy, complaint } = useAction(acting, "tell");
  const [label, verb] = isAnswer ? ["Your answer", "Answer"] : ["Tell the agent", "Tell"];
  const [text, setText] = useDraft(labelOf(about));
  const [wasSent, setSent] = useState(false);
  const send = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (isBusy || !text.trim()) return;
    const isSent = await act(text);
    setSent(isSent);
    if (isSent) setText("");
  };
  return (
    <form class="tell" onSubmit={send}>
      <textarea
        aria-label={label}
        placeholder={wasSent ? "Sent." : `${label}…`}
        required
        rows={1}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && send(event)}
      />
      <button type="submit" class="button primary" aria-disabled={isBusy}>
        {isBusy ? "Sending…" : verb}
      </button>
      {complaint}
    </form>
  );
}

/** It outlasts a reload, a visit to the Run's page, and a host that is out of reach for a moment. */
function useDraft(issue: string): [string, (text: string) => void] {
  const key = `thirdshift-draft ${issue}`;
  const [text, setText] = useState(sessionStorage.getItem(key) ?? "");
  const change = (typed: string): void => {
    sessionStorage.setItem(key, typed);
    setText(typed);
  };
  return [text, change];
}

export function RestoreButton(acting: Acting): VNode {
  const { act, isBusy, complaint } = useAction(acting, "restore");
  return (
    <>
      <button type="button" class="button primary" aria-disabled={isBusy} onClick={isBusy ? undefined : () => act()}>
        {isBusy ? "Restoring…" : "Restore"}
      </button>
      {complaint}
    </>
  );
}

/** It takes two presses that are no double click, since a stopped Run is never restored. */
export function StopButton(acting: Acting): VNode {
  const { act, isBusy, complaint } = useAction(acting, "stop");
  const [isArmed, setArmed] = useState(false);
  const press = ({ detail: clicks }: MouseEvent): void => {
    if (!isArmed) setArmed(true);
    else if (clicks < 2 && !isBusy) act();
  };
  return (
    <>
      <button
        type="button"
        class={`button ${isArmed ? "danger" : ""}`}
        aria-disabled={isBusy}
        onClick={press}
        onBlur={() => setArmed(false)}
      >
        {isBusy ? "Stopping…" : isArmed ? "Stop for good?" : "Stop"}
      </button>
      {complaint}
    </>
  );
}
