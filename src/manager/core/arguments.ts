import { lazy } from "../../shared/memo.js";
import * as z from "../../shared/schema.js";
import { aFunction, validate } from "../../shared/validate.js";
import { modelSchema } from "./options.js";
import type { Abortable } from "./session.js";

const signal = z.instanceof(AbortSignal).optional();
const flag = z.boolean().optional();
const atLeast = (least: number): z.ZodType => z.int().min(least).optional();

const messageId = z.string().min(1).max(1024).optional();
const pageSize = (): z.ZodType => z.union([z.int().positive(), z.literal(Infinity)]).optional();
const page = lazy(() =>
  z.strictObject({
    signal,
    limit: pageSize(),
    before: z.string().optional(),
  }),
);

const SCHEMAS = {
  "this call": lazy(() => z.strictObject({ signal })),
  step: lazy(() =>
    z.strictObject({
      signal,
      system: z.string().optional(),
      tools: z.array(z.object({ name: z.string().min(1), description: z.string().optional() })).optional(),
      model: z.union([z.string().min(1), modelSchema]).optional(),
    }),
  ),
  turn: lazy(() =>
    z.strictObject({
      signal,
      source: z.enum(["user", "heartbeat", "cron", "exec"]).optional(),
      resumeSessionId: z.string().optional(),
      messageId,
      replace: messageId,
      send: aFunction.optional(),
    }),
  ),
  receive: lazy(() => z.strictObject({ signal, messageId, answer: flag })),
  list: lazy(() =>
    z.strictObject({
      signal,
      owner: z.unknown().optional(),
      waiting: flag,
      limit: pageSize(),
      after: z.object({ key: z.string() }).optional(),
    }),
  ),
  erase: lazy(() => z.strictObject({ signal, dryRun: flag })),
  pin: lazy(() => z.strictObject({ signal, name: z.string().min(1).max(200).optional() })),
  branch: lazy(() => z.strictObject({ signal, summary: z.union([z.string(), z.boolean()]).optional() })),
  fork: lazy(() => z.strictObject({ signal, checkpoint: z.string().optional() })),
  registerCompactionProvider: lazy(() => z.object({ id: z.string().min(1), summarize: aFunction })),
  compact: lazy(() =>
    z.strictObject({ signal, instructions: z.string().optional(), keepRecent: flag, provisional: flag }),
  ),
  search: lazy(() => z.strictObject({ signal, limit: atLeast(1), excerptLength: atLeast(20) })),
  recall: lazy(() => z.strictObject({ signal, page: atLeast(1), pageLength: atLeast(100) })),
  history: page,
  messages: page,
};

/** Refuses options that are of the wrong type or misspelt. Gives a copy, since the host may reuse its object. */
export function checkArguments<T extends object>(method: keyof typeof SCHEMAS, options: T): T {
  validate<unknown>(SCHEMAS[method](), options, "INVALID_ARGUMENT", `options for ${method}`);
  return { ...options };
}

/** The signal of a call that has no other option. */
export function signalOf(options: Abortable | undefined): AbortSignal | undefined {
  return options === undefined ? undefined : checkArguments("this call", options).signal;
}

const text = lazy(() => z.string().regex(/\S/, "expected some text"));

export function checkText(value: string, subject: string): string {
  return validate(text(), value, "INVALID_ARGUMENT", subject);
}
