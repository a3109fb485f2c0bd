import { isObject, type JsonObject } from "../shared/json.js";
import { memoByIdentity } from "../shared/memo.js";
import type { Draft, Entry } from "../transcript/entry.js";
import { PIN_TYPE } from "../transcript/marks.js";

/** Text that reaches the model word for word for as long as the session lasts. */
export interface Pin {
  name?: string;
  text: string;
}

const UNPIN_TYPE = "threadkeep.unpin";

export function pinText({ name, text }: Pin): string {
  return `[Pinned${name === undefined ? "" : `: ${name}`}]\n${text}`;
}

/** A pin replaces an earlier one with the same name or, having none, the same text. */
export const identityOf: (pin: Pin) => string = memoByIdentity(({ name, text }: Pin) =>
  name === undefined ? `text:${text}` : `name:${name}`,
);

/** It is a message, so that other readers of the format show it to the model too. */
export function pinDraft(pin: Pin): Draft {
  return { type: "custom_message", customType: PIN_TYPE, content: pinText(pin), display: false, details: pin };
}

export function unpinDraft(pin: Pin): Draft {
  return { type: "custom", customType: UNPIN_TYPE, data: pin };
}

interface PinChange {
  pin: Pin;
  removes: boolean;
}

/** The pin that an entry sets or removes: the same object each time, so that it is counted once. */
export function pinChangeOf(entry: Entry): PinChange | undefined {
  const removes = entry.type === "custom" && entry.customType === UNPIN_TYPE;
  const data = removes ? entry.data : entry.type === "custom_message" && entry.customType === PIN_TYPE && entry.details;
  return isObject(data) && typeof data.text === "string" ? { pin: pinIn(data), removes } : undefined;
}

const pinIn = memoByIdentity(
  ({ name, text }: JsonObject): Pin => ({ ...(typeof name === "string" && { name }), text: text as string }),
);

export interface PinsInForce {
  /** Those that the summary carries, in its order. */
  carried: Pin[];
  /** The others, by the entry that set them. */
  set: Map<Entry, Pin>;
  /** The indexes of the entries that replaced or removed a pin. */
  edits: number[];
}

/** For a branch that neither carries, sets nor removes any. */
export const NO_PINS: PinsInForce = { carried: [], set: new Map(), edits: [] };

export function pinsInForce(carried: readonly Pin[], branch: readonly Entry[]): PinsInForce {
  const current = new Map<string, { pin: Pin; entry?: Entry }>(carried.map((pin) => [identityOf(pin), { pin }]));
  const edits: number[] = [];
  branch.forEach((entry, index) => {
    const change = pinChangeOf(entry);
    if (!change) return;
    if (current.delete(identityOf(change.pin))) edits.push(index);
    if (!change.removes) current.set(identityOf(change.pin), { pin: change.pin, entry });
  });
  const pins: PinsInForce = { carried: [], set: new Map(), edits };
  for (const { pin, entry } of current.values()) {
    if (entry) pins.set.set(entry, pin);
    else pins.carried.push(pin);
  }
  return pins;
}

export function allPins({ carried, set }: PinsInForce): Pin[] {
  return [...carried, ...set.values()];
}

/** The pins that a summary of these items has to carry. */
export function pinsCarriedPast({ carried, set }: PinsInForce, removed: ReadonlyArray<{ entry: Entry }>): Pin[] {
  return [...carried, ...removed.flatMap(({ entry }) => set.get(entry) ?? [])];
}

/** Pins close a summary, so that one can be taken out without touching the rest. */
export function withPins(body: string, pins: readonly Pin[]): string {
  return [body, ...pins.map(pinText)].join("\n\n");
}
