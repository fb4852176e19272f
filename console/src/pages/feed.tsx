import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { call, send, timingsOf } from "../api";
import { cell, duration, jsonObject, plural } from "../format";
import { type Loaded, type Values, useAddress, useLoad } from "../hooks";
import { Document, type Source, queryOf } from "../parts/document";
import { Choice, Field, Form, chosen, namesOf } from "../parts/form";
import { Await, Badge, Card, Empty, Table, Warnings } from "../parts/layout";
import { loadRankers } from "./ranker_trial";

interface FeedInfo {
  name: string;
  ranker_flag: string | null;
}

interface Item {
  id: string;
  score: number | null;
  source: Source;
  inputs: Record<string, unknown>;
}

interface Page {
  ranker: string;
  items: Item[];
  warnings?: string[];
  explain: { candidates: number; seen: number; flag?: { experiment?: string } };
  seconds: number;
}

const EXAMPLE = `feeds:
  home:
    index: posts
    keys: {postId: _id}
    sort: [{created: desc}]
    ranker: popular`;

function usePage(feed: string, user: string | undefined, ranker: string | undefined, values: Values): Loaded<Page> {
  const load = async (): Promise<Page> => {
    const context = values.context && jsonObject(values.context, "the context");
    const body = { user, ranker, context, query: queryOf(values.text), explain: true, preview: true };
    const reply = await send(`feeds/${encodeURIComponent(feed)}`, { body });
    return { ...((await reply.json()) as Page), seconds: timingsOf(reply).at(-1)?.[1] ?? 0 };
  };
  return useLoad(user ? load : null, [feed, user, ranker, values.text, values.context]);
}

function Entry({ item, elsewhere }: { item: Item; elsewhere?: string }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const aside = (
    <>
      <button class="link score" aria-expanded={isOpen} title="Show its inputs" onClick={() => setOpen(!isOpen)}>
        {cell(item.score)}
      </button>
      {elsewhere && <Badge>{elsewhere}</Badge>}
    </>
  );
  const rows = Object.entries(item.inputs).map(([name, value]) => [name, cell(value)]);
  return (
    <Document id={item.id} source={item.source} aside={aside}>
      {isOpen && <Table label="Inputs" columns={["Input", "Value"]} rows={rows} />}
    </Document>
  );
}

interface SideProps {
  side: string;
  user: string;
  page: Loaded<Page>;
  other?: Page;
}

function Side({ side, user, page, other }: SideProps): JSX.Element {
  const placeOf = (id: string): string | undefined => {
    const place = other?.items.findIndex((item) => item.id === id) ?? -1;
    return place < 0 ? undefined : `#${place + 1} in ${side === "A" ? "B" : "A"}`;
  };
  const show = ({ items, warnings, explain }: Page): JSX.Element => (
    <>
      <Warnings texts={warnings} />
      {items.length === 0 ? (
        <Empty title="This feed is empty">
          {explain.seen > 0 ? "The user has seen every candidate." : "The user may see no document that matches."}
        </Empty>
      ) : (
        <ol class="documents ranked">
          {items.map((item) => (
            <Entry key={item.id} item={item} elsewhere={placeOf(item.id)} />
          ))}
        </ol>
      )}
    </>
  );
  const { data } = page;
  const aside = data && (
    <>
      <Badge tone="good">{data.ranker}</Badge>{" "}
      {data.explain.flag?.experiment && `by ${data.explain.flag.experiment} · `}
      {plural(data.explain.candidates, "candidate")} in {duration(data.seconds)}
    </>
  );
  return (
    <Card title={`${side}: user ${user}`} aside={aside}>
      <Await of={page}>{show}</Await>
    </Card>
  );
}

function Comparison({ feeds, feed, rankers }: { feeds: FeedInfo[]; feed: FeedInfo; rankers: string[] }): JSX.Element {
  const { values, set } = useAddress();
  const [userA, userB] = [values.userA, values.userB ?? values.userA];
  const a = usePage(feed.name, userA, values.rankerA, values);
  const b = usePage(feed.name, userB, values.rankerB, values);
  const submit = (changes: Values): void => {
    set(changes);
    a.reload();
    b.reload();
  };
  const ranker = (side: string): JSX.Element => (
    <Choice
      label={`Ranker ${side}`}
      options={rankers}
      none={feed.ranker_flag ? "As the flag says" : "The feed's own"}
      value={values[`ranker${side}`]}
      onChange={(name) => set({ [`ranker${side}`]: name })}
    />
  );
  return (
    <>
      <Card>
        <Form submit="Compare" onSubmit={submit}>
          <Choice label="Feed" options={namesOf(feeds)} value={feed.name} onChange={(name) => set({ feed: name })} />
          <Field label="Words, or a query as JSON" name="text" initial={values.text} placeholder="Everything" wide />
          <Field label="Context as JSON" name="context" initial={values.context} placeholder="{}" />
          <span class="break" />
          <Field label="User A" name="userA" initial={userA} required />
          {ranker("A")}
          <Field label="User B" name="userB" initial={values.userB} placeholder="The same" />
          {ranker("B")}
        </Form>
        {!userA && (
          <Empty title="Choose whom to look as">Enter two users to compare them, or one user and two rankers.</Empty>
        )}
      </Card>
      {userA && userB && (
        <div class="pair">
          <Side side="A" user={userA} page={a} other={b.data} />
          <Side side="B" user={userB} page={b} other={a.data} />
        </div>
      )}
    </>
  );
}

export function Feed(): JSX.Element {
  const { values } = useAddress();
  const loaded = useLoad(() => Promise.all([call<{ feeds: FeedInfo[] }>("feeds"), loadRankers()]), []);
  return (
    <Await of={loaded}>
      {([{ feeds }, rankers]) => {
        const feed = chosen(feeds, values.feed);
        if (feed) return <Comparison feeds={feeds} feed={feed} rankers={namesOf(rankers)} />;
        return (
          <Card>
            <Empty title="No feeds yet" example={EXAMPLE}>
              A feed takes what a user may see from an index, and ranks it by live features. Add one to the
              configuration file, and reload it.
            </Empty>
          </Card>
        );
      }}
    </Await>
  );
}
