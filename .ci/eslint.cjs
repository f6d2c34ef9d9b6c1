const { browser, node } = require("globals");

module.exports = [
  require("@eslint/js").configs.recommended,
  { files: ["src/dashboard/page/**"], languageOptions: { globals: browser } },
  // These run in Node, and hand functions to the page.
  { files: ["tests/browser/**", "benches/**"], languageOptions: { globals: { ...browser, ...node } } },
];
