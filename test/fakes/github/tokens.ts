// The kinds of token and what each may do, by GitHub's documentation and its users' reports.
import { generateKeyPairSync, verify } from "node:crypto";
import { refuse } from "./refuse.ts";

const PREFIXES = { classic: "ghp", "fine-grained": "github_pat", installation: "ghs" };
const FINE_GRAINED = { contents: "write", pull_requests: "write", issues: "write", actions: "write", statuses: "read" };

/** The permission that each route needs, by its path. The first that matches counts. */
const NEEDS = [
  [/check-runs/, "checks"],
  [/\/status$/, "statuses"],
  [/\/actions\//, "actions"],
  [/\/merge$|\/git\/|\/branches\/(?<!rules\/branches\/)/, "contents"],
  [/\/pulls/, "pull_requests"],
  [/\/issues/, "issues"],
];

export class Token {
  value: string;
  expiresAt = Infinity;
  /** For a fine-grained token or an installation's. */
  permissions = null;
  repositories = null;
  /** True while an organisation's single sign-on hasn't authorised it. */
  lacksSso = false;

  constructor(
    public kind: keyof typeof PREFIXES,
    fields = {},
  ) {
    this.value = `${PREFIXES[kind]}_${crypto.randomUUID().replaceAll("-", "")}`;
    Object.assign(this, fields);
    // No fine-grained token can be given `checks`.
    if (kind === "fine-grained") this.permissions = { ...FINE_GRAINED, ...this.permissions, checks: undefined };
  }

  may(permission, level) {
    return !this.permissions || [level, "write"].includes(this.permissions[permission]);
  }

  reaches(repo) {
    return !this.repositories || this.repositories.includes(repo.name);
  }

  /** GitHub's refusal of this call in a repository, if it refuses. */
  refusalOf(method, path, repo) {
    if (!this.reaches(repo)) return refuse(404, "Not Found");
    if (this.lacksSso) {
      const url = "https://github.com/orgs/acme/sso?authorization_request=A1";
      return refuse(403, "Resource protected by organization SAML enforcement.", {
        "x-github-sso": `required; url=${url}`,
      });
    }
    const [, permission] = NEEDS.find(([pattern]) => pattern.test(path)) ?? [];
    if (!permission || this.may(permission, method === "GET" ? "read" : "write")) return undefined;
    return refuse(
      403,
      `Resource not accessible by ${this.kind === "installation" ? "integration" : "personal access token"}`,
    );
  }
}

let keys = null;

export class FakeApp {
  id = 4242;
  slug = "night-shift";
  granted = { ...FINE_GRAINED, checks: "read", workflows: "write", administration: "write" };
  installedOn = ["acme/widgets", "acme/gears"];
  lifetimeMs = 3_600_000;
  minted: Token[] = [];

  constructor(private github) {
    keys ??= generateKeyPairSync("rsa", { modulusLength: 2048 });
  }

  /** As the App's settings page gives it. */
  get privateKey() {
    return keys.privateKey.export({ type: "pkcs1", format: "pem" });
  }

  /** The calls that take a JWT. Undefined for any other. */
  answer(call, jwt, url) {
    const [, repository] = /^\/repos\/(.+)\/installation$/.exec(url.pathname) ?? [];
    const isMint = url.pathname === "/app/installations/77/access_tokens";
    if (!repository && !isMint && url.pathname !== "/app") return undefined;
    const fault = this.#faultOf(jwt);
    if (fault) return refuse(401, fault, { date: new Date(this.github.now()).toUTCString() });
    if (isMint) {
      call.route = "POST /app/installations/{installation_id}/access_tokens";
      return this.#mint(call.body);
    }
    call.route = repository ? "GET /repos/{owner}/{repo}/installation" : "GET /app";
    if (!repository) return { id: this.id, slug: this.slug };
    return this.installedOn.includes(repository.toLowerCase())
      ? { id: 77, permissions: this.granted }
      : refuse(404, "Not Found");
  }

  #faultOf(jwt) {
    const [header, claims, signature = ""] = jwt.split(".");
    if (!verify("sha256", Buffer.from(`${header}.${claims}`), keys.publicKey, Buffer.from(signature, "base64url"))) {
      return "A JSON web token could not be decoded";
    }
    const { iss, iat, exp } = JSON.parse(Buffer.from(claims, "base64url").toString());
    const now = this.github.now() / 1000;
    if (Number(iss) !== this.id) return "Integration not found";
    if (iat > now)
      return "'Issued at' claim ('iat') must be an Integer representing the time that the assertion was issued";
    return exp < now || exp > now + 600 ? "'Expiration time' claim ('exp') is too far in the future" : undefined;
  }

  #mint({ repositories, permissions = this.granted }) {
    const exceeds = ([name, level]) => ![level, "write"].includes(this.granted[name]);
    if (Object.entries(permissions).some(exceeds))
      return refuse(422, "The permissions requested are not granted to this installation.");
    const token = this.github.addToken("installation", {
      permissions,
      repositories: repositories?.map((name) => `acme/${name.toLowerCase()}`) ?? this.installedOn,
      expiresAt: this.github.now() + this.lifetimeMs,
    });
    this.minted.push(token);
    return Response.json(
      { token: token.value, expires_at: new Date(token.expiresAt).toISOString(), permissions },
      { status: 201 },
    );
  }
}
