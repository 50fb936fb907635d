// An attached person's shell may hand the agent secrets that the driver has never had. Only the driver writes the
// Ledger, so their traces lie beside the conversation.

import { join } from "node:path";
import * as v from "valibot";
import { readJsonIfValid, replaceFile } from "../base/files.ts";
import { sandboxPath } from "../config/paths.ts";
import { type Ledger, SecretTrace } from "../ledger/schema.ts";
import { type Secrets, withTracesOf } from "./secrets.ts";

type LedgerAddress = Pick<Ledger, "repository" | "branch">;

export function attachedSecrets(place: LedgerAddress): SecretTrace[] {
  return readJsonIfValid(pathOf(place), v.array(SecretTrace)) ?? [];
}

export function noteAttachedSecrets(place: LedgerAddress, secrets: Secrets): Promise<void> {
  return replaceFile(pathOf(place), JSON.stringify(withTracesOf(attachedSecrets(place), secrets)));
}

function pathOf({ repository, branch }: LedgerAddress): string {
  return join(sandboxPath(repository, branch), "attached-secrets");
}
