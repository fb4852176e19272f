// The edits that the console makes to flags. Each is refused if someone else has changed the flag meanwhile.
import { ApiError, call, parseExactly, send } from "../api";

const ADMIN = "experiments/admin";

export interface Rule {
  key?: string;
  variations?: unknown[];
  coverage?: number;
  ranges?: unknown;
  meta?: { key?: string }[];
}

export interface Flag {
  key: string;
  definition: { defaultValue?: unknown; rules?: Rule[] };
  etag: string;
  isKilled?: boolean;
}

export interface Experiment {
  name: string;
  /** The flag that has its rule. It may be killed. */
  flag?: string;
  isRunning: boolean;
}

export interface Change {
  revision: number;
  time: string;
  who: string | null;
  action: string;
  comment: string;
}

export interface Saved {
  warnings: string[];
}

export const adminPath = (part: string, name: string): string => `${ADMIN}/${part}/${encodeURIComponent(name)}`;

export async function loadExperiments(): Promise<Experiment[]> {
  const [{ experiments }, { flags }] = await Promise.all([
    call<{ experiments: { key: string; flags: string[] }[] }>(`${ADMIN}/experiments`),
    call<{ flags: { key: string; experiments: string[] }[] }>(`${ADMIN}/flags`),
  ]);
  return experiments
    .map(({ key, flags: running }) => ({
      name: key,
      flag: running[0] ?? flags.find((flag) => flag.experiments.includes(key))?.key,
      isRunning: running.length > 0,
    }))
    .sort((a, b) => Number(b.isRunning) - Number(a.isRunning));
}

export async function loadFlag(key: string): Promise<Flag> {
  const reply = await send(adminPath("flags", key));
  return {
    key,
    definition: parseExactly(await reply.text()) as Flag["definition"],
    etag: reply.headers.get("ETag") ?? "",
    isKilled: reply.headers.has("Manx-Killed"),
  };
}

export async function loadHistory(flag: string): Promise<Change[]> {
  return (await call<{ changes: Change[] }>(`${ADMIN}/history?limit=10&flag=${encodeURIComponent(flag)}`)).changes;
}

export const ruleOf = ({ key, definition }: Flag, experiment: string): Rule | undefined =>
  definition.rules?.find((rule) => rule.variations !== undefined && (rule.key ?? key) === experiment);

function save({ key, definition, etag }: Flag, comment: string): Promise<Saved> {
  const headers: Record<string, string> = etag ? { "If-Match": etag } : { "If-None-Match": "*" };
  const path = `${adminPath("flags", key)}?comment=${encodeURIComponent(comment)}`;
  return call<Saved>(path, { method: "PUT", body: definition, headers });
}

/** A flag that exists keeps its rules and its default. */
export async function create(key: string, name: string, variations: unknown[], percent: number): Promise<Saved> {
  if ((await loadExperiments()).some((experiment) => experiment.name === name)) {
    throw new Error(
      `there is an experiment '${name}' already, and its results would start afresh; choose another name`,
    );
  }
  const flag = await loadFlag(key).catch((error: ApiError): Flag => {
    if (error.status !== 404) throw error;
    return { key, definition: { defaultValue: variations[0] }, etag: "" };
  });
  const rules = flag.definition.rules ?? [];
  if (rules.some((rule) => rule.variations !== undefined)) {
    throw new Error(`the flag '${key}' already has an experiment, which would take its users first`);
  }
  if (flag.isKilled) throw new Error(`the flag '${key}' is killed, so nobody would be exposed; revive it first`);
  if (rules.some((rule) => Object.keys(rule).every((field) => ["force", "id"].includes(field)))) {
    throw new Error(`a rule of the flag '${key}' gives everybody one value, so nobody would be exposed`);
  }
  const meta = variations.map((value) => ({ key: String(value) }));
  flag.definition.rules = [...rules, { key: name, variations, meta, coverage: percent / 100 }];
  return save(flag, `start ${name} at ${percent}%`);
}

export function ramp(flag: Flag, experiment: string, percent: number): Promise<Saved> {
  const ramped = ruleOf(flag, experiment);
  const rules = flag.definition.rules?.map((rule) => (rule === ramped ? { ...rule, coverage: percent / 100 } : rule));
  return save({ ...flag, definition: { ...flag.definition, rules } }, `ramp to ${percent}%`);
}

export const stop = ({ key, definition }: Flag): Promise<Saved> =>
  call(`${adminPath("flags", key)}/kill`, { body: { value: definition.defaultValue ?? null } });

export const resume = ({ key }: Flag): Promise<Saved> => call(`${adminPath("flags", key)}/revive`, { body: {} });

export const rollBack = ({ key, etag }: Flag, revision: number): Promise<Saved> =>
  call(`${ADMIN}/rollback`, { body: { revision, flag: key }, headers: { "If-Match": etag } });
