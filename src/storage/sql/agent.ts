import * as z from "../../shared/schema.js";

/** The option that says whose part of a shared database a storage is. */
export const agentSchema = z
  .string()
  .regex(/^[^\p{Cc}\p{Cs}]{1,200}$/u, "Use 1 to 200 printable characters")
  .default("main");
