import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { call, send, timingsOf } from "../api";
import { bytes, cell, duration, number, plural } from "../format";
import { useAddress, useLoad } from "../hooks";
import { Document, type Source, queryOf, valuesAt } from "../parts/document";
import { Choice, Field, Form, chosen, namesOf } from "../parts/form";
import { Await, Badge, Card, Empty, Meter, Table } from "../parts/layout";

interface Index {
  name: string;
  containerField?: string;
}

interface Hit {
  _id: string;
  _score: number;
  _source: Source;
}

interface Found {
  hits: Hit[];
  total: { value: number; relation: string };
  seconds: number;
}

interface Path {
  op: "grant" | "deny";
  subjects: string[];
  containers: string[];
}

interface Usage {
  documents: number;
  bytes: number;
  fields: { name: string; type: string; bytes: number; source_bytes: number; unused: boolean }[];
}

const PAGE_SIZE = 10;
const EXAMPLE = `curl ${location.origin}/search/notes/_doc/1 \\\n  --json '{"title": "Hello"}'`;
const pathOf = ({ name }: Index, rest: string): string => `search/${encodeURIComponent(name)}/${rest}`;

async function loadIndexes(): Promise<Index[]> {
  type Mappings = Record<string, { mappings: { _meta?: { manx?: { container_field?: string } } } }>;
  return Object.entries(await call<Mappings>("search/_mapping")).map(([name, { mappings }]) => ({
    name,
    containerField: mappings._meta?.manx?.container_field,
  }));
}

async function search(index: Index, user: string | undefined, text: string | undefined): Promise<Found> {
  const reply = await send(pathOf(index, "_search"), {
    body: { query: queryOf(text), size: PAGE_SIZE },
    headers: user ? { "Manx-User": user } : {},
  });
  const { hits } = (await reply.json()) as { hits: Omit<Found, "seconds"> };
  return { ...hits, seconds: timingsOf(reply).at(-1)?.[1] ?? 0 };
}

function Chain({ names }: { names: string[] }): JSX.Element {
  return (
    <>
      {names.map((name, index) => (
        <>
          {index > 0 && <span class="quiet">is in</span>}
          <code key={index}>{name}</code>
        </>
      ))}
    </>
  );
}

function Reasons({ user, containers }: { user: string; containers: string[] }): JSX.Element {
  const body = { user, containers };
  const explained = useLoad(() => call<{ paths: Path[][] }>("access/explain", { body }), [body]);
  const show = ({ paths }: { paths: Path[][] }): JSX.Element[] | JSX.Element =>
    paths.flat().length === 0 ? (
      <p class="quiet">No grant reaches this document any more.</p>
    ) : (
      paths.flat().map(({ op, subjects, containers: reached }, index) => (
        <p key={index} class="path">
          <Chain names={subjects} />
          <Badge tone={op === "grant" ? "good" : "bad"}>{op === "grant" ? "is granted" : "is denied"}</Badge>
          {reached.map((name, place) => (
            <>
              {place > 0 && <span class="quiet">which holds</span>}
              <code key={place}>{name}</code>
            </>
          ))}
        </p>
      ))
    );
  return <Await of={explained}>{show}</Await>;
}

function Result({ hit, index, user }: { hit: Hit; index: Index; user?: string }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const field = index.containerField;
  // A subfield's values stand under its parent's name.
  const paths = field === undefined ? [] : [field, field.replace(/\.[^.]*$/, "")];
  const containers = [...new Set(paths.flatMap((path) => valuesAt(hit._source, path)).map(String))];
  const aside = (
    <>
      <span class="score">{cell(hit._score)}</span>
      {field !== undefined && (
        <button class="link" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          Why visible?
        </button>
      )}
    </>
  );
  return (
    <Document id={hit._id} source={hit._source} aside={aside}>
      {isOpen && user && <Reasons user={user} containers={containers} />}
    </Document>
  );
}

function Results({ indexes, index }: { indexes: Index[]; index: Index }): JSX.Element {
  const { values, set } = useAddress();
  const { user, text } = values;
  const isProtected = index.containerField !== undefined;
  const canAsk = !isProtected || user !== undefined;
  const found = useLoad(canAsk ? () => search(index, user, text) : null, [index, user, text]);
  const { total, seconds = 0 } = found.data ?? {};
  const show = ({ hits }: Found): JSX.Element =>
    hits.length === 0 ? (
      <Empty title="Nothing found">
        {isProtected ? "Nothing matches among the documents that this user may see." : "No document matches."}
      </Empty>
    ) : (
      <ol class="documents">
        {hits.map((hit) => (
          <Result key={`${user}/${hit._id}`} hit={hit} index={index} user={user} />
        ))}
      </ol>
    );
  const submit = (changes: typeof values): void => {
    set(changes);
    found.reload();
  };
  return (
    <Card
      title="Hits"
      aside={total && `${total.relation === "eq" ? "" : "Over "}${plural(total.value, "hit")} in ${duration(seconds)}`}
    >
      <Form submit="Search" onSubmit={submit}>
        <Choice label="Index" options={namesOf(indexes)} value={index.name} onChange={(name) => set({ index: name })} />
        {isProtected && <Field label="As user" name="user" initial={user} required />}
        <Field key="text" label="Words, or a query as JSON" name="text" initial={text} placeholder="Everything" wide />
      </Form>
      {canAsk ? (
        <Await of={found}>{show}</Await>
      ) : (
        <Empty title="This index is protected">Enter a user, and you get exactly what they would.</Empty>
      )}
    </Card>
  );
}

function FieldSizes({ index }: { index: Index }): JSX.Element {
  const headers = index.containerField === undefined ? undefined : { "Manx-Unrestricted": "true" };
  const usage = useLoad(
    async () => Object.values(await call<Record<string, Usage>>(pathOf(index, "_usage"), { headers }))[0],
    [index],
  );
  const show = ({ fields }: Usage): JSX.Element => {
    const largest = Math.max(...fields.map((field) => field.bytes));
    const rows = fields.map((field) => [
      <span key={field.name} class="metered">
        {field.name} <Meter share={field.bytes / largest} />
      </span>,
      <>
        {field.type} {field.unused && <Badge>never searched</Badge>}
      </>,
      bytes(field.bytes),
      bytes(field.source_bytes),
    ]);
    return <Table label="Fields" columns={["Field", "Type", "Indexed", "In sources"]} rows={rows} textColumns={2} />;
  };
  const { data } = usage;
  return (
    <Card title="Field sizes" aside={data && `${number(data.documents)} documents, ${bytes(data.bytes)}`}>
      <Await of={usage}>{(loaded) => loaded && show(loaded)}</Await>
    </Card>
  );
}

export function Search(): JSX.Element {
  const { values } = useAddress();
  const show = (indexes: Index[]): JSX.Element => {
    const index = chosen(indexes, values.index);
    return index ? (
      <>
        <Results indexes={indexes} index={index} />
        <FieldSizes index={index} />
      </>
    ) : (
      <Card>
        <Empty title="No indexes yet" example={EXAMPLE}>
          The first document creates one. Any client of OpenSearch can send it.
        </Empty>
      </Card>
    );
  };
  return <Await of={useLoad(loadIndexes, [])}>{show}</Await>;
}
