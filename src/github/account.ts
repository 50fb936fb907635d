// Who thirdshift is on GitHub, by the settings: an App, the holder of a command's token, or the user.

import { appKeyPath, githubHost, type Settings } from "../config/settings.ts";
import { App } from "./app.ts";
import { Client } from "./client.ts";
import { Credential } from "./credential.ts";
import { defaultApiUrl, fromCommand, fromEnvironment, type TokenSource } from "./token.ts";
import { onRefusal } from "./transport.ts";

export interface Server {
  github_host: string;
  api_url: string;
}

export interface Account {
  client: Client;
  credential: Credential;
  app: App | undefined;
}

export interface SignIn {
  settings: Settings;
  server: Server;
  /** What an App's token is narrowed to. */
  repository: string;
  onNewToken?(token: string): void;
  /** Goes between the App and its tokens. */
  keep?(mint: TokenSource): TokenSource;
}

export function serverOf(settings: Settings): Server {
  const host = githubHost(settings);
  return { github_host: host, api_url: settings.github.api_url ?? defaultApiUrl(host) };
}

/** Asks for no token yet. */
export function signIn(
  { settings, server, repository, onNewToken, keep = (mint) => mint }: SignIn,
  context: { readonly signal: AbortSignal },
): Account {
  // A restored Command keeps its server, and today's settings may be for another.
  const isSameServer = serverOf(settings).github_host === server.github_host;
  const { app_id, token_command } = isSameServer ? settings.github : {};
  const keyFile = appKeyPath(settings);
  const app = app_id && keyFile ? new App({ id: app_id, keyFile, apiUrl: server.api_url }, context) : undefined;
  const users = token_command ? fromCommand(token_command) : fromEnvironment(server.github_host);
  const credential = new Credential(app ? keep(() => app.mint(repository)) : users, onNewToken);
  return { client: new Client({ apiUrl: server.api_url, bearer: credential }, context), credential, app };
}

/** Whose token this is. Only a classic token has scopes, and an App's has no login. */
export async function readUser(client: Client): Promise<{ login?: string; scopes?: string[] }> {
  const reply = await client.reply("/user").catch(onRefusal([403, 404], undefined));
  const scopes = reply?.headers["x-oauth-scopes"];
  return { login: reply?.data.login, scopes: scopes?.split(/,\s*/).filter(Boolean) };
}
