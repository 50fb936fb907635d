import { shellQuote } from "../base/text.ts";

export function answerStep(id: string): string {
  return `thirdshift tell ${shellQuote(id)} "<your answer>"`;
}

/** The same step, typed on another machine. A Run has to start on the host that has its conversation. */
export function stepOn(host: string | undefined, step: string): string {
  if (!host || !step.startsWith("thirdshift ")) return step;
  const [, command, rest] = /^(thirdshift [a-z]+) (.*)$/s.exec(step) ?? [];
  if (command) return `${command} --host ${shellQuote(host)} ${rest}`;
  return `ssh ${shellQuote(host)} ${shellQuote(`PATH=$PATH:~/.local/bin ${step} --detach`)}`;
}
