import type { JSX } from "preact";

import { call } from "../api";
import { cell, moment, span } from "../format";
import { useAddress, useLoad } from "../hooks";
import { Chart } from "../parts/chart";
import { Choice, Field, Form, chosen, namesOf } from "../parts/form";
import { Await, Card, Empty, Table } from "../parts/layout";
import { RankerTrial } from "./ranker_trial";

interface View {
  name: string;
  key: { name: string; type: string }[];
  features: { name: string; type: string; aggregate: string; window_seconds: number | null }[];
}

interface Tile {
  start: string | null;
  end: string;
  values: Record<string, number | null>;
}

interface Entity {
  newest_event: string | null;
  features: Record<string, unknown>;
  tiles: Tile[];
}

const TILE_SECONDS = [60, 300, 1800, 10_800, 86_400, 432_000];
const OLDER = "older";
const EXAMPLE = `streams:
  likes: {fields: {postId: int}}
views:
  post:
    stream: likes
    key: [postId]
    features:
      likes: {agg: count, windows: [1h, 1d]}`;

function Windows({ view, entity }: { view: View; entity: Entity }): JSX.Element {
  const lengthOf = ({ window_seconds }: View["features"][number]): number => window_seconds ?? Infinity;
  const windows = [...new Set(view.features.map(lengthOf))].sort((a, b) => a - b);
  const rows = [...new Set(view.features.map(({ aggregate }) => aggregate))].map((aggregate) => [
    aggregate,
    ...windows.map((length) => {
      const feature = view.features.find((each) => each.aggregate === aggregate && lengthOf(each) === length);
      const text = feature && cell(entity.features[feature.name]);
      return (
        <bdi key={length} class="clipped" title={feature && `${view.name}.${feature.name}: ${text}`}>
          {text}
        </bdi>
      );
    }),
  ]);
  const columns = ["Feature", ...windows.map((length) => (length === Infinity ? "all" : span(length)))];
  return <Table label="Windows" columns={columns} rows={rows} />;
}

function sizeOf({ start, end }: Tile): string {
  if (start === null) return OLDER;
  const seconds = (Date.parse(end) - Date.parse(start)) / 1000;
  return span(TILE_SECONDS.find((size) => size >= seconds) ?? seconds);
}

function Tiles({ tiles }: { tiles: Tile[] }): JSX.Element | null {
  const { values, set } = useAddress();
  const aggregates = Object.keys(tiles[0]?.values ?? {});
  const aggregate = aggregates.find((name) => name === values.aggregate) ?? aggregates[0];
  if (aggregate === undefined) return null;
  const series = [...TILE_SECONDS.map(span), OLDER]
    .map((size, color) => ({
      label: size === OLDER ? "Older" : `${size} tiles`,
      color,
      values: tiles.map((tile) => (sizeOf(tile) === size ? (tile.values[aggregate] ?? 0) : null)),
    }))
    .filter((each) => each.values.some((value) => value !== null))
    .reverse();
  const describe = (index: number, isTick: boolean): string => {
    const tile = tiles[index];
    if (!tile) return "";
    if (tile.start === null) return isTick ? OLDER : `before ${moment(tile.end)}`;
    return isTick ? moment(tile.start) : `${moment(tile.start)} to ${moment(tile.end)}`;
  };
  const rows = tiles.map((tile, index) => [describe(index, false), cell(tile.values[aggregate])]);
  return (
    <Card title="Tiles" aside="One bar a tile. Older tiles cover more time, and empty ones are not kept">
      <div class="controls">
        <Choice
          label="Aggregate"
          options={aggregates}
          value={aggregate}
          onChange={(name) => set({ aggregate: name })}
        />
      </div>
      <Chart label={`${aggregate} by tile`} x={[...tiles.keys()]} series={series} describeX={describe} bars />
      <details>
        <summary>As a table</summary>
        <Table label="Tiles as a table" columns={["Tile", aggregate]} rows={rows} />
      </details>
    </Card>
  );
}

function EntityOf({ views, view }: { views: View[]; view: View }): JSX.Element {
  const { values, set } = useAddress();
  const key = Object.fromEntries(view.key.map(({ name }) => [name, values[`key.${name}`]]));
  const isComplete = Object.values(key).every(Boolean);
  const body = { view: view.name, entity: key };
  const entity = useLoad(isComplete ? () => call<Entity>("features/tiles", { body }) : null, [body], 2000);
  const newest = entity.data?.newest_event;
  return (
    <>
      <Card title="Windows" aside={entity.data && (newest ? `Live. Newest event: ${moment(newest)}` : "No events yet")}>
        <Form submit="Show" onSubmit={set}>
          <Choice label="View" options={namesOf(views)} value={view.name} onChange={(name) => set({ view: name })} />
          {view.key.map(({ name, type }) => (
            <Field key={name} label={name} name={`key.${name}`} initial={key[name]} placeholder={type} required />
          ))}
        </Form>
        {isComplete ? (
          <Await of={entity}>{(data) => <Windows view={view} entity={data} />}</Await>
        ) : (
          <Empty title="Choose an entity">
            Enter its {namesOf(view.key).join(" and ")} to watch its features move.
          </Empty>
        )}
      </Card>
      {entity.data && <Tiles tiles={entity.data.tiles} />}
    </>
  );
}

export function Features(): JSX.Element {
  const { values } = useAddress();
  const loaded = useLoad(() => call<{ views: View[] }>("features/views"), []);
  const show = ({ views }: { views: View[] }): JSX.Element => {
    const view = chosen(views, values.view);
    if (view) return <EntityOf views={views} view={view} />;
    return (
      <Card>
        <Empty title="No views yet" example={EXAMPLE}>
          A view turns events into counts over windows of time. Add one to the configuration file, and reload it.
        </Empty>
      </Card>
    );
  };
  return (
    <>
      <Await of={loaded}>{show}</Await>
      {loaded.data && <RankerTrial />}
    </>
  );
}
