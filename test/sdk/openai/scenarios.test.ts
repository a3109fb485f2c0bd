import { chatProtocol } from "../support/chat-protocol.js";
import { responsesProtocol } from "../support/responses-protocol.js";
import { describeScenarios } from "../support/scenarios.js";

const driver = (name) => new URL(`./${name}-driver.ts`, import.meta.url);

await describeScenarios("Chat Completions", driver("chat"), chatProtocol, "openai-chat");
await describeScenarios("Responses", driver("responses"), responsesProtocol, "openai-responses");
