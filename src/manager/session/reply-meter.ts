import { hasCode } from "../../shared/error.js";
import { isSameJson } from "../../shared/json.js";
import type { Entry } from "../../transcript/entry.js";
import type { Llm, LlmRequest } from "../../transcript/llm.js";
import { type Charge, chargeFor, chargeIn, costsTheSame, isBilled } from "../../transcript/usage.js";
import { announceStored, noteCharge, type Payer, payerOf, withdrawCharge } from "../core/billing.js";
import type { Task } from "../core/task.js";

interface Paid {
  payer: Payer;
  charge: Charge;
  isOnRow?: boolean;
}

/** Sees that each answer to a session's requests is on the bill once, whether or not it comes to be stored. */
export class ReplyMeter {
  /** The answers that have come and are not stored, oldest first. Any of them may yet be. */
  private readonly unsettled = new Set<Paid>();
  /** The request that `record` is to be given the answer to. */
  private prepared: { payer: Payer; model: string } | undefined;
  /** The answer to that request which `record` failed to store. It is on the bill, and the host may try again. */
  private failed: { answer: unknown; paid: Paid } | undefined;

  /** Runs a step with an `Llm` whose answers are counted, even one that comes after the step was aborted. */
  async step<T>(task: Task, llm: Llm, run: (llm: Llm) => Promise<T>): Promise<T> {
    this.failed = undefined;
    const own: Paid[] = [];
    let isOver = false;
    const counted: Llm = async (request) => {
      const { model, purpose } = request;
      const payer = payerOf(task);
      const answer = await llm(request);
      const paid = { payer, charge: chargeFor({ model, purpose }, answer) };
      this.unsettled.add(paid);
      if (isOver) await this.settle([paid], false);
      else own.push(paid);
      return answer;
    };
    let failure: unknown;
    try {
      return await run(counted);
    } catch (error) {
      failure = error;
      throw error;
    } finally {
      isOver = true;
      if (this.unsettled.size > 0) await this.settle(own, task.turn !== undefined && hasCode(failure, "SESSION_LOST"));
    }
  }

  expect(task: Task, request: LlmRequest): LlmRequest {
    this.failed = undefined;
    this.prepared = { payer: payerOf(task), model: request.model };
    return request;
  }

  /** Runs the storing of an answer that the host has fetched itself. */
  async record<T>(answer: unknown, isInTurn: boolean, store: () => Promise<T>): Promise<T> {
    if (this.failed && isSameJson(this.failed.answer, answer)) return this.retry(this.failed.paid, store);
    this.failed = undefined;
    if (!this.prepared) return store();
    const { payer, model } = this.prepared;
    const paid = { payer, charge: chargeFor({ model, purpose: "reply" }, answer) };
    this.unsettled.add(paid);
    try {
      return await store();
    } catch (error) {
      if (isBilled(paid.charge)) this.failed = { answer, paid };
      await this.settle([paid], isInTurn && hasCode(error, "SESSION_LOST"));
      throw error;
    } finally {
      this.unsettled.delete(paid);
    }
  }

  private async retry<T>({ payer, charge, isOnRow }: Paid, store: () => Promise<T>): Promise<T> {
    const stored = await store();
    this.failed = undefined;
    if (isOnRow) await withdrawCharge(payer, charge);
    return stored;
  }

  /** The entries hold copies of the answers, so each is known by what it cost. */
  stored({ runtime, handle }: Task, entries: readonly Entry[]): void {
    this.prepared = undefined;
    for (const entry of entries) {
      const usage = chargeIn(entry)?.usage;
      const paid = usage && [...this.unsettled].findLast(({ charge }) => costsTheSame(charge.usage, usage));
      if (paid) this.unsettled.delete(paid);
    }
    // The listeners heard of a retried answer when it first failed.
    if (!this.failed) announceStored(runtime, handle.key, entries);
  }

  /** A turn that `isLost` has left its last answer on a side branch, where it is counted. */
  private async settle(answers: readonly Paid[], isLost: boolean): Promise<void> {
    for (const paid of answers.filter((one) => this.unsettled.delete(one) && isBilled(one.charge))) {
      const { payer, charge } = paid;
      if (isLost && paid === answers.at(-1))
        payer.runtime.events.emit("usage", { key: payer.key, ...charge, discarded: true });
      else paid.isOnRow = await noteCharge(payer, charge, true);
    }
  }
}
