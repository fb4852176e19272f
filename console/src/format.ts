export const NOTHING = "–";

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const fourDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const signedShare = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1, signDisplay: "always" });
const dayAndTime = new Intl.DateTimeFormat("en", {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});

export const number = (value: number): string => (Math.abs(value) >= 1000 ? whole : fourDigits).format(value);
export const rate = (value: number): string => (value >= 100 ? whole : threeDigits).format(value);
export const lift = (share: number): string => signedShare.format(share).replace("-", "−");
export const moment = (time: string | number): string => dayAndTime.format(new Date(time));
export const plural = (count: number, noun: string): string => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (text: string): string =>
  text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");

function inUnits(value: number, units: [string, number][]): string {
  const [name, size] = units.findLast(([, each], index) => index === 0 || value >= each * 0.9995) ?? ["", 1];
  return `${threeDigits.format(value / size)} ${name}`;
}

export const duration = (seconds: number): string =>
  inUnits(seconds, [
    ["µs", 1e-6],
    ["ms", 1e-3],
    ["s", 1],
  ]);

export const bytes = (count: number): string =>
  inUnits(
    count,
    ["B", "kB", "MB", "GB", "TB"].map((name, power) => [name, 1000 ** power]),
  );

/** As the configuration writes it: 90m, 3h. */
export function span(seconds: number): string {
  const [name, size] = Object.entries({ d: 86_400, h: 3600, m: 60 }).find(([, each]) => seconds % each === 0) ?? [
    "s",
    1,
  ];
  return `${seconds / size}${name}`;
}

/** Any JSON value, on one line. */
export function cell(value: unknown): string {
  if (value === null || value === undefined) return NOTHING;
  if (typeof value === "number") return number(value);
  if (Array.isArray(value))
    return value.map((item) => (typeof item === "string" ? item : JSON.stringify(item))).join(", ");
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** What someone typed: a number or a bool where it reads back the same, and otherwise text. */
export function typed(text: string): string | number | boolean {
  if (text === "true" || text === "false") return text === "true";
  return String(Number(text)) === text && Number.isFinite(Number(text)) ? Number(text) : text;
}

export const commaList = (text = ""): string[] =>
  text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);

export function jsonObject(text: string, name: string): Record<string, unknown> {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new Error(`${name} must be JSON: ${(error as Error).message}`, { cause: error });
  }
  if (typeof value !== "object" || value === null || Array.isArray(value)) throw new Error(`${name} must be an object`);
  return value as Record<string, unknown>;
}
