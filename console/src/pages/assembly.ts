// What an Assembly's status says of each of its steps.

export interface Step {
  robot?: string;
  use?: unknown;
}

export type Steps = Record<string, Step>;

export interface MediaFile {
  id: string;
  name: string;
  url: string;
  mime: string | null;
  type: string | null;
  size: number;
  is_temp_url: boolean;
  meta: { width?: number; height?: number };
}

export interface Status {
  assembly_id: string;
  ok?: string;
  error?: string;
  step?: string;
  message: string;
  execution_duration: number;
  uploads: MediaFile[];
  results: Record<string, MediaFile[] | undefined>;
  warnings: { msg: string }[];
}

export const ORIGINAL = ":original";
export type State = "waiting" | "running" | "done" | "skipped" | "failed" | "stopped";

export const isBusy = ({ ok }: Status): boolean => ok === "ASSEMBLY_UPLOADING" || ok === "ASSEMBLY_EXECUTING";

function namesIn(use: unknown): string[] {
  if (typeof use === "string") return [use];
  if (Array.isArray(use)) return use.flatMap(namesIn);
  const { steps, name } = (use ?? {}) as { steps?: unknown; name?: unknown };
  return (steps ?? name) ? namesIn(steps ?? name) : [];
}

export function sourcesOf(steps: Steps, name: string): string[] {
  const step = steps[name];
  if (name === ORIGINAL || String(step?.robot).endsWith("/import")) return [];
  return namesIn(step?.use ?? ORIGINAL).filter((source) => source === ORIGINAL || source in steps);
}

/** Each step comes in a later column than its sources. Those in a cycle are left out. */
export function columnsOf(steps: Steps): string[][] {
  const columns: string[][] = [];
  let left = [...new Set([ORIGINAL, ...Object.keys(steps)])];
  for (;;) {
    const ready = left.filter((name) => !sourcesOf(steps, name).some((source) => left.includes(source)));
    if (ready.length === 0) return columns;
    columns.push(ready);
    left = left.filter((name) => !ready.includes(name));
  }
}

export const isStore = (step?: Step): boolean => String(step?.robot).endsWith("/store");

/** `status` is absent while the files are on their way. */
export function stateOf(steps: Steps, name: string, status?: Status): State {
  if (!status) return name === ORIGINAL ? "running" : "waiting";
  if (status.step === name) return "failed";
  if (name === ORIGINAL) return "done";
  const sources = sourcesOf(steps, name);
  const hasFiles = (step: string): boolean => step === ORIGINAL || (status.results[step]?.length ?? 0) > 0;
  // A stored file is listed under the step that made it, once it is stored.
  const isDone = (step: string): boolean =>
    isStore(steps[step]) ? sourcesOf(steps, step).every(hasFiles) : hasFiles(step);
  if (isDone(name)) return "done";
  if (status.ok === "ASSEMBLY_COMPLETED") return isStore(steps[name]) ? "done" : "skipped";
  if (!isBusy(status)) return "stopped";
  return sources.every(isDone) ? "running" : "waiting";
}
