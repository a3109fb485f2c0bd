import OpenAI from "openai";
import { openaiLlm } from "threadkeep/openai";
import { stepDriver } from "./step-driver.js";

export const makeLlm = (baseURL: string, options = {}) =>
  openaiLlm(new OpenAI({ baseURL, apiKey: "test", maxRetries: 0 }), options);

export default stepDriver(makeLlm);
