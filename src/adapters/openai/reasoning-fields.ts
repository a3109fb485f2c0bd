/** Where compatible servers put reasoning. A thinking block's signature names its field, so that it returns there. */
export const REASONING_FIELDS = ["reasoning_content", "reasoning"] as const;
