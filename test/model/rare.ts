import type { Step } from "./scenario.js";
import { IMPATIENT } from "./world.js";

const step = (name: Step["name"], choice = 0, more: Partial<Step> = {}): Step => ({
  name,
  on: "chat",
  manager: IMPATIENT,
  delay: 0,
  abortAfter: null,
  size: 5,
  choice,
  ...more,
});

const inTurn = (...steps: Step[]): Step[][] => steps.map((it) => [it]);

/** Sequences that chance takes hundreds of runs to find. */
export const RARE: Record<string, Step[][]> = {
  "a retraction by entry id of a message that a replacement brought along": inTurn(
    step("turn"),
    step("receive"),
    step("regenerate", 1),
    step("retract", 1),
    step("branch", 2),
  ),
  "the same by message id": inTurn(
    step("turn"),
    step("receive"),
    step("regenerate", 1),
    step("retract", 1, { size: 300 }),
    step("branch", 2),
  ),
  "a replacement while a received message is behind a summary": [
    [step("turn")],
    [step("receive"), step("compact", 0, { delay: 100 })],
    [step("regenerate", 1)],
  ],
  "a retraction that a branch summary knows of through a compaction": [
    [step("turn")],
    [step("compact")],
    [step("branchWithSummary", 1)],
    [step("retract")],
  ],
  "one message received by two managers at once": Array.from({ length: 6 }, (_, delay) => [
    step("receive"),
    step("receiveAgain", Math.min(delay, 3), { manager: 0, delay }),
  ]),
  "a reset while a reset command is in the inbox": [[step("receiveCommand", 2)], [step("receive")], [step("reset")]],
  "a branch after a turn was abandoned with its answer unsent": [[step("abandon", 1)], [step("branch")]],
  "a reset that waits for an abandoned turn": [[step("abandon"), step("reset", 0, { delay: 30 })]],
  "a retraction of a call whose tool is running": [[step("toolTurn", 27), step("retract", 1, { delay: 25 })]],
};
