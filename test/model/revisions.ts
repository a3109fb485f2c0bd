import { type Call, type Operation, pick } from "./call.js";
import { allPages } from "./evidence.js";
import { originalsIn } from "./ledger.js";
import { newInput, step, turn } from "./turns.js";

// What was picked a moment ago may have gone with its session or its branch.
const NO_MESSAGE = /^INVALID_ARGUMENT: .* has no message/;

/** Any message that the key has stored: in the tail, behind a summary or on another branch. */
async function pickMessage(call: Call) {
  const { session, signal, size } = call;
  const messages =
    size === 150
      ? (await session.history({ signal })).flatMap((entry) => (entry.type === "message" ? entry : []))
      : await session.messages({ signal });
  const picked = pick(messages, call);
  const [written] = call.ledger.named(originalsIn(JSON.stringify(picked?.message ?? "")));
  if (!picked || !written) return undefined;
  const byMessageId = written.deliveries !== undefined && size >= 300;
  return { id: byMessageId ? written.label : picked.id, label: written.label, role: picked.message.role, byMessageId };
}

async function replace(call: Call, isEdit: boolean) {
  const { ledger, key } = call;
  const picked = await pickMessage(call);
  if (!picked || picked.role === "toolResult") return false;
  const move = ledger.move("rewind", key, { how: "replace", label: picked.label });
  const work: Parameters<typeof turn>[1] = (inTurn, session) => {
    ledger.acknowledge(move);
    return step(inTurn, session);
  };
  return ledger.track(move, turn(call, work, { replace: picked.id }, isEdit ? newInput(call) : null));
}

/** What a chat's user interface does. */
export const REVISIONS = {
  edit: { weight: 3, mayFail: NO_MESSAGE, run: (call) => replace(call, true) },
  regenerate: { weight: 3, mayFail: NO_MESSAGE, run: (call) => replace(call, false) },
  retract: {
    weight: 6,
    mayFail: NO_MESSAGE,
    async run(call) {
      const { ledger, session, key, signal } = call;
      const picked = await pickMessage(call);
      if (!picked) return false;
      const move = ledger.move("retract", key, {
        label: picked.label,
        how: picked.byMessageId ? "messageId" : undefined,
      });
      return ledger.track(move, session.retract(picked.id, { signal }));
    },
  },
  page: {
    weight: 2,
    mayFail: NO_MESSAGE,
    async run({ ledger, session, key, choice }) {
      const since = ledger.now();
      const shown = await allPages(session, 2 + (choice % 5));
      if (new Set(shown.map(({ id }) => id)).size < shown.length) ledger.faults.push(`The pages of ${key} overlap`);
      for (const { message } of shown)
        ledger.sightings.push({ where: "a page", key, since, text: JSON.stringify(message) });
      return shown.length > 0;
    },
  },
} satisfies Record<string, Operation>;
