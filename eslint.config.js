// The JavaScript runs under Node, and the console's TypeScript in browsers.
// ./run installs the packages into .cache/node.
const path = require("node:path");

const installed = require("node:module").createRequire(path.join(__dirname, ".cache/node/package.json"));

module.exports = [
  installed("@eslint/js").configs.recommended,
  { files: ["**/*.js"], languageOptions: { sourceType: "commonjs" } },
  {
    // Debian 12 has Node 18. EventSource comes from a package.
    languageOptions: { ecmaVersion: 2022, globals: { ...installed("globals").node, EventSource: "readonly" } },
    rules: { eqeqeq: "error", "max-len": ["error", 120], "no-var": "error", "prefer-const": "error" },
  },
  ...installed("typescript-eslint").config({
    files: ["console/src/**/*.{ts,tsx}"],
    extends: installed("typescript-eslint").configs.recommendedTypeChecked,
    languageOptions: { parserOptions: { project: "console/tsconfig.json", tsconfigRootDir: __dirname } },
  }),
];
