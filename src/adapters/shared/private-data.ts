import type { Block, LooseBlock } from "../../transcript/message.js";

// What the frameworks' adapters store in order to give a block back as it came. A conversation can pass from one
// adapter to another, as to a summariser, and an API that is sent these refuses the whole request.

const PRIVATE_TYPES = [
  ...["custom", "reasoning-file", "tool-call", "tool-result"], // AI SDK
  "image_reference", // LangChain
  "openaiAgentsItem", // Agents SDK
];

/** Whether only the adapter that stored the block can send it. */
export function isPrivateBlock(block: Block): boolean {
  // The Agents SDK has the Responses API's names for these, with other fields.
  if (block.type === "input_image") return "image" in block;
  if (block.type === "input_file") return "file" in block;
  return PRIVATE_TYPES.includes(block.type);
}

export function withoutPrivateFields(block: Block): LooseBlock {
  const { providerOptions, signatureAt, langchain, langchainField, openaiAgents, ...rest } = block as LooseBlock;
  return rest;
}
