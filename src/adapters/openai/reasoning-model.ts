/** Whether a name is that of one of OpenAI's reasoning models. */
export const isReasoningModel = (name: string): boolean => /^(?:o\d|gpt-[5-9])/.test(name);
