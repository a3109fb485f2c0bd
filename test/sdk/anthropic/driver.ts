import Anthropic from "@anthropic-ai/sdk";
import { anthropicLlm } from "threadkeep/anthropic";
import { stepDriver } from "../openai/step-driver.js";

export const clientFor = (baseURL: string) =>
  new Anthropic({ baseURL: new URL(baseURL).origin, apiKey: "test", maxRetries: 0 });

export const makeLlm = (baseURL: string, options = {}) => anthropicLlm(clientFor(baseURL), options);

// The default limit is larger than the scenarios' whole window.
export default stepDriver((baseURL, options) => makeLlm(baseURL, { ...options, params: { max_tokens: 1000 } }));
