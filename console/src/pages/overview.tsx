import type { ComponentChildren, JSX } from "preact";

import { send } from "../api";
import { NOTHING, bytes, duration, number, rate } from "../format";
import { useAddress, useLoad } from "../hooks";
import { Chart } from "../parts/chart";
import { Await, Card, Empty, Meter, Table } from "../parts/layout";
import { type Reading, SERVICES, type Summary, between, parseReading } from "./traffic";

const WINDOW_SECONDS = 60;
const QUANTILES = [0.5, 0.99, 0.999];
const COLUMNS = ["Per second", "p50", "p99", "p99.9"];
// Stages come in this order where a service has them, and the others after.
const STAGES = "read queue parse flag permissions search query lookup score select sort fetch encode".split(" ");

let readings: Reading[] = [];

async function read(): Promise<Reading[]> {
  const latest = parseReading(await (await send("metrics?buckets=fine")).text(), Date.now() / 1000);
  const startOf = (reading: Reading): unknown => reading.gauges.get("process_start_time_seconds");
  const isComparable = (old: Reading): boolean =>
    old.time < latest.time && latest.time - old.time <= WINDOW_SECONDS && startOf(old) === startOf(latest);
  readings = [...readings.filter(isComparable), latest];
  return readings;
}

function figuresOf({ count, rate: perSecond, quantile }: Summary): ComponentChildren[] {
  const times = QUANTILES.map((share) => {
    if (count === 0) return NOTHING;
    const isSure = count * (1 - share) >= 1;
    return (
      <span key={share} class={isSure ? undefined : "unsure"} title={isSure ? undefined : `Only ${count} were timed`}>
        {duration(quantile(share))}
      </span>
    );
  });
  return [rate(perSecond), ...times];
}

function Stages({ service, first, last }: { service: string; first: Reading; last: Reading }): JSX.Element {
  const order = (name: string): number => (STAGES.includes(name) ? STAGES.indexOf(name) : STAGES.length);
  const stages = Array.from(last.times.get(service)?.keys() ?? [])
    .map((name) => ({ name, summary: between(first, last, service, name) }))
    .filter(({ name, summary }) => name !== "" && summary.count > 0)
    .sort((a, b) => order(a.name) - order(b.name));
  const slowest = Math.max(...stages.map(({ summary }) => summary.quantile(0.5)));
  const rows = stages.map(({ name, summary }) => [
    <span key={name} class="metered">
      {name} <Meter share={summary.quantile(0.5) / slowest} />
    </span>,
    ...figuresOf(summary),
  ]);
  return (
    <Card title={`${service} by stage`} aside="Bars compare p50">
      {rows.length === 0 ? (
        <Empty title="No stages to show">{service} had no request with stages in the last minute.</Empty>
      ) : (
        <Table label="Stages" columns={["Stage", ...COLUMNS]} rows={rows} />
      )}
    </Card>
  );
}

function Rates({ all, services }: { all: Reading[]; services: string[] }): JSX.Element {
  const series = services.map((label) => ({
    label,
    color: SERVICES.findIndex(([name]) => name === label),
    values: all.slice(1).map((reading, index) => between(all[index] ?? reading, reading, label).rate),
  }));
  const clock = (seconds: number): string => new Date(seconds * 1000).toLocaleTimeString("en", { hourCycle: "h23" });
  return (
    <Card title="Requests per second">
      {series.length === 0 ? (
        <Empty title="No requests in the last minute" example={`curl ${location.origin}/search/_cluster/health`}>
          Send one and it shows here. For a simulated app with traffic, start <code>./run demo</code>.
        </Empty>
      ) : (
        <Chart label="Requests per second" x={all.slice(1).map(({ time }) => time)} series={series} describeX={clock} />
      )}
    </Card>
  );
}

function Live({ all }: { all: Reading[] }): JSX.Element {
  const { values, set } = useAddress();
  const [first, last] = [all[0], all.at(-1)];
  if (!first || !last || first === last) return <p class="quiet loading">Measuring…</p>;
  const services = SERVICES.map(([name]) => ({
    name,
    summary: between(first, last, name),
    failures: (last.failures.get(name) ?? 0) - (first.failures.get(name) ?? 0),
  }));
  const busy = services.filter(({ summary }) => summary.count > 0).map(({ name }) => name);
  const selected = values.service ?? busy[0] ?? "Feeds";
  const cpu = (reading: Reading): number => reading.gauges.get("process_cpu_seconds_total") ?? 0;
  const totals = {
    "Requests/s": rate(services.reduce((sum, { summary }) => sum + summary.rate, 0)),
    "Failed (5xx)": number(services.reduce((sum, { failures }) => sum + failures, 0)),
    "Cores in use": ((cpu(last) - cpu(first)) / (last.time - first.time)).toFixed(2),
    Memory: bytes(last.gauges.get("process_resident_memory_bytes") ?? 0),
  };
  const rows = services.map(({ name, summary }) => [
    <button key={name} class="link" aria-pressed={name === selected} onClick={() => set({ service: name })}>
      {name}
    </button>,
    ...figuresOf(summary),
  ]);
  return (
    <>
      <dl class="totals">
        {Object.entries(totals).map(([name, value]) => (
          <div key={name} class="card">
            <dt class="quiet">{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <div class="pair">
        <Card title="By service" aside="Choose one for its stages">
          <Table label="Services" columns={["Service", ...COLUMNS]} rows={rows} />
        </Card>
        <Stages service={selected} first={first} last={last} />
      </div>
      <Rates all={all} services={busy} />
    </>
  );
}

export function Overview(): JSX.Element {
  return <Await of={useLoad(read, [], 1000)}>{(all) => <Live all={all} />}</Await>;
}
