import type { History } from "./history.js";
import type { JobName } from "./jobs.js";

export const CONTENDERS = ["threadkeep", "pi-durable", "pi-coding-agent"] as const;
export type ContenderName = (typeof CONTENDERS)[number];

/** One row of the table. */
export interface Case {
  /** What a filter on the command line is matched against. */
  name: string;
  title: string;
  job: JobName;
  history?: History;
  rows?: number;
  /** Rounds that warm the code and are thrown away. With none, each round is a new process. */
  warmUp: number;
  /** The time to load the library is added. */
  withImport?: boolean;
  rounds: number;
  /** The peer that the speed-up is over. Unset, it is the fastest. */
  rival?: ContenderName;
}

/** pi-coding-agent's session manager has no rows and runs no turns. */
export function contendersIn({ job }: Case): ContenderName[] {
  return CONTENDERS.filter((name) => name !== "pi-coding-agent" || (job !== "update" && job !== "turn"));
}

const resumes = [2, 20, 200].map(
  (megabytes): Case => ({
    name: `resume-${megabytes}mb`,
    title: `Resume to a ready context, ${megabytes} MB`,
    job: "resume",
    history: { megabytes },
    warmUp: 20,
    rounds: 41,
  }),
);

const cold = { job: "firstResumes", warmUp: 0, rounds: 7, rival: "pi-durable" } as const;

const coldResumes: Case[] = [
  { ...cold, name: "cold-first", title: "The first fifteen resumes in a process, in all", history: { megabytes: 2 } },
  { ...cold, name: "cold-no-usage", title: "The same, with no usage", history: { megabytes: 2, answers: "no-usage" } },
  {
    ...cold,
    name: "cold-other-model",
    title: "The same, after a change of model",
    history: { megabytes: 2, answers: "other-model" },
  },
];

const updates = [500, 5000, 50_000].map(
  (rows): Case => ({
    name: `update-${rows}-rows`,
    title: `Update a row, of ${rows.toLocaleString("en-US")}`,
    job: "update",
    rows,
    warmUp: 1,
    rounds: 5,
  }),
);

const turn = { job: "turn", warmUp: 5, rounds: 12 } as const;

export const CASES: Case[] = [
  ...resumes,
  ...coldResumes,
  ...updates,
  { ...turn, name: "turn-empty", title: "A turn, empty context" },
  { ...turn, name: "turn-150k", title: "A turn, 150k-token context", history: { tokens: 150_000 } },
  {
    name: "append",
    title: "Append within a turn",
    job: "append",
    warmUp: 2,
    rounds: 7,
    rival: "pi-durable",
  },
  {
    name: "import",
    title: "Import and first resume in a new process",
    job: "resume",
    history: { megabytes: 2 },
    warmUp: 0,
    withImport: true,
    rounds: 9,
  },
];
