// How each CLI words its stream and its exits, as observed on the real programs.

const after = (args, flag) => (args.includes(flag) ? args[args.indexOf(flag) + 1] : undefined);
const STATUS = { login: 401, model: 404, limit: 429, overload: 500 };

/** `turns` counts the conversation's finished turns, this one included: some CLIs report running totals. */
export const DIALECTS = {
  claude: (id) => {
    const message = (type, block) => ({
      type,
      message: { id: crypto.randomUUID(), content: [block], usage: { input_tokens: 10 } },
      parent_tool_use_id: null,
      session_id: id,
    });
    const result = { type: "result", subtype: "success", session_id: id, permission_denials: [] };
    return {
      resumed: (args) => after(args, "--resume"),
      start: (args) => [
        { type: "system", subtype: "init", session_id: id, model: `claude-${after(args, "--model") ?? "opus"}-5` },
      ],
      say: (text) => [message("assistant", { type: "text", text })],
      tool: (call, command) => [message("assistant", { type: "tool_use", id: call, name: "Bash", input: { command } })],
      toolDone: (call, _command, content) => [message("user", { type: "tool_result", tool_use_id: call, content })],
      finish: (text, turns) => [
        {
          ...result,
          is_error: false,
          result: text,
          total_cost_usd: 0.25 * turns,
          usage: { input_tokens: 100, output_tokens: 20 },
        },
      ],
      fail: (kind, resetsAt) => ({
        code: 1,
        events: [
          ...(resetsAt
            ? [
                {
                  type: "rate_limit_event",
                  session_id: id,
                  rate_limit_info: { status: "rejected", resetsAt: resetsAt / 1000 },
                },
              ]
            : []),
          { ...message("assistant", { type: "text", text: "API Error" }), error: "unknown" },
          {
            ...result,
            is_error: true,
            terminal_reason: "api_error",
            api_error_status: STATUS[kind],
            result: `API Error: ${STATUS[kind]}`,
          },
        ],
      }),
      lost: () => ({
        code: 1,
        events: [
          {
            ...result,
            is_error: true,
            errors: ["No conversation found"],
            startup_failure_reason: "resume_target_not_found",
          },
        ],
        stderr: `No conversation found with session ID: ${id}`,
      }),
    };
  },

  codex: (id) => {
    const item = (call, command, rest) => ({
      id: call,
      type: "command_execution",
      command: `/bin/bash -lc '${command}'`,
      ...rest,
    });
    const messages = {
      login: "unexpected status 401 Unauthorized: Incorrect API key provided",
      model: "The model does not exist",
      limit: "You’ve hit your usage limit. Upgrade to Pro",
      overload: "Selected model is at capacity. Please try a different model.",
    };
    return {
      resumed: (args) => after(args, "resume"),
      start: () => [{ type: "thread.started", thread_id: id }, { type: "turn.started" }],
      say: (text) => [{ type: "item.completed", item: { id: "said", type: "agent_message", text } }],
      tool: (call, command) => [{ type: "item.started", item: item(call, command, { status: "in_progress" }) }],
      toolDone: (call, command, output) => [
        { type: "item.completed", item: item(call, command, { status: "completed", aggregated_output: output }) },
      ],
      finish: (_text, turns) => [
        { type: "turn.completed", usage: { input_tokens: 100 * turns, output_tokens: 20 * turns } },
      ],
      fail: (kind) => ({ code: 1, events: [{ type: "turn.failed", error: { message: messages[kind] } }] }),
      lost: () => ({
        code: 1,
        events: [],
        stderr: `Error: thread/resume: thread/resume failed: no rollout found for thread id ${id}`,
      }),
    };
  },

  opencode: (id) => {
    const event = (type, part = {}) => ({ type, sessionID: id, part });
    return {
      resumed: (args) => after(args, "--session"),
      start: () => [],
      say: (text) => [event("step_start"), event("text", { text })],
      tool: () => [event("step_start")],
      toolDone: (callID, command, output) => [
        event("tool_use", { tool: "bash", callID, state: { status: "completed", input: { command }, output } }),
        event("step_finish", { reason: "tool-calls" }),
      ],
      finish: () => [event("step_finish", { reason: "stop", tokens: { input: 100, output: 20 }, cost: 0.25 })],
      fail: (kind) => ({
        code: 1,
        events: [
          {
            type: "error",
            sessionID: id,
            error: { name: "APIError", data: { message: kind, statusCode: STATUS[kind] } },
          },
        ],
      }),
      lost: () => ({ code: 1, events: [], stderr: "\x1b[91m\x1b[1mError: \x1b[0mSession not found" }),
    };
  },

  gemini: (id) => ({
    resumed: (args) => after(args, "--resume"),
    start: (args) => [{ type: "init", session_id: id, model: after(args, "-m") ?? "gemini-pro" }],
    say: (text) =>
      [text.slice(0, 3), text.slice(3)].map((content) => ({
        type: "message",
        role: "assistant",
        content,
        delta: true,
      })),
    tool: (tool_id, command) => [
      { type: "tool_use", tool_name: "run_shell_command", tool_id, parameters: { command } },
    ],
    toolDone: (tool_id, _command, output) => [{ type: "tool_result", tool_id, status: "success", output }],
    finish: () => [{ type: "result", status: "success", stats: { input_tokens: 100, output_tokens: 20 } }],
    fail: (kind) => ({
      code: kind === "model" ? 1 : STATUS[kind] % 256,
      events: [
        {
          type: "result",
          status: "error",
          error: { message: `[API Error: ${kind === "model" ? "model not found" : kind}]` },
        },
      ],
    }),
    lost: () => ({ code: 42, events: [], stderr: "Error resuming session: Invalid session identifier" }),
  }),
};
