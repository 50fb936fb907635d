// Tell, stop and restore. What the command said is shown as it said it.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { pathOf, type RunAddress } from "./route.ts";
import { call } from "./server.ts";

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
      onDone((await call<{ output: string }>(pathOf(run, name), { method: "POST", body })).output.trim());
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

export function TellForm({ label, verb, ...acting }: Acting & { label: string; verb: string }): VNode {
  const { act, isBusy, complaint } = useAction(acting, "tell");
  const [text, setText] = useState("");
  const send = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (!isBusy && text.trim() && (await act(text))) setText("");
  };
  return (
    <form class="tell" onSubmit={send}>
      <textarea
        aria-label={label}
        placeholder={`${label}…`}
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

export function RestoreButton(acting: Acting): VNode {
  const { act, isBusy, complaint } = useAction(acting, "restore");
  return (
    <>
      <button type="button" class="button primary" aria-disabled={isBusy} onClick={() => isBusy || act()}>
        {isBusy ? "Restoring…" : "Restore"}
      </button>
      {complaint}
    </>
  );
}

/** It takes two presses, since a stopped Run is never restored. */
export function StopButton(acting: Acting): VNode {
  const { act, isBusy, complaint } = useAction(acting, "stop");
  const [isArmed, setArmed] = useState(false);
  const press = (): unknown => (isArmed ? isBusy || act() : setArmed(true));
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
