import { markdownSections } from "../../compaction/markdown-sections.js";
import type { CompactionPlan } from "../../compaction/plan.js";
import { SUMMARY_GAP, TEXT_LEFT_OUT } from "../../context/refused/suspects.js";
import type { Item } from "../../context/view.js";
import { recallNote } from "../../recall/note.js";
import { messageOf } from "../../shared/error.js";
import { readWorkspaceFile } from "../../storage/files/workspace.js";
import { blocksOf, isText } from "../../transcript/message.js";
import type { Runtime } from "../core/runtime.js";
import type { Task } from "../core/task.js";

/** What follows each summary. */
export async function appendixOf({ runtime, handle }: Task, plan: CompactionPlan): Promise<string> {
  const recall = recallNote(handle.conversation.lastFrame?.tools);
  return [hasGap(plan) && SUMMARY_GAP, recall, await readAppendix(runtime)].filter(Boolean).join("\n\n");
}

/** A summariser may pass over the note that stands for refused text, so code says it, in each later summary too. */
function hasGap({ survey: { view }, removed }: CompactionPlan): boolean {
  const wasRefused = ({ stored }: Item): boolean =>
    blocksOf(stored).some((block) => isText(block) && block.text === TEXT_LEFT_OUT);
  return view.carried.body.includes(SUMMARY_GAP) || removed.some(wasRefused);
}

/** The sections of the workspace's `AGENTS.md` that follow each summary. A missing one is no reason not to compact. */
async function readAppendix({ config, workspace, logger }: Runtime): Promise<string> {
  const names = config.compaction.postCompactionSections;
  if (names.length === 0) return "";
  try {
    if (!workspace) throw new Error("createSessionManager was given no workspace");
    const sections = markdownSections(await readWorkspaceFile(workspace, "AGENTS.md"), names);
    const missing = names.filter((_, index) => !sections[index]);
    if (missing.length > 0) logger.warn?.(`AGENTS.md has no section named: ${missing.join(", ")}`);
    return sections.filter(Boolean).join("\n\n");
  } catch (error) {
    logger.warn?.(`compaction.postCompactionSections has no effect: ${messageOf(error)}`);
    return "";
  }
}
