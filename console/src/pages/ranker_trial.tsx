import type { JSX } from "preact";

import { call } from "../api";
import { cell, commaList, typed } from "../format";
import { type Values, useAddress, useLoad } from "../hooks";
import { Choice, Field, Form, chosen, namesOf } from "../parts/form";
import { Await, Card, Empty, Table } from "../parts/layout";

export interface Ranker {
  name: string;
  keys: string[];
  context: string[];
  candidate: string[];
  searched: string[];
}

interface Item {
  key: Record<string, string | number | boolean>;
  score: number | null;
  inputs: Record<string, unknown>;
}

export const loadRankers = async (): Promise<Ranker[]> => (await call<{ rankers: Ranker[] }>("rankers")).rankers;

/** A single value is repeated for every candidate. */
function requestOf(ranker: Ranker, values: Values): unknown {
  const lists = [...ranker.keys, ...ranker.candidate].map((name) => ({
    name,
    items: commaList(values[`list.${name}`]),
  }));
  const count = Math.max(1, ...lists.map(({ items }) => items.length));
  const candidates = lists
    .filter(({ items }) => items.length > 0)
    .map(({ name, items }) => [
      name,
      (items.length === 1 ? Array<string>(count).fill(items[0] ?? "") : items).map(typed),
    ]);
  const context = ranker.context.flatMap((name) => {
    const text = values[`context.${name}`];
    return text ? [[name, typed(text)]] : [];
  });
  return {
    ranker: ranker.name,
    candidates: Object.fromEntries(candidates.length > 0 ? candidates : [["candidate", [1]]]) as unknown,
    context: Object.fromEntries(context) as unknown,
    explain: true,
  };
}

function Ranking({ items }: { items: Item[] }): JSX.Element {
  const [keys, inputs] = [Object.keys(items[0]?.key ?? {}), Object.keys(items[0]?.inputs ?? {})];
  const rows = items.map((item) => [
    ...keys.map((name) => String(item.key[name])),
    <strong key="score">{cell(item.score)}</strong>,
    ...inputs.map((name) => cell(item.inputs[name])),
  ]);
  return <Table label="Ranking" columns={[...keys, "Score", ...inputs]} rows={rows} textColumns={keys.length} />;
}

function Trial({ rankers, ranker }: { rankers: Ranker[]; ranker: Ranker }): JSX.Element {
  const { values, set } = useAddress();
  const isFilled = values.ranker === ranker.name && ranker.keys.every((name) => values[`list.${name}`]);
  const body = isFilled ? requestOf(ranker, values) : null;
  const ranking = useLoad(body ? () => call<{ items: Item[] }>("rank", { body }) : null, [body], 2000);
  return (
    <>
      <Form submit="Rank" onSubmit={(typedIn) => set({ ...typedIn, ranker: ranker.name })}>
        <Choice
          label="Ranker"
          options={namesOf(rankers)}
          value={ranker.name}
          onChange={(name) => set({ ranker: name })}
        />
        {[...new Set([...ranker.keys, ...ranker.candidate])].map((name) => (
          <Field
            key={name}
            label={name}
            name={`list.${name}`}
            initial={values[`list.${name}`]}
            placeholder="One, or a list"
            required={ranker.keys.includes(name)}
          />
        ))}
        {ranker.context.map((name) => (
          <Field
            key={`context.${name}`}
            label={`context.${name}`}
            name={`context.${name}`}
            initial={values[`context.${name}`]}
          />
        ))}
      </Form>
      {ranker.searched.length > 0 && (
        <p class="quiet">
          It also reads {ranker.searched.join(", ")}, which only <a href="#/feed">a feed</a> has.
        </p>
      )}
      {body !== null && <Await of={ranking}>{({ items }) => <Ranking items={items} />}</Await>}
    </>
  );
}

export function RankerTrial(): JSX.Element {
  const { values } = useAddress();
  const show = (rankers: Ranker[]): JSX.Element => {
    const ranker = chosen(rankers, values.ranker);
    if (ranker) return <Trial rankers={rankers} ranker={ranker} />;
    return (
      <Empty title="No rankers yet" example={'rankers:\n  popular: {score: "log1p(post.likes_1h)"}'}>
        A ranker scores candidates by their features.
      </Empty>
    );
  };
  return (
    <Card title="Try a ranker" aside="List the candidates with commas. A single value holds for all">
      <Await of={useLoad(loadRankers, [])}>{show}</Await>
    </Card>
  );
}
