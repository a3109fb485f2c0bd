import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import type { Target } from "threadkeep";
import { timed } from "../statistics.js";
import { charactersIn } from "../workload.js";
import { managersOn, mediansOf, type Place, type Sampler, say } from "./place.js";

const CHAT: Target = { channel: "telegram", peer: "42" };
const SCREENSHOT_CHARACTERS = 1_000_000;
/** Enough for the clean-up of images to reach the last one. */
const LATER_TURNS = 8;

/** Without screenshots, each turn has the words that stand for one, so that the model sees the same in both chats. */
export async function converse(place: Place, turns: number, withScreenshots: boolean): Promise<void> {
  const sessions = managersOn(place)();
  for (let turn = 0; turn < turns; turn++) {
    const shown = withScreenshots
      ? {
          type: "image" as const,
          mimeType: "image/png",
          data: randomBytes(SCREENSHOT_CHARACTERS * 0.75).toString("base64"),
        }
      : { type: "text" as const, text: "[image data removed - already processed by model]" };
    await say(sessions, CHAT, [{ type: "text", text: `What is on screen ${turn}?` }, shown]);
  }
  for (let turn = 0; turn < LATER_TURNS; turn++) await say(sessions, CHAT, "Thanks");
  await sessions.close();
}

function samplerOn(place: Place): Sampler {
  const newManager = managersOn(place);
  return async () => {
    const sessions = newManager();
    const resume = await timed(async () => {
      const { messages } = await sessions.open(CHAT).context();
      assert.ok(messages.length > 0 && charactersIn(messages) < SCREENSHOT_CHARACTERS, "No screenshot is in view.");
    });
    await say(sessions, CHAT, "One more thing");
    const turn = await timed(() => say(sessions, CHAT, "Thanks"));
    await sessions.close();
    return { "A resume": resume, "A turn": turn };
  };
}

export const timeScreenshots = (places: Place[], samples: number): Promise<Record<string, number>[]> =>
  mediansOf(places.map(samplerOn), samples);
