/**
 * A record's text without its `driver` field, which would take most of a listing's time. A line break in JSON is never
 * inside a string, so indentation tells where the field ends. Other layouts than thirdshift's own stay whole.
 */
export function withoutDriverState(text: string): string {
  const start = text.indexOf(',\n  "driver": {\n    "');
  const end = start < 0 ? -1 : text.indexOf("\n  }", start);
  return end < 0 ? text : text.slice(0, start) + text.slice(end + "\n  }".length);
}
