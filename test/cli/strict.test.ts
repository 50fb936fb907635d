import { expect, test } from "bun:test";
import { parseArgs } from "citty";
import * as fc from "fast-check";
import { UsageError } from "../../src/base/errors.ts";
import { strictly } from "../../src/cli/strict.ts";
import { anyText, forAll } from "../support/property.ts";

const ARGS = {
  ref: { type: "positional" },
  merge: { type: "boolean", negativeDescription: "Don't" },
  follow: { type: "boolean", alias: "f" },
  model: { type: "string", valueHint: "M" },
  host: { type: "string", valueHint: "HOST,..." },
};
const WORDS = "7 --merge --no-merge -f --model --model= --model=a=b --host -- - --merge=1 --__proto__ --toString -fx";
const word = fc.oneof(fc.constantFrom(...WORDS.split(" ")), anyText);

test("any command line is refused as a usage error, or is put in a form that citty and a second pass read alike", async () => {
  await forAll(fc.array(word, { maxLength: 5 }), (typed) => {
    let plain: string[] | "help";
    try {
      plain = strictly("run", ARGS, typed);
    } catch (error) {
      return expect(error).toBeInstanceOf(UsageError);
    }
    if (plain === "help") return;
    expect(strictly("run", ARGS, plain)).toEqual(plain);
    expect(parseArgs(plain, ARGS)._).toEqual(plain.slice(plain.indexOf("--") + 1));
  });
});

test("a message arrives whole, whatever its words look like", async () => {
  const tell = { ref: ARGS.ref, "message...": { type: "positional" }, host: ARGS.host };
  await forAll(fc.array(word, { maxLength: 4 }), (middle) => {
    const message = ["Use", ...middle, "here"];
    fc.pre(middle.at(-1) !== "--host" && !middle.includes("--"));
    expect(strictly("tell", tell, ["7", ...message, "--host", "a"]).slice(-message.length - 1)).toEqual([
      "7",
      ...message,
    ]);
  });
});
