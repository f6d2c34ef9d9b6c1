// A team's run is stored as modules and their roles. People know it as steps and specialists.

import { currentRun } from "./place.js";

/** The same words as in a terminal. @type {Record<string, string>} */
const TEAMS = {
  module: "step",
  executor: "specialist",
  auditor: "reviewer",
  splitter: "coordinator",
  drafting: "working",
  auditing: "finishing",
  splitting: "delegating",
  merging: "scoring",
  "split into": "handed out as",
  split: "delegated",
};
const TERM = new RegExp(`\\b(${Object.keys(TEAMS).join("|")})(?=s?\\b)`, "gi");

/** Only for the page's own words, never for what a person or a model wrote. @param {string} text @param {Run} [run] */
export function worded(text, run = currentRun()) {
  if (!run?.harness) return text;
  return text.replace(TERM, (term) => {
    const word = TEAMS[term.toLowerCase()];
    return term === term.toLowerCase() ? word : word[0].toUpperCase() + word.slice(1);
  });
}
