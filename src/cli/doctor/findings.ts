import { hasCode, messageOf } from "../../shared/error.js";

type FindingKind =
  | "config-invalid"
  | "config-retired-key"
  | "store-corrupt"
  | "store-missing"
  | "store-needs-import"
  | "journal-damaged"
  | "row-invalid"
  | "row-unsafe-id"
  | "row-lost"
  | "row-unclaimed"
  | "transcript-missing"
  | "transcript-damaged"
  | "transcript-version"
  | "transcript-orphan"
  | "stale-lock"
  | "temp-file"
  | "file-mode"
  | "unreadable";

export interface Fault {
  kind: FindingKind;
  /** A file's name or a key. */
  subject: string;
  detail: string;
}

export interface Finding extends Fault {
  status: "note" | "problem" | "fixed" | "in-use" | "failed";
  /** What `--fix` does about it, or why it could not. */
  remedy?: string;
  /** Where the original was kept. */
  originals?: string[];
}

export interface Repair {
  remedy: string;
  /** Gives the places of the originals. It throws `SESSION_BUSY` to leave what is in use. */
  run(): Promise<string[]>;
}

export const needsAttention = ({ status }: Finding): boolean => status !== "note" && status !== "fixed";

/** Collects what the checks find and, when fixing, makes each repair at once, so that later checks see its result. */
export class Findings {
  readonly all: Finding[] = [];

  constructor(
    private readonly isFixing: boolean,
    private readonly signal: AbortSignal,
  ) {}

  note(fault: Fault): void {
    this.all.push({ ...fault, status: "note" });
  }

  /** Several faults may share one repair. */
  async problem(faults: Fault | Fault[], repair?: Repair): Promise<void> {
    const list = [faults].flat();
    if (list.length === 0) return;
    const outcome = await this.attempt(repair);
    for (const fault of list) this.all.push({ ...fault, ...outcome });
  }

  /** One file that cannot be read does not end the examination. */
  async reading<T>(subject: string, read: () => Promise<T>): Promise<T | undefined> {
    this.signal.throwIfAborted();
    try {
      return await read();
    } catch (error) {
      this.signal.throwIfAborted();
      await this.problem({ kind: "unreadable", subject, detail: messageOf(error) });
      return undefined;
    }
  }

  private async attempt(repair: Repair | undefined): Promise<Omit<Finding, keyof Fault>> {
    if (!repair || !this.isFixing) return { status: "problem", remedy: repair?.remedy };
    this.signal.throwIfAborted();
    try {
      return { status: "fixed", remedy: repair.remedy, originals: await repair.run() };
    } catch (error) {
      this.signal.throwIfAborted();
      if (hasCode(error, "SESSION_BUSY")) return { status: "in-use", remedy: "Run it again when the writer is done." };
      return { status: "failed", remedy: messageOf(error) };
    }
  }
}
