/** Whether a name or id is that of one of OpenAI's reasoning models. */
export const isReasoningModel = (name: string): boolean => /(?:^|\/)(?:o\d|gpt-(?:[5-9]|[12]\d)|codex-)/.test(name);
