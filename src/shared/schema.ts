import {
  number as anyNumber,
  custom,
  lazy as eachTime,
  object,
  string,
  type ZodType as Type,
  type ZodErrorMap,
  type ZodLazy,
  type ZodNumber,
  type ZodObject,
  type ZodRawShape,
  type ZodString,
  type ZodTypeAny,
  type ZodTypeDef,
} from "zod/v3";
import { lazy as once } from "./memo.js";

// The one way to zod. Each of its other entry points loads some 90 files, which takes 30 ms longer.

export type { infer, ZodError, ZodErrorMap, ZodIssueOptionalMessage, ZodTypeAny } from "zod/v3";
export {
  array,
  boolean,
  custom,
  discriminatedUnion,
  enum,
  instanceof,
  literal,
  object,
  optional,
  preprocess,
  record,
  strictObject,
  string,
  tuple,
  union,
  unknown,
  ZodArray,
  ZodDefault,
  ZodEffects,
  ZodLazy,
  ZodNumber,
  ZodObject,
  ZodOptional,
  ZodRecord,
  ZodString,
} from "zod/v3";

export type ZodType<Output = unknown, Input = unknown> = Type<Output, ZodTypeDef, Input>;

/** Built when it is first used. zod would build it again for every parse. */
export const lazy = <Schema extends ZodTypeAny>(make: () => Schema): ZodLazy<Schema> => eachTime(once(make));

/** JSON has no infinity. */
export const number = (): ZodNumber => anyNumber().finite();
export const int = (): ZodNumber => anyNumber().int().safe();
export const uuid = (): ZodString => string().uuid();

/** For the long lists that a resume reads, since `array` makes a context for each item and each of its fields. */
export const listOf = <Item>(isItem: (value: unknown) => value is Item): ZodType<Item[]> =>
  custom<Item[]>((list) => Array.isArray(list) && list.every(isItem));

/** An object that keeps the fields that it does not name. */
export const looseObject = <Shape extends ZodRawShape>(shape: Shape): ZodObject<Shape, "passthrough"> =>
  object(shape).passthrough();

/** The option that gives a union its own message. */
export const saying = (message: string): { errorMap: ZodErrorMap } => ({ errorMap: () => ({ message }) });
