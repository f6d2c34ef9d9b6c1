// The frame of the page, and what makes it draw again.

import { signIn, storage } from "./api.js";
import { h } from "./dom.js";
import { feed, follow, reconnect } from "./feed.js";
import { sum } from "./format.js";
import { command, empty, notice, withCode } from "./parts.js";
import { currentRun, here, hrefWith } from "./place.js";
import { icon, label, stateOf } from "./states.js";
import { mount, redraw } from "./store.js";
import { runPage } from "./views/run.js";
import { runList, waiting } from "./views/runs.js";

const THEME = "autoknit.theme";
const CONNECTION = { connecting: "Connecting", live: "Connected", offline: "Disconnected", locked: "Locked" };
let timer = 0;

function page() {
  const run = currentRun();
  // The clock of a live run shows seconds. Otherwise only "5 minutes ago" grows old.
  clearTimeout(timer);
  timer = setTimeout(redraw, run?.status === "running" && feed.state === "live" ? 1000 : 60_000);
  return [
    h(
      "header.top",
      null,
      h("a.brand", { href: "#/" }, h("img", { src: "icon.svg", alt: "" }), "autoknit"),
      run && h("nav.crumbs", { "aria-label": "Breadcrumb" }, h("a", { href: "#/" }, "Runs"), h("span", null, run.task)),
      h("span.connection", { class: feed.state, role: "status" }, CONNECTION[feed.state]),
      h(
        "button.plain",
        { onclick: switchTheme, "aria-label": "Switch between light and dark", title: "Light or dark" },
        icon("theme"),
      ),
    ),
    feed.state === "offline" &&
      h(
        "div.offline-notice",
        { role: "alert" },
        notice(
          "paused",
          h(
            "p",
            null,
            "The dashboard has stopped, so this page is out of date. Runs go on without it. Start it again, and open the address that it prints:",
          ),
          command("autoknit dashboard"),
        ),
      ),
    run ? runPage(run) : h("main.narrow", null, withoutRun()),
  ];
}

function withoutRun() {
  if (feed.state === "locked") {
    return empty(
      "This page needs its token",
      h("p", null, "Open the address that this command prints. The token changes each time that the dashboard starts."),
      command("autoknit dashboard"),
    );
  }
  if (!feed.runs) return null;
  if (!here().run) return runList(feed.runs);
  return empty(
    "There is no such run",
    h(
      "p",
      null,
      withCode("Its directory may have been moved or deleted. Give its new place to `autoknit dashboard`, or see "),
      h("a", { href: "#/" }, "all runs"),
      ".",
    ),
  );
}

/** A tab in the background is not drawn, but its title still says what waits. */
function changed() {
  const run = currentRun();
  const pending = sum((run ? [run] : (feed.runs ?? [])).map(waiting));
  document.title = `${pending ? `(${pending}) ` : ""}${run ? `${run.task}: ${label(stateOf(run))} · ` : ""}autoknit`;
  redraw();
}

function switchTheme() {
  const systems = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (storage.getItem(THEME) ?? systems) === "dark" ? "light" : "dark";
  if (wanted === systems) storage.removeItem(THEME);
  else storage.setItem(THEME, wanted);
  applyTheme();
}

function applyTheme() {
  document.documentElement.style.colorScheme = storage.getItem(THEME) ?? "";
}

addEventListener("hashchange", async () => {
  if (await signIn()) reconnect();
  changed();
});
addEventListener("keydown", (event) => {
  const isTyping =
    event.target instanceof Element && event.target.matches("textarea, select, input[type=search], input[type=text]");
  const search = /** @type {HTMLElement | null} */ (document.querySelector("input[type=search]"));
  const { module } = here();
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape" && module) location.hash = hrefWith({ module: undefined });
  if (event.key === "/" && search) {
    event.preventDefault();
    search.focus();
  }
});

applyTheme();
await signIn();
mount(page);
follow(changed);
