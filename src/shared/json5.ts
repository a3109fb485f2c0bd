// @ts-expect-error The package's single-file build has no types. It loads in a quarter of the time of the others.
import JSON5 from "json5/dist/index.min.mjs";

export const parseJson5: typeof import("json5").parse = JSON5.parse;
