// A run's page: how it stands, what to do next, and the chosen view, with any module beside it.

import { useWork } from "../acting.js";
import { h } from "../dom.js";
import { ago, cost, count, duration, limitInDollars, number, percent, sum, tokens } from "../format.js";
import { empty, failure, loaded, meter, notice, progress, stat, tabs } from "../parts.js";
import { here, hrefWith } from "../place.js";
import { pill, stateOf } from "../states.js";
import { elapsed, use } from "../store.js";
import { worded } from "../wording.js";
import { budgetForm, limitsOf } from "./budget.js";
import { cautions } from "./cautions.js";
import { failedWork, nextStep } from "./controls.js";
import { decisions } from "./decisions.js";
import { graph } from "./graph.js";
import { health } from "./health.js";
import { activity, log } from "./log.js";
import { modulePane } from "./module.js";
import { plan } from "./plan.js";
import { report } from "./report.js";
import { plannedChange, requestForm } from "./requests.js";
import { requirements } from "./requirements.js";
import { teamTag } from "./runs.js";
import { sprintContract } from "./scores.js";
import { timeline } from "./timeline.js";
import { budgetState, usage } from "./usage.js";

/** @type {[id: string, title: string, view: (run: Run, tree: Tree) => Content, needsPlan?: boolean][]} */
const TABS = [
  ["graph", "Graph", graph],
  ["timeline", "Timeline", timeline],
  ["log", "Log", log],
  ["tokens", "Tokens", usage],
  ["plan", "Plan", plan, true],
  ["requirements", "Requirements", requirements, true],
  ["report", "Report", report],
  ["health", "Health", health, true],
];

/** @param {Run} run */
export function runPage(run) {
  /** @type {Resource<Tree>} */
  const tree = use(run, "tree");
  const work = useWork(run);
  const offered = TABS.filter(([, , , needsPlan]) => !(needsPlan && run.harness));
  const [current, , view] = offered.find(([id]) => id === here().tab) ?? offered[0];
  const pane = tree.data && modulePane(run, tree.data);
  return h(
    "div.run",
    { key: run.id, class: pane && "with-pane" },
    h(
      "main",
      null,
      h(
        "div.title",
        null,
        h("h1", null, run.task),
        pill(stateOf(run)),
        teamTag(run),
        h("span.path", null, run.harness?.project ?? run.task_dir),
      ),
      run.harness?.task && !run.task.endsWith(run.harness.task) && h("p.request", null, run.harness.task),
      tree.data?.change && h("p.request", null, h("span.quiet", null, "Latest change: "), tree.data.change),
      figures(run, tree, limitsOf(run, work.data)),
      run.error && failure(run.error),
      nextStep(run, work.data),
      // Below the button, since an outage comes and goes with each try.
      cautions(run, work.data),
      work.error && failure(work.error),
      work.data && [failedWork(run, work.data), plannedChange(work.data)],
      loaded(tree, (tree) => [
        decisions(run, tree),
        work.data && [
          activity(run, work.data),
          h("section.card.controls", null, requestForm(run, work.data), budgetForm(run, work.data)),
        ],
        tree.risks.length > 0 &&
          notice(
            "paused",
            h("strong", null, "Known risks"),
            h(
              "ul",
              null,
              tree.risks.map((risk) => h("li", null, risk)),
            ),
          ),
        tree.scores.length > 0 && sprintContract(tree.scores),
        tabs(
          "Views",
          offered.map(([id, title]) => [id, title]),
          current,
          (tab) => hrefWith({ tab }),
        ),
        h(
          "div.view",
          { key: current },
          tree.modules.length || ["log", "tokens"].includes(current) ? view(run, tree) : withoutModules(run),
        ),
      ]),
    ),
    pane,
  );
}

/** @param {Run} run */
function withoutModules(run) {
  if (run.harness) return empty("No steps to show", h("p", null, "They appear here when the team begins."));
  return run.live
    ? empty("Planning", h("p", null, "The modules appear here as soon as the plan is written."))
    : empty("No modules to show", h("p", null, "They appear here once there is a valid plan."));
}

/** @param {Run} run @param {Resource<Tree>} tree @param {Limits} limits */
function figures(run, tree, { max_tokens, max_cost_usd }) {
  /** @type {Figures | undefined} */
  const account = use(run, "usage").data?.run;
  const share = max_tokens && run.token_used !== null ? run.token_used / max_tokens : null;
  const refusals = sum(tree.data?.modules.map((module) => module.refusals) ?? []);
  return h(
    "dl.stats",
    null,
    stat(
      worded("Modules done"),
      [run.modules.done ?? 0, h("small", null, ` of ${sum(Object.values(run.modules))}`)],
      progress(run),
    ),
    stat(
      "Tokens used",
      [
        tokens(run.token_used, 0),
        h(
          "small",
          null,
          run.token_used !== null && run.unmetered_turns > 0 && " + unknown",
          max_tokens !== null && ` of ${number(max_tokens)}`,
        ),
      ],
      share === null
        ? h(
            "small",
            null,
            run.unmetered_turns ? count(run.unmetered_turns, "unmetered turn") : !run.live && "no budget recorded",
          )
        : meter(share, budgetState(share)),
    ),
    stat(
      "Cost",
      [
        cost(run, undefined, "unknown"),
        max_cost_usd !== null && h("small", null, ` of ${limitInDollars(max_cost_usd)}`),
      ],
      max_cost_usd
        ? meter(run.known_cost_usd / max_cost_usd, budgetState(run.known_cost_usd / max_cost_usd))
        : h("small", null, "cached input included"),
    ),
    stat(
      "Cache hit rate",
      percent(account?.cache_rate ?? null),
      h("small", null, account && `${count(account.calls, "request")}, ${count(refusals, "refusal")}`),
    ),
    stat(
      "Working time",
      tree.data ? duration(elapsed(run, tree)) : "–",
      h(
        "small",
        null,
        run.live
          ? run.started_at && `began ${ago(run.started_at)}`
          : run.seq > 0 && `last event ${ago(run.updated_at)}`,
      ),
    ),
  );
}
