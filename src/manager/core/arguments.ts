import * as z from "zod";
import { aName, arrayOf, aString, enforce, expecting, fields, oneOf, type Rule } from "../../shared/field-rules.js";
import { lazy } from "../../shared/memo.js";
import { aFunction, validate } from "../../shared/validate.js";
import { modelSchema } from "./options.js";
import type { Abortable } from "./session.js";

const signal = z.instanceof(AbortSignal).optional();
const flag = z.boolean().optional();
const atLeast = (least: number): z.ZodType => z.number().int().min(least).optional();

const LONGEST_ID = 1024;
const messageId = z.string().min(1).max(LONGEST_ID).optional();
const pageSize = (): z.ZodType => z.union([z.number().int().positive(), z.literal(Infinity)]).optional();
const page = lazy(() =>
  z.strictObject({
    signal,
    limit: pageSize(),
    before: z.string().optional(),
  }),
);

const aSignal = expecting("an AbortSignal", (value) => value instanceof AbortSignal);
const anId = expecting(
  `a string of 1 to ${LONGEST_ID} characters`,
  (value) => typeof value === "string" && value !== "" && value.length <= LONGEST_ID,
);
const ownModel = lazy(() => z.object({ model: modelSchema }));
const aModel: Rule = (model) =>
  typeof model === "string"
    ? aName(model)
    : void validate(ownModel(), { model }, "INVALID_ARGUMENT", "options for step");
const optionsOf = (optional: Record<string, Rule>): Rule => fields({}, { signal: aSignal, ...optional }, true);

/** Of the calls that every turn makes. */
const RULES = {
  "this call": optionsOf({}),
  step: optionsOf({
    system: aString,
    tools: arrayOf(fields({ name: aName }, { description: aString })),
    model: aModel,
  }),
  turn: optionsOf({
    source: oneOf("user", "heartbeat", "cron", "exec"),
    resumeSessionId: aString,
    messageId: anId,
    replace: anId,
    send: expecting("a function", (value) => typeof value === "function"),
  }),
};

const SCHEMAS = {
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

type Method = keyof typeof RULES | keyof typeof SCHEMAS;

const hasRule = (method: Method): method is keyof typeof RULES => method in RULES;

/** Refuses options that are of the wrong type or misspelt. Gives a copy, since the host may reuse its object. */
export function checkArguments<T extends object>(method: Method, options: T): T {
  const subject = `options for ${method}`;
  if (hasRule(method)) enforce(RULES[method], options, "INVALID_ARGUMENT", subject);
  else validate<unknown>(SCHEMAS[method](), options, "INVALID_ARGUMENT", subject);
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
