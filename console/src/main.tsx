import "uplot/dist/uPlot.min.css";
import "./style/base.css";
import "./style/parts.css";
import "./style/pages.css";

import { type JSX, render } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { ApiError, SIGNED_OUT, send, storeKey, storedKey } from "./api";
import { useAction, useAddress, useLoad } from "./hooks";
import { Experiments } from "./pages/experiments";
import { Features } from "./pages/features";
import { Feed } from "./pages/feed";
import { Media } from "./pages/media";
import { Overview } from "./pages/overview";
import { Search } from "./pages/search";
import { Field, Form } from "./parts/form";
import { Empty, Problem } from "./parts/layout";
import { followTheme, switchTheme } from "./theme";

const PAGES = [
  { path: "", title: "Overview", Page: Overview, about: "Traffic and latency of the last minute." },
  { path: "features", title: "Features", Page: Features, about: "What the store knows of an entity, right now." },
  { path: "search", title: "Search", Page: Search, about: "What a user finds, and why they may see it." },
  { path: "experiments", title: "Experiments", Page: Experiments, about: "Who gets which variation, and which wins." },
  { path: "media", title: "Media", Page: Media, about: "Run an Assembly on a file of your own." },
  { path: "feed", title: "Feed", Page: Feed, about: "Two users or two rankers, side by side. Nothing is logged." },
];

/** A key without the scope `read` is still a key: the pages say what it lacks. */
async function checkKey(): Promise<void> {
  await send("feeds").catch((error: ApiError) => {
    if (error.status === 401 || error.status === 0) throw error;
  });
}

function Brand(): JSX.Element {
  return (
    <div class="brand">
      <img src="console/icon.svg" alt="" width="26" height="26" /> Manx
    </div>
  );
}

function SignIn({ onDone }: { onDone: () => void }): JSX.Element {
  const action = useAction();
  const tryKey = async (key: string): Promise<void> => {
    storeKey(key);
    await checkKey();
    onDone();
  };
  useEffect(() => document.querySelector("input")?.focus(), []);
  return (
    <main class="sign-in card">
      <Brand />
      <h1>Sign in</h1>
      <p class="quiet">
        Enter the secret of one of the server's <code>keys</code>. It stays in this tab. Reading needs the scope{" "}
        <code>read</code>, uploads <code>write</code>, and experiments <code>admin</code>.
      </p>
      <Form submit="Sign in" onSubmit={({ key = "" }) => action.run(() => tryKey(key))}>
        <Field label="Key" name="key" type="password" required wide />
      </Form>
      <Problem error={action.error} />
    </main>
  );
}

function Console({ onSignOut }: { onSignOut: () => void }): JSX.Element {
  const { page } = useAddress();
  const shown = PAGES.find(({ path }) => path === page);
  const heading = useRef<HTMLHeadingElement>(null);
  const firstPage = useRef<string | null>(page);
  useEffect(() => {
    document.title = `${shown?.title ?? "Not found"} · Manx`;
    if (firstPage.current === page) return;
    firstPage.current = null;
    heading.current?.focus();
  }, [page]);
  return (
    <div class="shell">
      <button class="skip" onClick={() => heading.current?.focus()}>
        Skip to the content
      </button>
      <header>
        <Brand />
        <nav aria-label="Pages">
          {PAGES.map(({ path, title }) => (
            <a key={path} href={`#/${path}`} aria-current={path === page ? "page" : undefined}>
              {title}
            </a>
          ))}
        </nav>
        <div class="settings">
          <button onClick={switchTheme}>Switch theme</button>
          {storedKey() !== null && <button onClick={onSignOut}>Sign out</button>}
        </div>
      </header>
      <main>
        <div class="title">
          <h1 ref={heading} tabIndex={-1}>
            {shown?.title ?? "Not found"}
          </h1>
          <p class="quiet">{shown?.about}</p>
        </div>
        {shown ? <shown.Page /> : <Empty title="There is no such page">Choose one from the menu.</Empty>}
      </main>
    </div>
  );
}

function App(): JSX.Element | null {
  const [needsKey, setNeedsKey] = useState(false);
  const signOut = (): void => {
    storeKey(null);
    setNeedsKey(true);
  };
  useEffect(() => addEventListener(SIGNED_OUT, signOut), []);
  const checked = useLoad(() => checkKey().then(() => true), []);
  if (needsKey) return <SignIn onDone={() => setNeedsKey(false)} />;
  return checked.data || checked.error ? <Console onSignOut={signOut} /> : null;
}

followTheme();
render(<App />, document.body);
