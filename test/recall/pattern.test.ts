import { expect, test } from "vitest";
import { unicodePattern } from "../../src/recall/pattern.js";

const CLASSES = "L Lu Ll N M Cs Extended_Pictographic Variation_Selector sc=Han sc=Thai".split(" ");

test.each(CLASSES)("the quick form of the class %s has the same members", (name) => {
  const source = `[\\p{${name}}]`;
  const [quick, full] = [unicodePattern(source), new RegExp(source, "u")];
  const characters = Array.from({ length: 0x3100 }, (_, unit) => String.fromCharCode(unit));
  expect(characters.filter((text) => quick(text).test(text) !== full.test(text))).toEqual([]);
});
