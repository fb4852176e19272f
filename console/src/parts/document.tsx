// A search document, shown by guessing at its title and picture.
import type { ComponentChildren, JSX } from "preact";

import { cell, jsonObject, moment } from "../format";

export type Source = Record<string, unknown>;

const FACTS_MAX = 4;
const TITLES = ["title", "name", "caption", "subject"];

/** The path of a file that this server holds. The console loads nothing from anywhere else. */
export function ownFile(url: unknown): string | undefined {
  return typeof url === "string" ? /^https?:\/\/[^?#]*?\/(media\/(stored|files)\/[^?#]+)$/.exec(url)?.[1] : undefined;
}

function leavesOf(value: unknown, path = ""): [string, unknown][] {
  if (typeof value !== "object" || value === null) return [[path, value]];
  if (Array.isArray(value)) return value.flatMap((item) => leavesOf(item, path));
  return Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, path ? `${path}.${key}` : key));
}

export const valuesAt = (source: Source, path: string): unknown[] =>
  leavesOf(source).flatMap(([name, value]) => (name === path && value !== null ? [value] : []));

/** Words to look for in all fields, or a query as JSON. */
export function queryOf(text?: string): unknown {
  if (!text) return undefined;
  return text.startsWith("{") ? jsonObject(text, "the query") : { simple_query_string: { query: text } };
}

/** Numbers are often ids, so they keep their digits. */
function factOf(value: unknown): string {
  if (typeof value === "number") return String(value);
  const isTime = typeof value === "string" && /^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(value) && !isNaN(Date.parse(value));
  return isTime ? moment(value) : cell(value);
}

interface DocumentProps {
  id: string;
  source: Source;
  aside?: ComponentChildren;
  children?: ComponentChildren;
}

export function Document({ id, source, aside, children }: DocumentProps): JSX.Element {
  const titleKey = TITLES.find((key) => typeof source[key] === "string" && source[key] !== "");
  const picture = leavesOf(source)
    .map(([, value]) => ownFile(value))
    .find((path) => /\.(jpe?g|png|webp|gif|avif)$/i.test(path ?? ""));
  const facts = Object.entries(source).filter(
    ([key, value]) => key !== titleKey && !ownFile(value) && (typeof value !== "object" || Array.isArray(value)),
  );
  return (
    <li class="document">
      {picture && <img src={picture} alt="" loading="lazy" />}
      <div class="about">
        <strong dir="auto">{titleKey ? cell(source[titleKey]) : id}</strong>
        <div class="facts">
          {[["id", id] as const, ...facts.slice(0, FACTS_MAX)].map(([key, value], index) => (
            <span key={index}>
              <span class="quiet">{key}</span> <bdi>{factOf(value)}</bdi>
            </span>
          ))}
        </div>
      </div>
      <div class="aside">{aside}</div>
      {children && <div class="more">{children}</div>}
    </li>
  );
}
