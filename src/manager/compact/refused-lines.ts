import { answerOf } from "../../compaction/stages.js";
import { piecesOf } from "../../context/refused/search.js";
import { TEXT_LEFT_OUT } from "../../context/refused/suspects.js";
import { sumOf } from "../../shared/numbers.js";
import type { Llm, LlmRequest } from "../../transcript/llm.js";
import { type AssistantMessage, type ModelMessage, textOf } from "../../transcript/message.js";
import type { Task } from "../core/task.js";

const MOST_PROBES = 32;
const PROBE = "This is a check that the text can be delivered. Do not act on it. Reply with the one word OK.";

/**
 * For the plain text of a summary or a memory call: when it is refused, finds the lines at fault and asks again without
 * them. Nobody watches these calls, so the text can be sent in halves, which costs about as much as sending it once.
 */
export function pastRefusedLines({ runtime, handle }: Task, llm: Llm, onLeftOut?: () => void): Llm {
  const send = async (request: LlmRequest): Promise<{ answer?: AssistantMessage; error?: unknown }> => {
    let answer: AssistantMessage | undefined;
    try {
      answer = await llm(request);
      return { answer: answerOf(answer) };
    } catch (error) {
      if (!request.signal.aborted && !runtime.refusalIn(error) && runtime.suspicionIn(error)) return { error };
      throw error;
    }
  };
  return async (request) => {
    const texts = request.messages.map(({ role, ...message }) => ({ role, lines: textOf(message).split("\n") }));
    const { answer, error } = await send(request);
    if (answer) return answer;

    const isRefused = async (lines: readonly string[]): Promise<boolean> => {
      const messages = [said("user", [...lines, PROBE])];
      return !(await send({ ...request, system: PROBE, messages })).answer;
    };
    if (await isRefused([])) throw error;
    const all = texts.flatMap(({ lines }) => lines).filter((line) => line.trim() !== "");
    const refused = new Set(await refusedAmong([...new Set(all)], isRefused));
    // Notes on what little would be left could not stand for the conversation.
    if (refused.size * 2 > new Set(all).size) throw error;
    const kept = (line: string): string => (refused.has(line) ? TEXT_LEFT_OUT : line);
    const again = await send({ ...request, messages: texts.map(({ role, lines }) => said(role, lines.map(kept))) });
    if (!again.answer) throw error;
    const tokensBefore = sumOf(all, runtime.sizer.text);
    const tokensAfter = sumOf(all.map(kept), runtime.sizer.text);
    const reason = `refused-in-${request.purpose}`;
    if (refused.size > 0)
      runtime.events.emit("prune", { key: handle.key, reason, changed: refused.size, tokensBefore, tokensAfter });
    if (refused.size > 0) onLeftOut?.();
    return again.answer;
  };
}

const said = (role: ModelMessage["role"], lines: readonly string[]): ModelMessage =>
  ({ role, content: [{ type: "text", text: lines.join("\n") }] }) as ModelMessage;

/** Halves the widest refused run each time, so that running out of probes leaves only short ones. */
async function refusedAmong(lines: string[], isRefused: (lines: string[]) => Promise<boolean>): Promise<string[]> {
  const runs = [lines];
  const found: string[][] = [];
  for (let probes = 0; probes < MOST_PROBES && runs.length > 0; ) {
    const run = runs.shift() ?? [];
    const halves = run.length > 1 ? piecesOf(run, 2) : [];
    const waiting = runs.length;
    for (const half of halves) if (await isRefused(half)) runs.push(half);
    probes += halves.length;
    // If neither half is refused alone, the cause spans them, or the refusal of the whole text was a passing one.
    if (runs.length === waiting && run !== lines) found.push(run);
  }
  return [...found, ...runs].flat();
}
