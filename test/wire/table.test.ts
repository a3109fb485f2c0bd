import { describe, expect, test } from "vitest";
import { agentsRoutes } from "./routes/agents.js";
import { aiSdkChatRoutes, aiSdkRoutes } from "./routes/ai-sdk.js";
import { clientRoutes } from "./routes/clients.js";
import { langchainRoutes } from "./routes/langchain.js";
import { bill } from "./scenarios/bill.js";
import { cache } from "./scenarios/cache.js";
import { limits } from "./scenarios/limits.js";
import { media } from "./scenarios/media.js";
import { reasoning } from "./scenarios/reasoning.js";
import { recall } from "./scenarios/recall.js";
import { refusals } from "./scenarios/refusals.js";
import { serverSide } from "./scenarios/server-side.js";
import { stageFor } from "./stage.js";

const TABLE = { media, refusals, "server-side": serverSide, cache, reasoning, limits, bill, recall };
const ROUTES = [...clientRoutes, ...aiSdkRoutes, ...langchainRoutes, ...agentsRoutes];
const routesFor = (topic: string) => (topic === "cache" ? [...ROUTES, ...aiSdkChatRoutes] : ROUTES);
const NO_STREAM = ["gemini", "bedrock"];

for (const [topic, scenarios] of Object.entries(TABLE))
  for (const { name, apis, setting, streams, play } of scenarios)
    describe(`${topic}: ${name}`, () => {
      for (const route of routesFor(topic).filter(({ api }) => apis.includes(api)))
        for (const stream of streams && !NO_STREAM.includes(route.api) ? [false, true] : [false])
          test(`${route.name}${stream ? ", streaming" : ""}`, async () => {
            const stage = stageFor(route, { ...setting, stream });
            try {
              await play(stage);
            } finally {
              expect
                .soft([...new Set(stage.server.violations)].join("\n"), "rules of the API that were broken")
                .toBe("");
            }
            await stage.expectBillToAddUp();
          });
    });
