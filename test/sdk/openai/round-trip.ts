import fc from "fast-check";
import { createSessionManager, fileStorage, type Llm, type ModelSpec, toolCallsOf } from "threadkeep";
import { tempDir } from "../../support/temp-dir.js";
import { countBytes } from "../support/driver.js";

export const RUNS = { seed: 5, numRuns: 20 };
export const words = fc.string({ unit: "grapheme", maxLength: 20 }).map((text) => `a${text}`);
export const base64 = fc.base64String({ minLength: 4, maxLength: 40 });
export const args = fc
  .dictionary(words, fc.jsonValue({ maxDepth: 2 }))
  .map((value) => JSON.parse(JSON.stringify(value)));
export const image = fc.record({
  type: fc.constant("image"),
  data: base64,
  mimeType: fc.constantFrom("image/png", "image/jpeg", "image/webp"),
});

/** Stores a message, an answer and a result for each call. Then another manager reads them from disk and sends them. */
export async function storeAndResend(model: Omit<ModelSpec, "contextWindow">, llm: Llm, content): Promise<void> {
  const dir = tempDir();
  for (const input of [[{ role: "user", content }], []]) {
    const sessions = createSessionManager({
      storage: fileStorage({ dir }),
      model: { ...model, contextWindow: 200_000 },
      llm,
      tokenCounter: countBytes,
    });
    const session = sessions.open("chat");
    for (const message of input) await session.append(message);
    for (const { id } of toolCallsOf(await session.step(llm)))
      await session.append({ role: "toolResult", toolCallId: id, content });
    await sessions.close();
  }
}
