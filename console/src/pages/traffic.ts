// Turns two readings of /metrics into rates and percentiles.

// In the order shown. Routes that none of these names are the console's own, and probes.
export const SERVICES: [string, RegExp][] = [
  ["Feeds", /^\/feeds\//],
  ["Ranking", /^\/rank$/],
  ["Features", /^\/features\//],
  ["Events", /^\/events\//],
  ["Search", /^\/search/],
  ["Access", /^\/access\//],
  ["Experiments", /^\/experiments\//],
  ["Media", /^\/(media\/|assemblies)/],
];

/** By its upper bound, each bucket's own count and where it starts. */
export type Histogram = Map<number, { from: number; count: number }>;

export interface Reading {
  time: number; // In seconds.
  gauges: Map<string, number>;
  failures: Map<string, number>;
  /** By service, then by stage. The whole request is the stage "". */
  times: Map<string, Map<string, Histogram>>;
}

function entry<K, V>(map: Map<K, V>, key: K, make: () => V): V {
  const value = map.get(key) ?? make();
  map.set(key, value);
  return value;
}

function placeOf(name: string, label: (name: string) => string): [string | undefined, string] {
  if (name.startsWith("manx_media_job_seconds")) return ["Media", `job ${label("robot")}`];
  if (name.startsWith("manx_grpc_request_duration"))
    return [label("method").includes("Serving") ? "Features" : undefined, ""];
  const isRequest = name.startsWith("manx_http_");
  return [SERVICES.find(([, routes]) => isRequest && routes.test(label("route")))?.[0], label("phase")];
}

export function parseReading(text: string, time: number): Reading {
  const reading: Reading = { time, gauges: new Map(), failures: new Map(), times: new Map() };
  let before = { bound: 0, count: 0 };
  for (const [, name = "", labels, figure] of text.matchAll(/^(\w+)(?:\{(.*)\})? (\S+)$/gm)) {
    const value = Number(figure);
    if (labels === undefined) {
      reading.gauges.set(name, value);
      continue;
    }
    const label = (key: string): string => labels.split(`${key}="`)[1]?.split('"')[0] ?? "";
    const [service, stage] = placeOf(name, label);
    if (service === undefined) continue;
    if (name === "manx_http_requests_total" && label("status").startsWith("5")) {
      reading.failures.set(service, (reading.failures.get(service) ?? 0) + value);
    }
    if (!name.endsWith("_bucket")) continue;
    const bound = label("le") === "+Inf" ? Infinity : Number(label("le"));
    if (value > before.count) {
      const stages = entry(reading.times, service, () => new Map<string, Histogram>());
      const histogram = entry(stages, stage, (): Histogram => new Map());
      entry(histogram, bound, () => ({ from: before.bound, count: 0 })).count += value - before.count;
    }
    before = bound === Infinity ? { bound: 0, count: 0 } : { bound, count: value };
  }
  return reading;
}

export interface Summary {
  count: number;
  rate: number;
  /** Interpolated within a bucket. */
  quantile: (share: number) => number;
}

export function between(first: Reading, last: Reading, service: string, stage = ""): Summary {
  const old = first.times.get(service)?.get(stage);
  const buckets = Array.from(last.times.get(service)?.get(stage) ?? [], ([to, { from, count }]) => ({
    from,
    to,
    count: count - (old?.get(to)?.count ?? 0),
  })).sort((a, b) => a.from - b.from);
  const count = buckets.reduce((sum, bucket) => sum + bucket.count, 0);
  const quantile = (share: number): number => {
    let left = share * count;
    for (const { from, to, count: own } of buckets) {
      if (own > 0 && left <= own) return to === Infinity ? from : from + ((to - from) * left) / own;
      left -= own;
    }
    return NaN;
  };
  return { count, rate: count / (last.time - first.time), quantile };
}
