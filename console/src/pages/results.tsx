import type { JSX } from "preact";

import { call } from "../api";
import { cell, lift, moment, number } from "../format";
import { useLoad } from "../hooks";
import { Await, Badge, Card, Empty, Notice, type Tone, Warnings } from "../parts/layout";
import { adminPath } from "./flags";

type Interval = [number | null, number | null];

interface Estimate {
  estimate: number;
  ci: Interval;
  sequential_ci: Interval;
}

interface Comparison {
  relative: Estimate | null;
  verdict: string;
}

interface Report {
  control: string;
  units: Record<string, number>;
  phase: { number: number; start: string | null };
  srm: { flagged: boolean; p: number };
  warnings: { code: string; message: string }[];
  metrics: Record<
    string,
    {
      groups: Record<string, { mean: number | null }>;
      versus_control: Record<string, Comparison>;
      cuped?: { versus_control: Record<string, Omit<Comparison, "verdict">> };
    }
  >;
}

interface Row extends Comparison {
  metric: string;
  variation: string;
  means: string;
}

const EXAMPLE = "experiments:\n  metrics:\n    likes: {stream: likes, unit: userId, agg: count, window: 7d}";

function rowsOf({ metrics, control }: Report): Row[] {
  return Object.entries(metrics).flatMap(([metric, { groups, versus_control, cuped }]) =>
    Object.entries(versus_control).map(([variation, plain]) => ({
      metric,
      variation,
      verdict: plain.verdict,
      relative: (cuped?.versus_control[variation] ?? plain).relative,
      means: `${cell(groups[variation]?.mean)} against ${cell(groups[control]?.mean)}`,
    })),
  );
}

/** Whether higher is better is for the reader to say, so a clear result has one tone either way. */
function verdictOf({ variation, relative, verdict }: Row, control: string): [string, Tone, string] {
  const direction = verdict.startsWith("higher") ? "higher" : "lower";
  const size = relative ? `${lift(relative.estimate).slice(1)} ` : "";
  const finding = `${variation} is ${size}${direction} than ${control}`;
  if (verdict === direction) return ["Clear", "good", `${finding}. The evidence is enough to stop now.`];
  if (verdict.endsWith("_at_planned_end")) {
    return ["Likely", "warning", `${finding}, if the test was planned to end here. If not, keep it running.`];
  }
  if (verdict === "untrusted") return ["Untrusted", "bad", "No verdict while the split is wrong."];
  if (verdict === "unclear")
    return ["Unclear", "plain", `No clear difference yet between ${variation} and ${control}.`];
  return ["Too early", "plain", "There are too few users, or their values do not vary."];
}

function IntervalPlot({
  estimate: { estimate, ci, sequential_ci },
  reach,
}: {
  estimate: Estimate;
  reach: number;
}): JSX.Element {
  const place = (value: number): number => 50 + 50 * Math.max(-1, Math.min(1, value / reach));
  const bar = ([low, high]: Interval): JSX.CSSProperties => ({
    left: `${place(low ?? -reach)}%`,
    right: `${100 - place(high ?? reach)}%`,
  });
  const range = ci.map((end) => (end === null ? "?" : lift(end))).join(" to ");
  return (
    <div class="interval" role="img" aria-label={`Lift ${lift(estimate)}, with an interval of ${range}`}>
      <div class="track">
        <span class="zero" />
        <span class="any-time" style={bar(sequential_ci)} />
        <span class="fixed" style={bar(ci)} />
        <span class="point" style={{ left: `${place(estimate)}%` }} />
      </div>
      <div class="scale quiet">
        <span>{lift(-reach)}</span>
        <span>0</span>
        <span>{lift(reach)}</span>
      </div>
      <div class="reading">
        <strong>{lift(estimate)}</strong> <span class="quiet">({range})</span>
      </div>
    </div>
  );
}

/** A round half-width that holds every interval. */
function reachOf(rows: Row[]): number {
  const ends = rows.flatMap(({ relative }) => relative?.sequential_ci ?? []).map((end) => Math.abs(end ?? 0));
  const widest = Math.max(0.01, ...ends);
  const power = 10 ** Math.floor(Math.log10(widest));
  return power * ([1, 1.5, 2, 3, 5, 7.5].find((step) => step * power >= widest) ?? 10);
}

function Findings({ report }: { report: Report }): JSX.Element {
  const rows = rowsOf(report);
  const reach = reachOf(rows);
  if (Object.values(report.units).every((count) => count === 0)) {
    return <Empty title="Nobody has been exposed yet">Results form here as soon as your app asks for the flag.</Empty>;
  }
  return (
    <>
      {report.srm.flagged && (
        <Notice tone="bad">
          <strong>Sample ratio mismatch.</strong> Users are not split as the weights say (p ={" "}
          {report.srm.p.toPrecision(2)}), so some are lost or counted twice. Find the cause before you read any result.
        </Notice>
      )}
      <Warnings texts={report.warnings.filter(({ code }) => code !== "srm").map(({ message }) => message)} />
      <dl class="units">
        {Object.entries(report.units).map(([variation, count]) => (
          <div key={variation}>
            <dt class="quiet">
              {variation} {variation === report.control && "(control)"}
            </dt>
            <dd>
              {number(count)} <small class="quiet">users</small>
            </dd>
          </div>
        ))}
      </dl>
      {rows.length === 0 && (
        <Empty title="No metrics yet" example={EXAMPLE}>
          Add one to the configuration file, and reload it. It covers the past too.
        </Empty>
      )}
      {rows.map((row) => {
        const [word, tone, sentence] = verdictOf(row, report.control);
        return (
          <div key={`${row.metric}/${row.variation}`} class="finding">
            <div>
              <h3>
                {row.metric} <Badge tone={tone}>{word}</Badge>
              </h3>
              <p>{sentence}</p>
              <p class="quiet">Mean: {row.means}</p>
            </div>
            {row.relative && <IntervalPlot estimate={row.relative} reach={reach} />}
          </div>
        );
      })}
      {rows.some(({ relative }) => relative) && (
        <p class="quiet">
          The thick bar holds for one look at a planned end. The thin one holds however often you look.
        </p>
      )}
    </>
  );
}

export function Results({ experiment }: { experiment: string }): JSX.Element {
  const report = useLoad(() => call<Report>(adminPath("results", experiment)), [experiment], 2000);
  const phase = report.data?.phase;
  return (
    <Card title="Results" aside={phase?.start && `Live. Phase ${phase.number}, since ${moment(phase.start)}`}>
      <Await of={report}>{(data) => <Findings report={data} />}</Await>
    </Card>
  );
}
