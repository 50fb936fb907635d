// Left to itself, GitHub names a squash commit after a lone commit, and lists every Repair's message in it.
import type { Pull } from "../github/pulls.ts";
import type { Repository } from "../github/repository.ts";
import { editProse } from "../markdown/code.ts";
import { closesIssue } from "./body.ts";
import { defuseMessage } from "./defuse.ts";

export interface SquashCommit {
  commit_title: string;
  commit_message: string;
}

/** From the pull request as it stands, with whatever people have made of it. */
export function squashCommit(
  pull: Pull,
  { repository, issueNumber, trailers }: { repository: Repository; issueNumber: number; trailers: string[] },
): SquashCommit {
  const closing = `Closes #${issueNumber}`;
  const isOwnLine = (line: string): boolean => line === closing || line.startsWith("<sub>Made with thirdshift.");
  const visible = editProse(pull.body.replaceAll("\r\n", "\n"), (prose) => prose.replace(/<!--.*?-->/gs, ""));
  const words = visible
    .split("\n")
    .filter((line) => !isOwnLine(line))
    .join("\n");
  const paragraphs = [
    repository.squash_merge_commit_message !== "BLANK" && defuseMessage(words.replace(/\n{3,}/g, "\n\n").trim()),
    closesIssue(pull.body, repository.full_name, issueNumber) && closing,
    defuseMessage(trailers.join("\n")),
  ];
  return {
    commit_title: `${defuseMessage(pull.title)} (#${pull.number})`,
    commit_message: paragraphs.filter(Boolean).join("\n\n"),
  };
}

/** Those that must outlast the commits: a DCO check reads the one, and the other gives credit. */
export function trailersIn(messages: string[]): string[] {
  return [...new Set(messages.flatMap((message) => message.match(/^(Signed-off|Co-authored)-by: .+/gim) ?? []))];
}
