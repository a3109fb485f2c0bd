import { lazy } from "../shared/memo.js";
import * as z from "../shared/schema.js";

interface MessageSchemas {
  /** All but its content. */
  message: z.ZodType;
  anyContent: z.ZodType;
  anyBlock: z.ZodType;
  completeCall: z.ZodType;
  fieldsOfBlock: ReadonlyMap<string, z.ZodType>;
}

/** What a host's message must be. */
export const messageSchemas: () => MessageSchemas = lazy(() => {
  const fieldsOfBlock = new Map<string, z.ZodType>([
    ["text", z.object({ text: z.string() })],
    ["image", z.object({ data: z.string(), mimeType: z.string() })],
    ["thinking", z.object({ thinking: z.string() })],
  ]);
  const completeCall = z.object({
    id: z.string(),
    name: z.string().min(1),
    arguments: z.record(z.string(), z.unknown()),
  });

  const content = z.union([z.array(z.unknown()), z.string()], z.saying("expected a string or an array of blocks"));
  const anyContent = z.object({ content });
  const anyBlock = z.object({ type: z.string() });
  const tokens = z.number().nonnegative().optional();
  const timestamp = z.number().optional();
  const name = z.string().optional();
  const flag = z.boolean().optional();

  const message = z.discriminatedUnion(
    "role",
    [
      z.object({ role: z.literal("user"), timestamp }),
      z.object({
        role: z.literal("assistant"),
        timestamp,
        api: name,
        provider: name,
        model: name,
        cacheLife: z.number().nonnegative().optional(),
        stopReason: z.enum(["stop", "length", "toolUse", "error", "aborted", "deferred"]).optional(),
        usage: z.object({ input: tokens, output: tokens, cacheRead: tokens, cacheWrite: tokens }).optional(),
      }),
      z.object({
        role: z.literal("toolResult"),
        timestamp,
        toolCallId: z.string(),
        toolName: name,
        isError: flag,
      }),
      z.object({ role: z.literal("custom"), timestamp, customType: z.string(), display: flag }),
      z.object({
        role: z.literal("bashExecution"),
        timestamp,
        command: z.string(),
        output: z.string(),
        cancelled: flag,
        truncated: flag,
      }),
    ],
    z.saying("expected a message whose role is user, assistant, toolResult, custom or bashExecution"),
  );

  return { message, anyContent, anyBlock, completeCall, fieldsOfBlock };
});
