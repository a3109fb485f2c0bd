import { joinBytes } from "../../../shared/bytes.js";
import type { JsonObject } from "../../../shared/json.js";
import { encodeBase64 } from "../../../shared/platform/bytes.js";
import { blocksIn, copyWith, type Exchange, objectAt } from "./wire.js";

/** Gives a reader of Bedrock's stream. LangChain's standard events lose signatures, redacted reasoning and why it stopped. */
export function bedrockEvents({ repairs }: Exchange): (event: JsonObject) => void {
  const thoughts = new Map<unknown, { reasoning: string; signature: string; redacted: Uint8Array[] }>();
  return ({ contentBlockDelta, messageStop }) => {
    const { contentBlockIndex: index, delta } = objectAt(contentBlockDelta);
    const { reasoningContent } = objectAt(delta);
    if (reasoningContent) {
      const { text = "", signature = "", redactedContent } = objectAt(reasoningContent);
      const thought = thoughts.get(index) ?? { reasoning: "", signature: "", redacted: [] };
      thought.reasoning += text;
      thought.signature += signature;
      if (redactedContent instanceof Uint8Array) thought.redacted.push(redactedContent);
      thoughts.set(index, thought);
    }
    if (!messageStop) return;
    const blocks = [...thoughts.values()].map(({ redacted, ...words }) =>
      redacted.length > 0
        ? { type: "reasoning_content", redactedContent: encodeBase64(joinBytes(redacted)) }
        : { type: "reasoning", ...words },
    );
    repairs.set("bedrock-converse", (message) =>
      copyWith(message, {
        content: [...blocks, ...blocksIn(message.content).filter(({ type }) => !String(type).startsWith("reasoning"))],
        response_metadata: { ...message.response_metadata, messageStop },
      }),
    );
  };
}
