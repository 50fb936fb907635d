import type { HarnessName } from "../config/schema.ts";
import type { Adapter } from "./adapter.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { gemini } from "./gemini.ts";
import { opencode } from "./opencode.ts";

export const ADAPTERS: Record<HarnessName, Adapter> = { claude, codex, opencode, gemini };
