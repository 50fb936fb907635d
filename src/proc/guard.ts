import { home } from "../config/paths.ts";
import { selfCommand, unmarkedEnvironment } from "./self.ts";

/**
 * Starts a shell that sleeps on a pipe from this process. However this process dies, the kernel closes the pipe, and
 * the shell sweeps by the mark. Dispose of the guard after an orderly end, when there is nothing left to sweep.
 */
export function startGuard(mark: string): Disposable {
  const script = 'trap "" HUP INT TERM; read _ || exec "$@"';
  const guard = Bun.spawn(["/bin/sh", "-c", script, "thirdshift-guard", ...selfCommand("_sweep", mark)], {
    cwd: "/",
    env: { ...unmarkedEnvironment(), THIRDSHIFT_HOME: home() },
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  guard.unref();
  return { [Symbol.dispose]: () => guard.kill("SIGKILL") };
}
