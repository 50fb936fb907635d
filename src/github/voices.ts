// Whose words a comment or a review holds, which decides what they may do.

import * as v from "valibot";
import type { Client, Repo } from "./client.ts";
import { markerIn } from "./marker.ts";
import { whoCanWrite } from "./writers.ts";

export const Author = v.nullish(v.object({ login: v.string(), type: v.nullish(v.string()) }));
type Author = v.InferOutput<typeof Author>;

/** A `bot` is one of `review.bots`. `thirdshift` is any home's. Of an `unknown` one GitHub won't tell the rights. */
export type Voice = "writer" | "bot" | "thirdshift" | "stranger" | "unknown";

export type Voiced<Post> = Post & { by: string; voice: Voice; marker: string[] };

/** Copilot signs its inline comments with another name than its reviews. */
const ALIASES: Record<string, string> = { copilot: "copilot-pull-request-reviewer" };

const ownLogins = new WeakMap<Client, string>();

export async function withVoices<Post extends { user?: Author; body: string }>(
  repo: Repo,
  posts: Post[],
  bots: string[],
): Promise<Voiced<Post>[]> {
  const people = posts.flatMap(({ user }) => (user && !isApp(user) ? user.login : []));
  const writers = await whoCanWrite(repo, [...new Set(people)]);
  const hasDoubtfulMarker = posts.some(({ user, body }) => user && !writers.has(user.login) && markerIn(body));
  const own = hasDoubtfulMarker ? await ownLogin(repo.client) : "";

  const voiceOf = (user: Author, isMarked: boolean): Voice => {
    if (!user || writers.get(user.login) === false) return "stranger";
    if (isMarked && (writers.get(user.login) || isSameBot(user.login, own))) return "thirdshift";
    if (!isApp(user) && !writers.has(user.login)) return "unknown";
    if (bots.some((bot) => isSameBot(bot, user.login))) return "bot";
    return isApp(user) ? "stranger" : "writer";
  };
  return posts.map((post) => {
    const marker = markerIn(post.body);
    const voice = voiceOf(post.user, marker !== undefined);
    return { ...post, by: post.user?.login ?? "ghost", voice, marker: voice === "thirdshift" && marker ? marker : [] };
  });
}

export function isTrusted({ voice }: { voice: Voice }): boolean {
  return voice === "writer" || voice === "bot";
}

/** GraphQL, and people, leave out the `[bot]` that REST has. */
export function isSameBot(one: string, other: string): boolean {
  const plain = (login: string): string => {
    const name = login.toLowerCase().replace(/\[bot\]$/, "");
    return Object.hasOwn(ALIASES, name) ? (ALIASES[name] ?? name) : name;
  };
  return plain(one) === plain(other);
}

/** An account as GraphQL gives it. */
export const Actor = v.nullish(
  v.pipe(
    v.object({ __typename: v.string(), login: v.string() }),
    v.transform(({ __typename, login }) => ({ login, type: __typename })),
  ),
);

function isApp({ login, type }: NonNullable<Author>): boolean {
  return type === "Bot" || login.endsWith("[bot]");
}

/** `/user` is closed to an App's token. */
async function ownLogin(client: Client): Promise<string> {
  const Reply = v.object({ viewer: v.object({ login: v.string() }) });
  const login = ownLogins.get(client) ?? (await client.query("query { viewer { login } }", {}, Reply)).viewer.login;
  ownLogins.set(client, login);
  return login;
}
