import type { Survey } from "../../context/survey.js";
import { inBackground, worksInBackground } from "../compact/background.js";
import { flushMemory, isFlushNear } from "../compact/memory-flush.js";
import type { Task } from "../core/task.js";
import { surveyOf } from "../core/task.js";
import { RoomMaker } from "../request/make-room.js";

/** After an answer: the memory flush and the compaction that are due, or a start on them in the background. */
export async function tidyUp(task: Task, noted: Survey): Promise<void> {
  const {
    runtime,
    handle: { conversation },
  } = task;
  // If a compaction landed while the disk worked, the old size would use up the new cycle's memory flush.
  const survey = conversation.view === noted.view ? noted : surveyOf(task, conversation);
  const later = worksInBackground(task);
  if (!later && isFlushNear(runtime, survey)) await flushMemory(task);
  const room = new RoomMaker(task, "threshold", survey);
  await room.compactRecent();
  // If a compaction has just been started, it runs the flush itself.
  if (later && isFlushNear(runtime, room.survey))
    inBackground(task, (on) => conversation.compaction.inQueue(on.aside, () => flushMemory(on)));
}
