import { isSummary } from "./compactions.js";
import type { Content, Reply, StreamPart } from "./sdk-types.js";

type Prose = Extract<Content, { type: "text" | "reasoning" }>;

const PREAMBLE = ["stream-start", "response-metadata", "raw", "ping", "text-start", "reasoning-start"];

/** Whether a part shows the user nothing, so that a retry after it would go unnoticed. */
export function isBlank(part: StreamPart): boolean {
  if (part.type === "text-delta" || part.type === "reasoning-delta") return part.delta === "";
  return PREAMBLE.includes(part.type) || part.type === "text-end" || part.type === "reasoning-end";
}

/** Puts the parts of a stream together as `doGenerate` would have given them. */
export class StreamedReply {
  readonly reply: Reply = { content: [] };
  private readonly open = new Map<string, Prose>();

  /** Whether a part is a piece of the provider's summary, which is stored but not shown. */
  isSummaryText(part: StreamPart): boolean {
    return part.type === "text-delta" && isSummary(this.open.get(`text ${part.id}`) ?? {});
  }

  add(part: StreamPart): void {
    const { reply, open } = this;
    switch (part.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const type = part.type.startsWith("text") ? "text" : "reasoning";
        const key = `${type} ${part.id}`;
        const prose: Prose = open.get(key) ?? { type, text: "" };
        if (!open.has(key)) reply.content.push(prose);
        open.set(key, prose);
        if ("delta" in part) prose.text += part.delta;
        prose.providerMetadata = part.providerMetadata ?? prose.providerMetadata;
        if (part.type.endsWith("end")) open.delete(key);
        return;
      }
      case "response-metadata":
        if (part.id) reply.response = { id: part.id };
        return;
      case "finish":
        reply.finishReason = part.finishReason;
        reply.usage = part.usage;
        reply.providerMetadata = part.providerMetadata;
        return;
      case "file":
      case "reasoning-file":
      case "custom":
      case "tool-call":
      case "tool-result":
      case "tool-approval-request":
        reply.content.push(part);
    }
  }
}
