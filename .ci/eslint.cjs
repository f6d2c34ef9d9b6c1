const { browser, node } = require("globals");

module.exports = [
  require("@eslint/js").configs.recommended,
  { files: ["src/dashboard/page/**", "src/dashboard/panel/plugin/client.js"], languageOptions: { globals: browser } },
  { files: ["src/browser/scripts/**", "examples/corkboard/**"], languageOptions: { globals: browser } },
  { files: ["src/dashboard/panel/plugin/index.js", "src/toolchain/{reports,ecosystems/node}/*"], languageOptions: { globals: node } },
  // These run in Node, and hand functions to the page.
  { files: ["tests/browser/**", "benches/**"], languageOptions: { globals: { ...browser, ...node } } },
];
