import { Failure, TokenRejected, Transient } from "../base/errors.ts";
import { clipMiddle, oneLine } from "../base/text.ts";
import type { ExecResult } from "../proc/exec.ts";
import { type GitConfig, type GitContext, gitComplaint, lines, tryGit } from "./git.ts";
import { lsRefs } from "./ls-refs.ts";
import { scratchRepository } from "./scratch.ts";

/** GitHub can pack a large repository for minutes before it sends a byte. */
const STALL_SECONDS = 600;
const HEADS = "refs/heads/";
const LONGEST_REFUSAL = 30_000;

const NOT_LET_IN =
  /Authentication failed|could not read Username|returned error: 401|SAML SSO|Authentication required|Bad credentials/;
/** The token is known, but may not do this. No token may push to an archive. */
const DENIED = /^(?!.*was archived).*(returned error:|HTTP) 403/s;
const PASSING = new RegExp(
  [
    "returned error: (5\\d\\d|429|408)|HTTP (5\\d\\d|429|408)|Internal Server Error",
    "Could not resolve|Failed to connect|Couldn't connect|Connection (refused|reset|timed out)|Network is unreachable",
    "Operation too slow|timed out|Empty reply|(Recv|Send) failure|transfer closed|gnutls_handshake|SSL_read|dial tcp",
    "RPC failed; curl|fatal error in commit_refs|early EOF|unexpected disconnect",
  ].join("|"),
  "i",
);
const LASTING = /No space left|Disk quota|HTTP 4(0[0-79]|1\d|22)/;
const OUTAGE = /^remote: (fatal error in commit_refs|Internal Server Error)/i;

/** For something in the commits, which an agent may be able to mend. */
export class PushRefused extends Failure {
  constructor(by: string, output: string) {
    super(`It is refused by ${by}.`, clipMiddle(output.trim(), LONGEST_REFUSAL));
  }
}

/** Gives the token for each request, since one may not last. */
export interface Bearer {
  token(): Promise<{ value: string }>;
  /** What to throw for a rejected token: a Transient error if there is a new one, and else `error`. */
  afterRejection(token: string, error: TokenRejected): Promise<Error>;
  /** Another, if there is one, for a token that has lost a right. */
  insteadOf?(token: string): Promise<{ value: string }>;
  noteAccepted?(token: string): void;
}

/** The repository on GitHub, as git reaches it with the token. */
export class Remote {
  constructor(
    readonly context: GitContext,
    readonly url: string,
    private readonly bearer: Bearer,
  ) {}

  /** By name, what the refs point to that begin with one of these. */
  async refs(prefixes: string[]): Promise<Map<string, string>> {
    const { value } = await this.bearer.token();
    const refs =
      (await lsRefs(this.url, prefixes, authorizationFor(value), this.context.signal)) ?? (await this.#allRefs());
    return new Map([...refs].filter(([name]) => prefixes.some((prefix) => name.startsWith(prefix))));
  }

  /** The tips of those of the branches that exist. A name that ends in `*` stands for all that begin so. */
  async branches(names: string[]): Promise<Map<string, string>> {
    const refs = await this.refs(names.map((name) => HEADS + name.replace(/\*$/, "")));
    const isMeant = (branch: string): boolean =>
      names.some((name) => name === branch || (name.endsWith("*") && branch.startsWith(name.slice(0, -1))));
    return new Map(
      [...refs].map(([name, id]) => [name.slice(HEADS.length), id] as const).filter(([branch]) => isMeant(branch)),
    );
  }

  /** What GitHub says if the token may not push. Only git knows: the API's `permissions` is often wrong. */
  async refusalOfPush(): Promise<string | undefined> {
    using scratch = scratchRepository();
    // The one push that needs no commit. GitHub checks the right at its first request, which is all that a dry run makes.
    const args = ["push", "--dry-run", "--", this.url, `:refs/heads/thirdshift-${crypto.randomUUID()}`];
    const result = await this.tryGit(scratch.path, args);
    if (result.code === 0) return undefined;
    if (/returned error: 403|repository .* not found/.test(result.stderr)) return oneLine(result.stderr);
    throw transferError(args, result);
  }

  async git(cwd: string, args: string[]): Promise<string> {
    const result = await this.tryGit(cwd, args);
    if (result.code !== 0) throw transferError(args, result);
    return result.stdout;
  }

  /**
   * `cwd` must be a repository that no agent has configured. The user's own settings are out too: an unconfined agent can
   * edit them.
   */
  async tryGit(cwd: string, args: string[]): Promise<ExecResult> {
    const { value } = await this.bearer.token();
    const result = await this.#tryWith(value, cwd, args);
    const next = result.code !== 0 && DENIED.test(troubleIn(result)) && (await this.bearer.insteadOf?.(value));
    return next && next.value !== value ? this.#tryWith(next.value, cwd, args) : result;
  }

  async #tryWith(token: string, cwd: string, args: string[]): Promise<ExecResult> {
    const options = { config: this.#config(token), env: { GIT_CONFIG_GLOBAL: "/dev/null" } };
    const result = await tryGit(this.context, cwd, args, options);
    // A submodule's other host may ask for a login of its own.
    const isOurs = result.stderr.includes(`${URL.parse(this.url)?.origin}/`);
    if (result.code === 0 || !isOurs || !NOT_LET_IN.test(troubleIn(result))) return result;
    const rejection = new TokenRejected(`${gitComplaint(args, result)}. Check that the token is valid.`);
    throw await this.bearer.afterRejection(token, rejection);
  }

  async #allRefs(): Promise<Map<string, string>> {
    const output = await this.git("/", ["ls-remote", "--refs", "--", this.url]);
    return new Map(lines(output).map((line) => [line.replace(/^\S+\t/, ""), line.replace(/\t.*/, "")]));
  }

  #config(token: string): GitConfig {
    const { origin, hostname } = URL.parse(this.url) ?? { origin: "null", hostname: "" };
    const config: GitConfig = [
      ["credential.helper", ""],
      // A transfer times out when it stalls, however big it is.
      ["http.lowSpeedLimit", "1"],
      ["http.lowSpeedTime", String(STALL_SECONDS)],
    ];
    if (origin === "null") return config;
    return [
      ...config,
      // Scoped to this origin, so that a submodule or an LFS server elsewhere never sees the token.
      [`http.${origin}/.extraHeader`, `Authorization: ${authorizationFor(token)}`],
      [`url.${origin}/.insteadOf`, `git@${hostname}:`],
      [`url.${origin}/.insteadOf`, `ssh://git@${hostname}/`],
    ];
  }
}

function authorizationFor(token: string): string {
  return `Basic ${btoa(`x-access-token:${token}`)}`;
}

/** Without the words of a hook or a rule that declined a push. Those may quote a commit's message, and so say anything. */
function troubleIn({ stdout, stderr }: ExecResult): string {
  if (!/\[remote rejected\].*declined/.test(stdout)) return stderr;
  return stderr.replace(/^remote:.*/gm, (line) => (OUTAGE.test(line) ? line : ""));
}

export function transferError(args: string[], result: ExecResult): Failure {
  const [complaint, trouble] = [gitComplaint(args, result), troubleIn(result)];
  if (DENIED.test(trouble))
    return new TokenRejected(`${complaint}. Check that the token may still read and push here.`);
  if (PASSING.test(trouble) && !LASTING.test(trouble)) return new Transient(complaint);
  const [rejection] = /\[remote rejected\].*/.exec(result.stdout) ?? [];
  if (rejection && PASSING.test(rejection)) return new Transient(complaint);
  if (rejection && /refusing to allow .* workflow/.test(rejection)) {
    return new Failure(`${complaint}. Give the token the right to write workflows, or make that change by hand.`);
  }
  if (rejection)
    return new PushRefused("GitHub", `${result.stderr.replace(/^error: failed to push.*\n/m, "")}${rejection}`);
  return new Failure(complaint);
}
