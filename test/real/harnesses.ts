// Each real CLI under a scratch HOME, with a made-up key and a model server on loopback.
import { realpathSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { ConfinedWorld } from "../support/world.ts";
import type { ModelServer } from "./model-server.ts";
import { CACHE, installTools } from "./tools.ts";

const modules = await installTools();

export const handsOver = (words) => ({ say: `${words}\n\n\`\`\`json\n{"result": "done"}\n\`\`\`` });

export const HARNESSES = {
  claude: {
    flags: ["--model", "sonnet", "--effort", "low"],
    sends: [/"model":"claude-sonnet/, /"effort":"low"/],
    instructions: ".claude/CLAUDE.md",
    views: (file_path) => ({ tool: "Read", input: { file_path } }),
    arrange(world, url) {
      Object.assign(world.env, { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: "made-up", CLAUDE_CODE_MAX_RETRIES: "1" });
      Object.assign(world.env, { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", CLAUDE_CODE_EFFORT_LEVEL: "max" });
    },
  },
  codex: {
    flags: ["--model", "gpt-6-sol", "--effort", "high"],
    sends: [/"model":"gpt-6-sol"/, /"effort":"high"/],
    instructions: ".codex/AGENTS.md",
    views: (path) => ({ run: `base64 '${path}'` }),
    arrange(world, url) {
      const provider = {
        name: "scripted",
        base_url: `${url}/v1`,
        wire_api: "responses",
        stream_max_retries: 0,
        request_max_retries: 0,
      };
      const config = {
        model_provider: "scripted",
        model_providers: { scripted: provider },
        analytics: { enabled: false },
      };
      world.write("user/.codex/config.toml", Bun.TOML.stringify(config));
    },
  },
  opencode: {
    flags: ["--model", "scripted/small", "--effort", "high"],
    sends: [/"model":"small"/, /"thinking":\{"type":"enabled"/],
    instructions: ".config/opencode/AGENTS.md",
    views: (filePath) => ({ tool: "read", input: { filePath } }),
    arrange(world, url) {
      const models = {
        small: {
          reasoning: true,
          modalities: { input: ["text", "image"], output: ["text"] },
          limit: { context: 200_000, output: 32_000 },
        },
      };
      const scripted = { npm: "@ai-sdk/anthropic", models, options: { baseURL: `${url}/v1`, apiKey: "made-up" } };
      world.write("user/.config/opencode/opencode.json", JSON.stringify({ provider: { scripted }, autoupdate: false }));
      Object.assign(world.env, { OPENCODE_DISABLE_MODELS_FETCH: "1", npm_config_registry: url });
    },
  },
  gemini: {
    flags: ["--model", "gemini-2.5-pro"],
    sends: [/models\/gemini-2\.5-pro:/],
    instructions: ".gemini/GEMINI.md",
    views: (file_path) => ({ tool: "read_file", input: { file_path } }),
    arrange(world, url) {
      const settings = {
        security: { auth: { selectedType: "gemini-api-key" } },
        privacy: { usageStatisticsEnabled: false },
        general: { maxAttempts: 1 },
      };
      world.write("user/.gemini/settings.json", JSON.stringify(settings));
      Object.assign(world.env, { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "made-up" });
    },
  },
};

export function worldWith(name, model: ModelServer, ...turns) {
  model.turns = turns;
  return withHarness(new ConfinedWorld({}, CACHE), name, model);
}

export function withHarness(world, name, model: ModelServer) {
  world.configure({ harness: { default: name } });
  // As `npm install --global` leaves it.
  world.program(name, null);
  symlinkSync(realpathSync(join(modules, ".bin", name)), join(world.bin, name));
  world.env.PATH += `:${dirname(Bun.which("node"))}:/usr/bin:/bin`;
  HARNESSES[name].arrange(world, model.url);
  return world;
}
