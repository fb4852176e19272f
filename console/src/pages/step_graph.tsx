import type { JSX } from "preact";

import { ORIGINAL, type State, type Steps, columnsOf, sourcesOf } from "./assembly";

const [WIDTH, HEIGHT, GAP_X, GAP_Y] = [176, 56, 44, 14];

export function StepGraph({ steps, stateOf }: { steps: Steps; stateOf?: (name: string) => State }): JSX.Element {
  const columns = columnsOf(steps);
  const tallest = Math.max(...columns.map((column) => column.length));
  const nodes = columns.flatMap((names, column) =>
    names.map((name, row) => ({
      name,
      x: column * (WIDTH + GAP_X),
      y: (row + (tallest - names.length) / 2) * (HEIGHT + GAP_Y),
    })),
  );
  const edges = nodes.flatMap((to) =>
    nodes
      .filter(({ name }) => sourcesOf(steps, to.name).includes(name))
      .map((from) => {
        const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x, to.y + HEIGHT / 2];
        return `M${x1} ${y1}H${x2 - GAP_X}C${x2 - GAP_X / 2} ${y1} ${x2 - GAP_X / 2} ${y2} ${x2} ${y2}`;
      }),
  );
  const size = { width: columns.length * (WIDTH + GAP_X) - GAP_X, height: tallest * (HEIGHT + GAP_Y) - GAP_Y };
  return (
    <div class="scroll" tabIndex={0} role="group" aria-label="Step graph">
      <div class="graph" style={{ width: `${size.width}px`, height: `${size.height}px` }}>
        <svg {...size} aria-hidden="true">
          <path d={edges.join("")} />
        </svg>
        <ol>
          {nodes.map(({ name, x, y }) => (
            <li
              key={name}
              class={stateOf?.(name)}
              style={{ left: `${x}px`, top: `${y}px`, width: `${WIDTH}px`, height: `${HEIGHT}px` }}
            >
              <strong>{name}</strong>
              <span class="state">{stateOf?.(name)}</span>
              <span class="quiet">{name === ORIGINAL ? "the upload" : String(steps[name]?.robot)}</span>
            </li>
          ))}
        </ol>
      </div>
    </div>
  );
}
