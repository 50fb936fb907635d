import { messageOf } from "../base/errors.ts";

/** A `failed` check would stop a Run. Its message, and a warning's, ends with the fix. */
export interface Finding {
  name: string;
  status: "ok" | "warning" | "failed" | "absent";
  message: string;
}

export type Result = Omit<Finding, "name">;

export const ok = (message: string): Result => ({ status: "ok", message });
export const warning = (message: string): Result => ({ status: "warning", message });

export async function check(name: string, look: () => Result | Promise<Result>): Promise<Finding> {
  try {
    return { name, ...(await look()) };
  } catch (error) {
    return { name, status: "failed", message: messageOf(error) };
  }
}
