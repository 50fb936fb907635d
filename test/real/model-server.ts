// A scripted model on loopback that speaks enough of three vendors' APIs for the real CLIs to work against it.

export type Turn =
  | { run: string }
  /** Another tool than the shell. */
  | { tool: string; input: object }
  | { say: string; stop?: string }
  /** `error` is the body's, in the vendor's words. Without a status it ends a stream that has begun. */
  | { status?: number; headers?: object; error?: object }
  | "hang";

const id = () => crypto.randomUUID().slice(0, 8);

function eventStream(...events) {
  const text = events.map((data) => `${data.type ? `event: ${data.type}\n` : ""}data: ${JSON.stringify(data)}\n\n`);
  return new Response(text.join(""), { headers: { "content-type": "text/event-stream" } });
}

/** Each finds the CLI's shell tool in a request, and words a turn as its vendor would. */
const VENDORS = [
  {
    path: /\/messages$/,
    shellTool: (request) => request.tools?.find(({ name }) => /^bash$/i.test(name))?.name,
    answer({ run, say, stop, tool: other, input = run && { command: run } }, tool, request) {
      const usage = { input_tokens: 100, output_tokens: 20 };
      const message = {
        id: `msg_${id()}`,
        type: "message",
        role: "assistant",
        model: request.model,
        content: [],
        usage,
      };
      const block = input
        ? { type: "tool_use", id: `toolu_${id()}`, name: other ?? tool, input: {} }
        : { type: "text", text: "" };
      const delta = input
        ? { type: "input_json_delta", partial_json: JSON.stringify(input) }
        : { type: "text_delta", text: say };
      return eventStream(
        { type: "message_start", message },
        { type: "content_block_start", index: 0, content_block: block },
        { type: "content_block_delta", index: 0, delta },
        { type: "content_block_stop", index: 0 },
        { type: "message_delta", delta: { stop_reason: stop ?? (input ? "tool_use" : "end_turn") }, usage },
        { type: "message_stop" },
      );
    },
  },
  {
    path: /\/responses$/,
    // Models in codex's catalogue get one tool, which runs JavaScript that can call the shell.
    shellTool: (request) => (request.input?.some(({ type }) => type === "additional_tools") ? "exec" : undefined),
    answer({ run, say, error }, name) {
      if (error) return eventStream({ type: "response.failed", response: { id: `resp_${id()}`, error } });
      const script = `text(await tools.exec_command(${JSON.stringify({ cmd: run, yield_time_ms: 30_000 })}))`;
      const item = run
        ? { type: "custom_tool_call", call_id: `call_${id()}`, name, input: script }
        : { type: "message", id: `msg_${id()}`, role: "assistant", content: [{ type: "output_text", text: say }] };
      const response = { id: `resp_${id()}`, usage: { input_tokens: 100, output_tokens: 20, total_tokens: 120 } };
      return eventStream(
        { type: "response.created", response },
        { type: "response.output_item.done", item },
        { type: "response.completed", response },
      );
    },
  },
  {
    path: /:(streamG|g)enerateContent$/,
    shellTool: (request) =>
      JSON.stringify(request.tools ?? []).includes('"run_shell_command"') ? "run_shell_command" : undefined,
    answer({ run, say, tool, input = run && { command: run } }, name, _request, path) {
      const parts = [input ? { functionCall: { name: tool ?? name, args: input } } : { text: say }];
      const usageMetadata = { promptTokenCount: 100, candidatesTokenCount: 20, totalTokenCount: 120 };
      const reply = { candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }], usageMetadata };
      return path.includes(":stream") ? eventStream(reply) : Response.json(reply);
    },
  },
];

export class ModelServer {
  /** One for each request that offers a shell; the last repeats. */
  turns: (Turn | ((request: string) => Turn))[] = [];
  /** The path and body of each such request. */
  requests: string[] = [];
  /** The `Authorization` header of each. */
  logins: string[] = [];
  #server = Bun.serve({ hostname: "127.0.0.1", port: 0, idleTimeout: 0, fetch: (request) => this.#answer(request) });
  url = this.#server.url.origin;

  async #answer(request: Request) {
    const path = new URL(request.url).pathname;
    const vendor = VENDORS.find((one) => one.path.test(path));
    if (!vendor) return new Response(null, { status: 404 });
    const body = await request.json();
    const tool = vendor.shellTool(body);
    // CLIs also ask for titles and the like.
    if (!tool) return vendor.answer({ say: "Aside" }, tool, body, path);

    this.requests.push(`${path} ${JSON.stringify(body)}`);
    this.logins.push(request.headers.get("authorization"));
    const next = this.turns.length > 1 ? this.turns.shift() : this.turns[0];
    const turn = typeof next === "function" ? next(this.requests.at(-1)) : next;
    if (turn === "hang") return new Promise(() => {});
    if (!turn.status) return vendor.answer(turn, tool, body, path);
    return Response.json(
      { type: "error", error: turn.error ?? { type: "api_error", code: turn.status, message: "scripted refusal" } },
      turn,
    );
  }

  [Symbol.dispose]() {
    this.#server.stop(true);
  }
}
