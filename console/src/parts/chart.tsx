import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";

import { NOTHING, number } from "../format";
import { THEME_CHANGED } from "../theme";

const HEIGHT = 220;

export interface Series {
  label: string;
  color: number; // Its place in the theme's palette.
  values: (number | null)[];
}

interface ChartProps {
  label: string;
  x: number[];
  series: Series[];
  /** Words a point of the x axis, for its ticks and for the legend. */
  describeX: (x: number, isTick: boolean) => string;
  bars?: boolean;
}

function optionsOf(props: { current: ChartProps }, width: number): uPlot.Options {
  const { series, bars } = props.current;
  const style = getComputedStyle(document.documentElement);
  const color = (name: string): string => style.getPropertyValue(`--${name}`);
  const axis = { stroke: color("quiet"), font: "12px system-ui, sans-serif", ticks: { show: false } };
  return {
    width,
    height: HEIGHT,
    padding: [10, 28, 0, 0],
    cursor: { y: false, drag: { x: false }, points: { show: !bars } },
    scales: {
      x: { time: false, range: (_plot, min, max) => (bars ? [min - 0.6, max + 0.6] : [min, Math.max(max, min + 1)]) },
      y: { range: (_plot, min, max) => [Math.min(min, 0) * 1.1, max > 0 ? max * 1.1 : 1] },
    },
    axes: [
      {
        ...axis,
        size: 30,
        space: 110,
        incrs: [1, 2, 5, 10, 15, 30, 60, 120, 300, 1000, 10_000, 100_000],
        grid: { show: false },
        values: (_plot, ticks) => ticks.map((x) => props.current.describeX(x, true)),
      },
      { ...axis, size: 56, grid: { stroke: color("line"), width: 1 }, values: (_plot, ticks) => ticks.map(number) },
    ],
    series: [
      { label: "Time", value: (_plot, x: number | null) => (x === null ? NOTHING : props.current.describeX(x, false)) },
      ...series.map(({ label, color: place }, index): uPlot.Series => {
        const stroke = color(`series-${place % 8}`);
        // A line that runs along another still shows it.
        const dash = index % 2 === 1 ? [6, 6] : undefined;
        const shape = bars
          ? { fill: stroke, width: 1, paths: uPlot.paths.bars?.({ size: [0.8, 48] }) }
          : { width: 2, dash };
        const value = (_plot: uPlot, y: number | null): string => (y === null ? "" : number(y));
        return { label, stroke, value, points: { show: false }, ...shape };
      }),
    ],
  };
}

export function Chart(props: ChartProps): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | null>(null);
  const latest = useRef(props);
  latest.current = props;
  const [themeCount, setThemeCount] = useState(0);
  const data = (): uPlot.AlignedData => [latest.current.x, ...latest.current.series.map(({ values }) => values)];

  useEffect(() => {
    const element = box.current;
    if (!element) return;
    const own = (plot.current = new uPlot(optionsOf(latest, element.clientWidth), data(), element));
    const resizing = new ResizeObserver(() => own.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizing.observe(element);
    const repaint = (): void => setThemeCount(themeCount + 1);
    addEventListener(THEME_CHANGED, repaint);
    return () => {
      removeEventListener(THEME_CHANGED, repaint);
      resizing.disconnect();
      own.destroy();
    };
  }, [themeCount, JSON.stringify(props.series.map(({ label }) => label))]);
  useEffect(() => plot.current?.setData(data()));
  return <div class="chart" ref={box} role="img" aria-label={props.label} />;
}
