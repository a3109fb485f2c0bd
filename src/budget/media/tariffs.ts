import { memoLatest } from "../../shared/memo.js";
import type { Pixels } from "./extent.js";

/** What a family of models charges for media, in tokens. */
export interface Tariff {
  image(pixels: Pixels | undefined, detail: string | undefined): number;
  /** Its picture and, where that is charged too, a usual amount of text. */
  page: number;
  audioSecond: number;
  videoSecond: number;
}

/** Providers scale images down, and this is near the usual ceiling. */
const USUAL_IMAGE = 1600;
const USUAL_PIXELS: Pixels = { width: 1024, height: 1024 };

function within({ width, height }: Pixels, longest: number, shortest: number = longest): Pixels {
  const scale = Math.min(1, longest / Math.max(width, height), shortest / Math.min(width, height));
  return { width: Math.max(1, Math.round(width * scale)), height: Math.max(1, Math.round(height * scale)) };
}

const squares = ({ width, height }: Pixels, side: number): number => Math.ceil(width / side) * Math.ceil(height / side);

const patches =
  (side: number, longest: number, most: number, each: number = 1): Tariff["image"] =>
  (pixels) =>
    (pixels ? Math.min(most, squares(within(pixels, longest), side)) : Math.min(most, USUAL_IMAGE)) * each;

const tiles =
  (base: number, each: number): Tariff["image"] =>
  (pixels = USUAL_PIXELS, detail = "auto") =>
    base + (detail === "low" ? 0 : each * squares(within(pixels, 2048, 768), 512));

const byDetail =
  (usual: string): Tariff["image"] =>
  (pixels, detail) => {
    const level = detail === undefined || detail === "auto" ? usual : detail;
    if (level === "low") return patches(32, 512, 256)(pixels, detail);
    if (level === "high") return patches(32, 2048, 2500)(pixels, detail);
    return (usual === "original" ? patches(32, 65_535, 30_000) : patches(32, 6000, 10_000))(pixels, detail);
  };

const OTHER: Tariff = {
  image: (pixels) => (pixels ? patches(28, 1568, USUAL_IMAGE)(pixels, undefined) : USUAL_IMAGE),
  page: 1500,
  audioSecond: 32,
  videoSecond: 300,
};
const openai = (image: Tariff["image"]): Partial<Tariff> => ({ image, audioSecond: 10 });

/** The first that matches the model's id applies. */
const FAMILIES: ReadonlyArray<[RegExp, Partial<Tariff>]> = [
  [/claude-(?:3|[a-z]+-4(?![.-][7-9](?!\d)))/, { image: patches(28, 1568, 1568), page: 2300 }],
  [/claude/, { image: patches(28, 2576, 4784), page: 3000 }],
  [/gpt-4o-mini/, openai(tiles(2833, 5667))],
  [/gpt-[\d.]+-mini/, openai(patches(32, 2048, 1536, 1.62))],
  [/gpt-[\d.]+-nano/, openai(patches(32, 2048, 1536, 2.46))],
  [/\bo4-mini/, openai(patches(32, 2048, 1536, 1.72))],
  [/gpt-(?:4|audio|realtime)/, openai(tiles(85, 170))],
  [/\bo[13]\b/, openai(tiles(75, 150))],
  [/gpt-5\.[23]/, openai(patches(32, 2048, 1536))],
  [/gpt-5\.[45]/, openai(byDetail("high"))],
  [/gpt-(?:5\.[6-9]|[6-9])/, openai(byDetail("original"))],
  [/gpt-5/, openai(tiles(70, 140))],
  [/gemini-[12]/, { image: (pixels = USUAL_PIXELS) => 258 * Math.min(8, squares(pixels, 768)), page: 258 }],
  [/gemini/, { image: () => 1120, page: 560, videoSecond: 100 }],
  [/pixtral/, { image: patches(16, 1024, 4096) }],
];

export const tariffOf: (model: string) => Tariff = memoLatest((model: string) => ({
  ...OTHER,
  ...FAMILIES.find(([family]) => family.test(model.toLowerCase()))?.[1],
}));
