import * as v from "valibot";
import { Unavailable } from "../base/errors.ts";
import type { Client } from "./client.ts";
import { parseRepository } from "./issue-ref.ts";
import { onRefusal } from "./transport.ts";

const maybe = v.nullish(v.boolean());

const Repository = v.object({
  id: v.optional(v.number()),
  // It becomes part of paths on this host.
  full_name: v.pipe(
    v.string(),
    v.check((name) => parseRepository(`${name}.git`)?.repository === name),
  ),
  default_branch: v.string(),
  clone_url: v.string(),
  private: maybe,
  archived: maybe,
  allow_merge_commit: maybe,
  allow_squash_merge: maybe,
  allow_rebase_merge: maybe,
  squash_merge_commit_message: v.nullish(v.string()),
});
export type Repository = v.InferOutput<typeof Repository>;

/** Follows a rename, so use the `full_name` of the result from here on. */
export async function readRepository(client: Client, name: string): Promise<Repository> {
  const repository = await client.get(`/repos/${name}`, Repository).catch(onRefusal([404], undefined));
  if (repository) return repository;
  throw new Unavailable(`${name} was not found on GitHub. Check its spelling, and that the token has access to it.`);
}
