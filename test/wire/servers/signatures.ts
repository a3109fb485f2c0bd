import { type Api, type Part, type Prompt, rule } from "./api.js";
import { digestsOf } from "./cache.js";
import { SKIP_SIGNATURE } from "./rules.js";

const BINDS_PREFIX = /claude-(?:fable-5-1|(?:opus|sonnet|haiku)-5-5)/;

const prefixOf = (parts: Part[]) =>
  digestsOf(
    "",
    parts.filter(({ kind }) => kind !== "thinking"),
  ).at(-1);

/** The reasoning state and compactions that the servers have handed out, which must come back unchanged. */
export function signatures() {
  const issued = new Map<string, { text: string; prefix?: string; corrupt?: boolean }>();
  return {
    sign(text: string, { model, parts }: Prompt): string {
      const signature = btoa(`signature ${issued.size}.`);
      issued.set(signature, { text, prefix: BINDS_PREFIX.test(model) ? prefixOf(parts) : undefined });
      return signature;
    },
    corruptAll(): void {
      for (const one of issued.values()) one.corrupt = true;
    },
    check({ parts }: Prompt, api: Api): void {
      for (const [at, part] of parts.entries()) {
        if (part.signature === undefined || part.signature === SKIP_SIGNATURE) continue;
        const known = issued.get(part.signature);
        rule(known, `A signature that was never issued: ${part.signature}`);
        if (known.corrupt) throw api.badSignature(part);
        rule(
          part.kind !== "thinking" || !part.text || part.text === known.text,
          "`thinking` blocks cannot be modified",
        );
        rule(
          !known.prefix || known.prefix === prefixOf(parts.slice(0, at)),
          `${part.path}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`,
        );
      }
    },
  };
}
