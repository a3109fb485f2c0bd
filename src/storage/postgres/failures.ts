import { messageOf, ThreadkeepError } from "../../shared/error.js";
import { isObject } from "../../shared/json.js";

/** The states that our own SQL functions raise. */
export const LOCK_LOST = "TK001";
export const REFUSED = "TK002";

/**
 * A broken connection, a server that is stopping, starting or full, one that a failover has made read-only, or a race
 * that the other side won.
 */
const PASSING_STATE = /^(08...|57P0[1235]|53300|25006|25P03|55P03|40001|40P01|23505)$/;
const PASSING_SOCKET = /^(ECONN\w+|EPIPE|ETIMEDOUT|E(HOST|NET)UNREACH|EAI_AGAIN|ENOENT)$/;
/** `pg` gives these no code. */
const PASSING_MESSAGE = /connection (terminated|error)|timeout/i;

/** What the driver threw, kept apart from what a host's callback throws. */
export class DriverFailure extends Error {
  readonly #code: string | undefined;

  constructor(cause: unknown) {
    super(messageOf(cause), { cause });
    this.#code = isObject(cause) && typeof cause.code === "string" ? cause.code : undefined;
  }

  get mayPass(): boolean {
    const code = this.#code;
    return code ? PASSING_STATE.test(code) || PASSING_SOCKET.test(code) : PASSING_MESSAGE.test(this.message);
  }

  coded(): ThreadkeepError {
    const { cause, message } = this;
    if (this.#code === LOCK_LOST) return new ThreadkeepError("SESSION_LOST", message, { cause });
    if (this.#code === REFUSED) return new ThreadkeepError("STORAGE_FAILED", message, { cause });
    const advice = this.mayPass
      ? "Check that the server is running and can be reached. A write that was under way may have been stored."
      : "Check the pool's settings and the role's privileges.";
    return new ThreadkeepError("STORAGE_FAILED", `Cannot use PostgreSQL: ${message || this.#code}. ${advice}`, {
      cause,
    });
  }
}
