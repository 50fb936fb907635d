// Where the page is. It is all in the fragment, so a link survives a reload.

export interface RunAddress {
  id: string;
  host?: string;
}

export interface Route {
  run: RunAddress | undefined;
  since: string;
}

export function presentRoute(): Route {
  const [path = "", query] = location.hash.split("?");
  const parameters = new URLSearchParams(query);
  const id = /^#\/runs\/([\w-]+)$/.exec(path)?.[1];
  return {
    run: id ? { id, host: parameters.get("host") ?? undefined } : undefined,
    since: parameters.get("since") ?? "24h",
  };
}

/** Below `#/` for its page, and below `/api/` for its data. */
export function pathOf({ id, host }: RunAddress, part?: string): string {
  return `runs/${id}${part ? `/${part}` : ""}${host ? `?${new URLSearchParams({ host })}` : ""}`;
}
