import type { ComponentChildren, JSX } from "preact";

import { sentence } from "../format";
import type { Loaded } from "../hooks";

interface Parent {
  children?: ComponentChildren;
}

export function Card({ title, aside, children }: Parent & { title?: string; aside?: ComponentChildren }): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      {title !== undefined && (
        <div class="card-head">
          <h2>{title}</h2>
          {aside && <div class="quiet">{aside}</div>}
        </div>
      )}
      {children}
    </section>
  );
}

export function Empty({ title, example, children }: Parent & { title: string; example?: string }): JSX.Element {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p class="quiet">{children}</p>
      {example && <pre tabIndex={0}>{example}</pre>}
    </div>
  );
}

export type Tone = "plain" | "good" | "warning" | "bad";

export function Notice({ tone, children }: Parent & { tone: Tone }): JSX.Element {
  return (
    <p class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      {children}
    </p>
  );
}

export function Problem({ error }: { error?: Error }): JSX.Element | null {
  return error ? <Notice tone="bad">{sentence(error.message)}</Notice> : null;
}

export function Warnings({ texts = [] }: { texts?: string[] }): JSX.Element {
  return (
    <>
      {texts.map((text) => (
        <Notice key={text} tone="warning">
          {sentence(text)}
        </Notice>
      ))}
    </>
  );
}

export function Badge({ tone = "plain", children }: Parent & { tone?: Tone }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** Shows what `children` makes of the data, or why there is none. */
export function Await<T>({ of, children }: { of: Loaded<T>; children: (data: T) => ComponentChildren }): JSX.Element {
  if (of.error) return <Problem error={of.error} />;
  return of.data === undefined ? <p class="quiet loading">Loading…</p> : <>{children(of.data)}</>;
}

export interface TableProps {
  label: string;
  columns: string[];
  rows: ComponentChildren[][];
  /** The columns that hold words. The others hold figures, and are set to the right. */
  textColumns?: number;
}

export function Table({ label, columns, rows, textColumns = 1 }: TableProps): JSX.Element {
  const kind = (column: number): string | undefined => (column < textColumns ? undefined : "figure");
  return (
    <div class="scroll" tabIndex={0} role="group" aria-label={label}>
      <table>
        <thead>
          <tr>
            {columns.map((name, column) => (
              <th key={column} scope="col" class={kind(column)}>
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((cells, row) => (
            <tr key={row}>
              {cells.map((content, column) => (
                <td key={column} class={kind(column)}>
                  {content}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** A bar that fills `share` of its track. The figure stands beside it, so readers of the screen skip it. */
export function Meter({ share }: { share: number }): JSX.Element {
  return (
    <span class="meter" aria-hidden="true">
      <span style={{ width: `${100 * Math.min(share || 0, 1)}%` }} />
    </span>
  );
}
