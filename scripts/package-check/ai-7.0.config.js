// The AI SDK adapter's main tests, on the last release of `ai` 7.0. AI_SDK is that package's folder.
import { mergeConfig } from "vitest/config";
import base from "../../vitest.config.ts";

const alias = [{ find: /^ai(\/test)?$/, replacement: `${process.env.AI_SDK}/dist$1/index.js` }];

export default mergeConfig(base, { resolve: { alias } });
