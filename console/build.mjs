// node build.mjs FOLDER VERSION writes the files that the server embeds.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { build } from "esbuild";
import { parse } from "yaml";

const [folder, version] = process.argv.slice(2);
const here = (path) => fileURLToPath(new URL(path, import.meta.url));

// Their licences ask that their notices go with every copy.
const notices = ["preact", "uplot"].map((name) => `${name}:\n${readFileSync(here(`node_modules/${name}/LICENSE`))}`);

await build({
  entryPoints: ["main.tsx", "index.html", "icon.svg"].map((name) => here(`src/${name}`)),
  loader: { ".html": "copy", ".svg": "copy" },
  outdir: folder,
  bundle: true,
  minify: true,
  target: "es2022",
  footer: { js: `/*\n${notices.join("\n")}*/` },
  logLevel: "warning",
});

const description = parse(readFileSync(here("../docs/openapi.yaml"), "utf8"), { merge: true, maxAliasCount: -1 });
delete description["x-parts"];
description.info.version = version;
writeFileSync(join(folder, "openapi.json"), JSON.stringify(description));
