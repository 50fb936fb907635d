// Who has changed an issue's words. Its author always can, writer or not.

import * as v from "valibot";
import type { Repo } from "./client.ts";
import { Actor, type Voiced, withVoices } from "./voices.ts";

const QUERY = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) {
      createdAt
      lastEditedAt
      editor { __typename login }
      userContentEdits(first: 100) { nodes { editedAt editor { __typename login } } }
      timelineItems(last: 100, itemTypes: [RENAMED_TITLE_EVENT]) {
        nodes { ... on RenamedTitleEvent { createdAt actor { __typename login } } }
      }
    }
  }
}`;

const time = v.string();
const History = v.object({
  createdAt: time,
  lastEditedAt: v.nullish(time),
  editor: Actor,
  userContentEdits: v.nullish(v.object({ nodes: v.array(v.object({ editedAt: time, editor: Actor })) })),
  timelineItems: v.object({ nodes: v.array(v.object({ createdAt: time, actor: Actor })) }),
});

/** The edits of its body or its title in or after this second, by GitHub's clock. */
export async function editsSince(repo: Repo, number: number, since: string, bots: string[]): Promise<Voiced<object>[]> {
  const [owner, name] = repo.name.split("/");
  const Reply = v.object({ repository: v.object({ issue: History }) });
  const { issue } = (await repo.client.query(QUERY, { owner, name, number }, Reply)).repository;
  const edits = [
    // The first text is listed as an edit too.
    ...(issue.userContentEdits?.nodes ?? [])
      .filter(({ editedAt }) => editedAt !== issue.createdAt)
      .map(({ editedAt, editor }) => ({ at: editedAt, user: editor })),
    ...(issue.lastEditedAt ? [{ at: issue.lastEditedAt, user: issue.editor }] : []),
    ...issue.timelineItems.nodes.map(({ createdAt, actor }) => ({ at: createdAt, user: actor })),
  ];
  const recent = edits.filter(({ at }) => !(Date.parse(at) < Date.parse(since)));
  return withVoices(
    repo,
    recent.map(({ user }) => ({ user, body: "" })),
    bots,
  );
}
