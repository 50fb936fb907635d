// For JSON whose shape changes with each release of its maker, such as a Harness's stream.
// These readers take any value and never throw.

export function field(value: unknown, path: string): unknown {
  let found = value;
  for (const key of path.split(".")) found = typeof found === "object" && found ? Reflect.get(found, key) : undefined;
  return found;
}

export function text(value: unknown, path: string): string {
  const found = field(value, path);
  return typeof found === "string" ? found : "";
}

export function number(value: unknown, path: string): number {
  const found = field(value, path);
  return typeof found === "number" && Number.isFinite(found) ? found : 0;
}

export function list(value: unknown, path: string): unknown[] {
  const found = field(value, path);
  return Array.isArray(found) ? found : [];
}

export function parseJson(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}
