import { useEffect, useState } from "preact/hooks";

export interface Loaded<T> {
  data?: T;
  error?: Error;
  reload: () => void;
}

// A slow answer is asked for less often, so that an open page takes at most a tenth of the server's time.
const REST_FACTOR = 10;

/** Loads whenever `inputs` change, and again every `everyMs` while the tab is shown. With no `load` it does nothing. */
export function useLoad<T>(load: (() => Promise<T>) | null, inputs: unknown[], everyMs?: number): Loaded<T> {
  const subject = JSON.stringify(inputs);
  const [state, setState] = useState<{ subject?: string; data?: T; error?: Error }>({});
  const [round, setRound] = useState(0);
  useEffect(() => {
    let isCurrent = true;
    let timer: number | undefined;
    const run = async (isFirst: boolean): Promise<void> => {
      const started = performance.now();
      if (load && (isFirst || !document.hidden)) {
        const outcome = await load().then(
          (data) => ({ data }),
          (error: Error) => ({ error }),
        );
        if (isCurrent) setState({ subject, ...outcome });
      }
      const rest = Math.max(everyMs ?? 0, REST_FACTOR * (performance.now() - started));
      if (isCurrent && everyMs) timer = setTimeout(() => void run(false), rest);
    };
    void run(true);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [subject, round]);
  return { ...(state.subject === subject && state), reload: () => setRound((count) => count + 1) };
}

export interface Action {
  run: (work: () => Promise<unknown>) => void;
  isBusy: boolean;
  error?: Error;
}

/** For what a button does: one at a time, with its failure kept to be shown. */
export function useAction(): Action {
  const [state, setState] = useState<{ isBusy: boolean; error?: Error }>({ isBusy: false });
  const run = (work: () => Promise<unknown>): void => {
    if (state.isBusy) return;
    setState({ isBusy: true });
    work().then(
      () => setState({ isBusy: false }),
      (error: Error) => setState({ isBusy: false, error }),
    );
  };
  return { ...state, run };
}

export type Values = Record<string, string | undefined>;

/** The address after `#/`: a page's name, and what its forms hold. So a view can be linked to, and gone back to. */
export function useAddress(): { page: string; values: Values; set: (changes: Values) => void } {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  const [, page = "", query] = /^#?\/?([^?]*)\??(.*)/.exec(hash) ?? [];
  const values: Values = Object.fromEntries(new URLSearchParams(query));
  const set = (changes: Values): void => {
    const kept = Object.entries({ ...values, ...changes }).filter((entry): entry is [string, string] => !!entry[1]);
    location.hash = `#/${page}?${new URLSearchParams(kept).toString()}`;
  };
  return { page, values, set };
}
