import { chatProtocol } from "../support/chat-protocol.js";
import { describeScenarios } from "../support/scenarios.js";

await describeScenarios("AI SDK", new URL("./driver.ts", import.meta.url), chatProtocol);
