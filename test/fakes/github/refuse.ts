export function refuse(status, message, headers = {}) {
  return Response.json({ message }, { status, headers });
}
