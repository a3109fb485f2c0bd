import { Folder } from "../../storage/files/folder.js";
import { nodeFileSystem } from "../../storage/files/node-file-system.js";
import { EXIT, type Io } from "../shared/io.js";
import { findNewerOpenClaw } from "../shared/newer-openclaw.js";
import type { StoreOptions } from "../shared/options.js";
import { counted, print, printJson, safeLine, table, withProgress } from "../shared/output.js";
import { loadSettings } from "../shared/settings.js";
import { type Store, withStores } from "../shared/stores.js";
import { checkConfig } from "./check-config.js";
import { checkFolder } from "./check-folder.js";
import { checkRows } from "./check-rows.js";
import { checkStore } from "./check-store.js";
import { checkTranscripts } from "./check-transcripts.js";
import type { Examination } from "./examination.js";
import { type Finding, Findings, needsAttention } from "./findings.js";
import { readTraces } from "./lineage.js";

export interface DoctorOptions extends StoreOptions {
  fix?: boolean;
}

interface StoreReport {
  agentId: string;
  path: string;
  rows: number;
  transcripts: number;
  findings: Finding[];
}

/** Checks a store through the `Storage` port and, if it is a folder, its files too. */
export async function examine(exam: Examination): Promise<Omit<StoreReport, "agentId" | "path">> {
  const { storage, folder, findings } = exam;
  if (folder) await checkFolder(exam, folder);
  const traces = await readTraces(exam);
  const rows = await findings.reading(storage.locate(), () =>
    folder ? checkStore(exam, folder, traces) : storage.listRows(),
  );
  const transcripts = rows ? await checkTranscripts(exam, rows, await checkRows(exam, rows, traces), traces) : 0;
  return { rows: rows?.length ?? 0, transcripts, findings: findings.all };
}

export async function doctor(io: Io, options: DoctorOptions): Promise<void> {
  const { signal } = io;
  const fix = options.fix === true;
  const settings = await loadSettings(io, options.config, { lenient: true });
  const configFindings = new Findings(fix, signal);
  const reportOn = ({ agentId, path, dir, storage, config }: Store): Promise<StoreReport> =>
    withProgress(io, `Checking ${path}`, async (progress) => {
      const folder = dir === undefined ? undefined : new Folder(nodeFileSystem(), dir);
      const { staleMs } = (await config()).session.writeLock;
      const findings = new Findings(fix, signal);
      return { agentId, path, ...(await examine({ storage, folder, staleMs, findings, signal, progress })) };
    });
  const stores: StoreReport[] = [];
  const newer = await findNewerOpenClaw(io, options, settings);
  if (newer) {
    const findings: Finding[] = [
      { kind: "store-needs-import", subject: newer.stateDir, detail: newer.advice, status: "problem" },
    ];
    stores.push({ agentId: options.agent ?? "main", path: newer.stateDir, rows: 0, transcripts: 0, findings });
  }
  // A folder that only OpenClaw uses is not ours to repair.
  const isOurs = !newer || newer.hasStore;
  // An invalid configuration may name another store than the default, which must not be repaired in its place.
  if (isOurs && !(fix && settings.configError && options.store === undefined)) {
    await withStores(io, { ...options, settings }, async (opened) => {
      for (const store of opened) stores.push(await reportOn(store));
    });
  }
  await checkConfig(configFindings, settings);

  const config = { path: settings.configPath ?? null, findings: configFindings.all };
  const all = [config, ...stores].flatMap(({ findings }) => findings);
  const ok = !all.some(needsAttention);
  if (!ok) io.exitCode = EXIT.failure;
  if (options.json) return printJson(io, { ok, fix, config, stores });
  if (config.findings.length > 0) printSection(io, String(config.path), config.findings);
  for (const { path, agentId, rows, transcripts, findings } of stores)
    printSection(io, `${path} (${agentId}): ${counted(rows, "row")}, ${counted(transcripts, "transcript")}`, findings);
  print(io, verdictOn(all));
}

function printSection(io: Io, heading: string, findings: Finding[]): void {
  print(io, safeLine(heading));
  const rows = findings.flatMap(({ status, kind, subject, detail, remedy, originals = [] }) =>
    [
      subject,
      detail,
      remedy && (status === "problem" ? `--fix: ${remedy}` : remedy),
      ...originals.map((path) => `Original: ${path}`),
    ]
      .filter((line) => line !== undefined)
      .map((line, index) => (index === 0 ? [status, kind, line] : ["", "", line])),
  );
  print(io, ...(rows.length > 0 ? ["", table([["Status", "Kind", "What"], ...rows]), ""] : [""]));
}

function verdictOn(all: Finding[]): string {
  const fixed = all.filter(({ status }) => status === "fixed").length;
  const open = all.filter(needsAttention);
  const fixable = open.filter(({ status, remedy }) => status === "problem" && remedy).length;
  return [
    fixed > 0 && `Fixed ${counted(fixed, "problem")}.`,
    open.length === 0 ? "Nothing needs attention." : `${counted(open.length, "problem")} to attend to.`,
    fixable > 0 && `Add --fix to repair ${fixable}.`,
  ]
    .filter(Boolean)
    .join(" ");
}
