// What the routes for acting, the log and the requirements send. docs/api.md explains the fields.

interface Limits {
  max_tokens: number | null;
  max_cost_usd: number | null;
}

interface Speaker {
  module: string | null;
  role: string | null;
  agent: string | null;
}
interface Activity extends Speaker {
  text: string;
}

interface Work {
  working: boolean;
  order: { kind: string; request?: string; plan_only?: boolean } | null;
  error: { error: string; next_step: string; exit_code: number } | null;
  now: Activity[];
  offers: ("plan" | "run" | "approve" | "revise" | "change" | "budget" | "stop")[];
  budget: (Limits & { unconfirmed: string | null }) | null;
  open_questions: number;
  change: {
    request: string;
    forecast: Record<"modules" | "retested" | "files" | "symbols" | "tests", string[]> & {
      tokens: number | null;
      cost_usd: number | null;
    };
  } | null;
}

interface Logs {
  entries: (Speaker & { ts: number; kind: string; title: string; text: string })[];
  left_out: number;
  is_live: boolean;
}

interface Question {
  id: string;
  question: string;
  assumption: string;
  answer: string | null;
}

interface TracedItem {
  module: string;
  id: string;
  text: string;
  tests: string[];
  result: string;
}

interface Trace {
  requirements: { id: string; text: string; section: string; result: string; is_shown: boolean; items: TracedItem[] }[];
  assumptions: string[];
  last_audit: string;
  found_in_use: Record<"requirement" | "command" | "expected" | "got" | "module" | "state", string>[];
  remarks_from_use: string[];
  other_items: TracedItem[];
}
