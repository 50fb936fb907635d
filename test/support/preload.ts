import { afterAll } from "bun:test";
import { undisposed } from "./undisposed.ts";

afterAll(() => {
  for (const world of undisposed) world.abandon();
  undisposed.clear();
});
