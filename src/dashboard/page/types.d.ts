// What the API sends. docs/api.md explains the fields.

interface Fault {
  message: string;
  next_step: string;
}
interface Cost {
  cost_usd: number | null;
  known_cost_usd: number;
}
interface Spent extends Cost {
  token_used: number | null;
  unmetered_turns: number;
}

interface HeldUp {
  module: string | null;
  state: string | null;
  reason: string | null;
  since: number;
  until: number | null;
}

interface Run extends Spent {
  id: string;
  task: string;
  task_dir: string;
  status: string;
  stage: string;
  live: boolean;
  cause: string | null;
  started_at: number | null;
  updated_at: number | null;
  edited_at: number | null;
  seq: number;
  modules: Record<string, number>;
  needs_human_modules: string[];
  open_manual_items: number;
  held_up: HeldUp[];
  edit: (Fault & { kind: string }) | null;
  max_tokens: number | null;
  max_cost_usd: number | null;
  harness: { project: string | null; team: string | null; task: string | null } | null;
  next: { text: string; command: string | null } | null;
  error: Fault | null;
}

interface Score {
  dimension: string;
  score: number | null;
  threshold: number;
  must_pass: boolean;
  by_command: boolean;
  how?: "run" | "judged" | "not_applicable";
  failed_before?: boolean;
  reason: string;
  step: string | null;
}

interface Module extends Spent {
  id: string;
  name: string;
  status: string;
  dependencies: string[];
  children: string[];
  parent: string | null;
  cause: string | null;
  reason: string | null;
  refusals: number;
  duration_ms: number;
  estimate_lines: number;
  specialist: string | null;
  scores: Score[];
  seq: number;
}

interface Decision {
  module_id: string;
  status: string;
  cause: string;
  reason: string;
}
interface ChecklistItem {
  module_id: string;
  item: string;
  text: string;
  ticked: boolean;
  lapsed: boolean;
}

interface Tree {
  elapsed_ms: number;
  modules: Module[];
  critical_path: { by: string; modules: string[] };
  decisions: Decision[];
  checklist: ChecklistItem[];
  scores: Score[];
  risks: string[];
  change: string | null;
}

interface Figures extends Cost {
  input: number | null;
  output: number | null;
  cache_read: number | null;
  billable: number | null;
  cache_rate: number | null;
  calls: number;
  unmetered_turns: number;
}

interface Usage {
  run: Figures;
  per_role: Record<string, Figures>;
  per_module: Record<string, Figures>;
  max_tokens: number | null;
  max_cost_usd: number | null;
  unpriced_models: string[];
}

interface Span {
  module: string | null;
  role: string;
  start_ms: number;
  end_ms: number | null;
  outcome: string;
}
interface Spans {
  elapsed_ms: number;
  spans: Span[];
}

type MarkdownNode = string | [string, ...MarkdownNode[]];
interface Markdown {
  text: string;
  nodes: MarkdownNode[];
}
interface MergeReport {
  notes: Markdown | null;
  out_of_date: string | null;
}

interface Plan {
  goal: string;
  language: string;
  total_lines: number;
  estimated_tokens: number;
  estimated_usd: number | null;
  uncovered_sections: string[];
  packages: string[];
  commands: Record<string, string | string[] | null>;
  system_tools: string[];
  services: string[];
  questions: Question[];
  revisions: string[];
  will_not_have: string[];
  out_of_scope: string[];
  uncited: string[];
  is_behind: boolean;
  settings: object | null;
  modules: {
    id: string;
    name: string;
    objective: string;
    layer: number;
    dependencies: string[];
    estimate_lines: number;
    owns: string[];
    covers: string[];
    acceptance: { id: string; text: string; check: string }[];
    contract: Record<string, string[]>;
  }[];
}

interface Delivery {
  modules: {
    id: string;
    name: string;
    source_lines: number;
    tests: number;
    test_density: number;
    doc_density: number;
    real_dependencies: string[];
    unused_dependencies: string[];
    undeclared_dependencies: string[];
    unused_exports: string[];
  }[];
  trace: {
    section: string | null;
    items: { module: string; id: string; text: string; tests: string[]; result: string }[];
  }[];
}

interface Health {
  plan: {
    modules: number;
    depth: number;
    width: number;
    hubs: { id: string; dependants: number }[];
    too_large: string[];
    too_small: string[];
    without_contract: string[];
    uncovered_sections: string[];
  };
  delivery: Delivery | null;
  out_of_date: string | null;
}

interface Item {
  id: string;
  text: string;
  verdict: string;
  reason: string | null;
  evidence: string | null;
  tests: { file: string; name: string; line: number; listing: string[] }[];
}

/** A line of the journal. Its other fields depend on `event`. */
interface Entry {
  seq: number;
  ts: number;
  event: string;
  [field: string]: any;
}

interface Detail {
  commit: string | null;
  objective: string;
  owns: string[];
  covers: string[];
  contract: Record<string, string>;
  items: Item[];
  history: Entry[];
  task_book: string | null;
  report: Markdown | null;
}

interface Diff {
  diff: string;
  truncated: boolean;
}

// The page's own.

interface View {
  tag: string;
  props: Record<string, any>;
  children: Content;
}
type Content = View | string | number | false | null | undefined | Content[];
interface Place {
  run?: string;
  tab?: string;
  module?: string;
  section?: string;
}
interface Resource<T> {
  data?: T;
  error?: Fault;
  at: number;
}
interface Feed {
  state: "connecting" | "live" | "offline" | "locked";
  runs: Run[] | null;
  connections: number;
}
