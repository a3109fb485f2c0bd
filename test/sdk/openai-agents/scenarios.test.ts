import { chatProtocol } from "../support/chat-protocol.js";
import { responsesProtocol } from "../support/responses-protocol.js";
import { describeScenarios } from "../support/scenarios.js";

await describeScenarios("OpenAI Agents over Chat Completions", new URL("./driver.ts", import.meta.url), chatProtocol);
await describeScenarios(
  "OpenAI Agents over Responses",
  new URL("./responses-driver.ts", import.meta.url),
  responsesProtocol,
);
