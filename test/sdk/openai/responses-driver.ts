import OpenAI from "openai";
import { openaiResponsesLlm } from "threadkeep/openai";
import { stepDriver } from "./step-driver.js";

export const makeLlm = (baseURL: string, options = {}) =>
  openaiResponsesLlm(new OpenAI({ baseURL, apiKey: "test", maxRetries: 0 }), options);

export default stepDriver(makeLlm);
