/** An issue as someone typed it: a bare number, with its repository, or as a URL, which also has a host. */
export interface IssueRef {
  host?: string;
  repository?: string;
  issue: number;
  isPullRequest?: true;
}

const REPOSITORY = String.raw`(\w[\w-]*/(?!\.\.?(?:[/#]|$))[\w.-]+)`;
const NUMBER = String.raw`0*([1-9]\d{0,9})`;

export function parseIssueRef(typed: string): IssueRef | undefined {
  const text = typed.trim().replace(/^<(.*)>$/, "$1");

  const [, name, short] = new RegExp(`^(?:${REPOSITORY}#|#)?${NUMBER}$`).exec(text) ?? [];
  if (short) return { repository: name, issue: Number(short) };

  const url = String.raw`^(?:https?://)?(?:www\.)?([\w.-]+(?::\d+)?)/${REPOSITORY}/(issues|pull)/${NUMBER}(?:/(?:files|commits|checks|changes)(?:/[\w.]+)?)?/*(?:[?#].*)?$`;
  const [, host, repository, kind, number] = new RegExp(url, "i").exec(text) ?? [];
  if (!host) return undefined;
  const ref = { host: host.toLowerCase(), repository, issue: Number(number) };
  return kind?.toLowerCase() === "pull" ? { ...ref, isPullRequest: true } : ref;
}

/** `owner/repo`, or the URL of a repository as a browser or `git remote` spells it. */
export function parseRepository(typed: string): { host: string | undefined; repository: string } | undefined {
  const where = String.raw`(?:(?:[a-z+]+://)?(?:[^@/]+@)?(?:www\.)?([\w.-]+?)(?::\d+)?[:/])??`;
  const text = typed.trim().replace(/(\.git)?\/*$/i, "");
  const [, host, repository] = new RegExp(`^${where}${REPOSITORY}$`, "i").exec(text) ?? [];
  return repository ? { host: host?.toLowerCase(), repository } : undefined;
}

export function sameName(one: string, other: string): boolean {
  return one.toLowerCase() === other.toLowerCase();
}
