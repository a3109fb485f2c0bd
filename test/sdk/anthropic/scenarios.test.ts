import { anthropicProtocol } from "../support/anthropic-protocol.js";
import { describeScenarios } from "../support/scenarios.js";

await describeScenarios("Anthropic", new URL("./driver.ts", import.meta.url), anthropicProtocol, "anthropic");
