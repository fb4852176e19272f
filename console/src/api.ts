// Requests to the server that served the page. Paths are relative, so a proxy may put Manx under any prefix.

const KEY_ITEM = "manx-key";
const WAIT_MS_MAX = 120_000;
export const SIGNED_OUT = "manx-signed-out";

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

// The key stays with this tab, and goes when it is closed.
export const storedKey = (): string | null => sessionStorage.getItem(KEY_ITEM);

export function storeKey(key: string | null): void {
  if (key === null) sessionStorage.removeItem(KEY_ITEM);
  else sessionStorage.setItem(KEY_ITEM, key);
}

export interface Options {
  method?: string;
  body?: unknown;
  headers?: Record<string, string>;
}

// A header carries bytes, and the server reads them as UTF-8.
const asBytes = (text: string): string => String.fromCharCode(...new TextEncoder().encode(text));

// Each borrowed API words its failures in its own way.
async function failureOf(reply: Response): Promise<ApiError> {
  type Failure = { error?: string | { message?: string; reason?: string }; message?: string };
  const { error, message } = ((await reply.json().catch(() => null)) ?? {}) as Failure;
  const cause = message ?? (typeof error === "string" ? error : (error?.message ?? error?.reason));
  return new ApiError(reply.status, cause ?? `the server answered ${reply.status}`);
}

export async function send(path: string, { method, body, headers = {} }: Options = {}): Promise<Response> {
  const key = storedKey();
  const isJson = body !== undefined && !(body instanceof FormData);
  const all = {
    ...(key !== null && { Authorization: `Bearer ${key}` }),
    ...(isJson && { "Content-Type": "application/json" }),
    ...headers,
  };
  const reply = await fetch(path, {
    method: method ?? (body === undefined ? "GET" : "POST"),
    headers: Object.entries(all).map(([name, value]): [string, string] => [name, asBytes(value)]),
    body: isJson ? JSON.stringify(body) : body,
    // Otherwise a 401 brings up the browser's own question for a password.
    credentials: "omit",
    cache: "no-store",
    signal: body instanceof FormData ? null : AbortSignal.timeout(WAIT_MS_MAX),
  }).catch(() => {
    throw new ApiError(0, "the server does not answer");
  });
  if (reply.ok) return reply;
  if (reply.status === 401 && reply.headers.has("WWW-Authenticate")) dispatchEvent(new Event(SIGNED_OUT));
  throw await failureOf(reply);
}

export async function call<T>(path: string, options?: Options): Promise<T> {
  return (await (await send(path, options)).json()) as T;
}

// The phases of Server-Timing, in seconds.
export function timingsOf(reply: Response): [string, number][] {
  const phases = (reply.headers.get("Server-Timing") ?? "").matchAll(/(\w+);dur=([\d.]+)/g);
  return Array.from(phases, ([, name = "", millis]) => [name, Number(millis) / 1000]);
}

// Keeps the digits of whole numbers beyond 2^53, where the browser can, for JSON that is to be sent back.
export function parseExactly(text: string): unknown {
  const { rawJSON } = JSON as { rawJSON?: (text: string) => unknown };
  return JSON.parse(text, (_key, value: unknown, context?: { source: string }) => {
    if (!Number.isInteger(value) || Number.isSafeInteger(value)) return value;
    if (rawJSON && context) return rawJSON(context.source);
    throw new Error("this browser would round a large number in the flag; edit it through the API");
  });
}
