// The page's side of the API. The token is kept for this tab alone, and never in a cookie.
import { useEffect, useState } from "preact/hooks";

const TOKEN = "thirdshift-token";
const READING_DEADLINE = 20_000;

/** `lost` if the Console didn't answer, and `locked` if it wants another token. */
class Trouble extends Error {
  constructor(
    readonly kind: "lost" | "locked" | "refused",
    message: string,
  ) {
    super(message);
  }
}

/** Takes the token out of the address, where it would end up in the history and in copied links. */
export function takeToken(): boolean {
  const token = /^#([\da-f]{16,})$/.exec(location.hash)?.[1];
  if (!token) return false;
  sessionStorage.setItem(TOKEN, token);
  history.replaceState(null, "", "#/");
  return true;
}

export async function call<Answer>(path: string, init: RequestInit = {}): Promise<Answer> {
  const headers = { authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` };
  const lost = (): never => {
    throw new Trouble("lost", "The Console did not answer.");
  };
  const response = await fetch(`/api/${path}`, { ...init, headers }).catch(lost);
  const answer = await response.json().catch(lost);
  if (!response.ok) throw new Trouble(response.status === 401 ? "locked" : "refused", answer.error);
  return answer;
}

export interface Reading<Answer> {
  /** The last one, also while there is trouble. */
  answer?: Answer;
  at?: number;
  trouble?: Trouble;
}

/** Asks again after each pause, and at once when `cue` changes. A hidden tab asks nothing. */
export function useReading<Answer>(path: string, pauseMs: number, cue?: unknown): Reading<Answer> {
  const [reading, setReading] = useState<Reading<Answer> & { path: string }>({ path });
  useEffect(() => {
    const done = new AbortController();
    let timer: number | undefined;
    const read = async (): Promise<void> => {
      const signal = AbortSignal.any([done.signal, AbortSignal.timeout(READING_DEADLINE)]);
      const news = await call<Answer>(path, { signal }).then(
        (answer) => ({ answer, at: Date.now(), trouble: undefined }),
        (trouble: Trouble) => ({ trouble }),
      );
      if (done.signal.aborted) return;
      setReading((last) => ({ ...(last.path === path && last), ...news, path }));
      timer = window.setTimeout(readOnceSeen, news.trouble?.kind === "lost" ? 2000 : pauseMs);
    };
    const readOnceSeen = (): void => {
      if (document.hidden) document.addEventListener("visibilitychange", read, { once: true, signal: done.signal });
      else read();
    };
    read();
    return () => {
      done.abort();
      clearTimeout(timer);
    };
  }, [path, pauseMs, cue]);
  return reading.path === path ? reading : {};
}
