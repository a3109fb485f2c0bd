import { pacer } from "../shared/pacer.js";
import { textsOf } from "../storage/texts-of.js";
import type { Header } from "../transcript/entry.js";
import { LIVE_LOG } from "../transcript/log-name.js";
import { asEntry, parseRecord } from "../transcript/parse-line.js";
import { addUp, chargeIn, isAnswerEntry, totalOf, totalsIn, type UsageTotal } from "../transcript/usage.js";
import { isOwnParent, parentNameOf } from "./ancestry.js";
import type { Conversation } from "./conversation.js";
import { TranscriptReader } from "./transcript-reader.js";

/** What the session's stored answers cost: on every branch, and in the transcripts that this one succeeds. */
export async function storedUsage(
  { env: { storage }, key, row, log }: Conversation,
  signal?: AbortSignal,
): Promise<UsageTotal[]> {
  if (!row || !log?.info) return [];
  const pace = pacer(signal);
  const opened = new Set<string>();
  let totals: UsageTotal[] = [];
  // Opened afresh, since the log's own reader has no header if it was made before the file.
  for (let reader = await TranscriptReader.open(storage, log.name, () => {}); ; ) {
    const { header, name } = reader;
    opened.add(name);
    let answers = 0;
    for await (const text of textsOf(storage, name)) {
      await pace();
      const entry = text.includes("assistant") ? asEntry(parseRecord(text), 0) : undefined;
      if (!entry || !isAnswerEntry(entry)) continue;
      const charge = !isCopy(header, answers++, entry.timestamp) && chargeIn(entry);
      if (charge) totals = addUp([...totals, totalOf(charge)]);
    }
    const bill = header?.threadkeep?.bill;
    if (bill) return addUp([...totalsIn(bill.earlier), ...totals]);

    const parent = parentNameOf(header)?.match(LIVE_LOG)?.[0];
    if (parent === undefined || opened.has(parent)) return totals;
    reader = await TranscriptReader.open(storage, parent, () => {});
    if (!(await isOwnParent(storage, { key, row }, header, reader))) return totals;
  }
}

/** Where the header does not say how many answers were copied, as OpenClaw's do not, a copy is older than its file. */
function isCopy(header: Header | undefined, index: number, timestamp: string): boolean {
  const { bill, previousSessionId } = header?.threadkeep ?? {};
  if (bill) return index < bill.copiedAnswers;
  const hasSource = header?.parentSession !== undefined || previousSessionId !== undefined;
  return hasSource && Date.parse(timestamp) < Date.parse(header?.timestamp ?? "");
}
