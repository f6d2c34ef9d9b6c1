//! What a build will cost with no repairs and without the model's reasoning. docs/benchmark.md holds it to real prompts.

use crate::project::Spec;
use crate::spec::Module;
use crate::util::text::estimate_tokens;

/// Whose prices these are, and of when.
pub const PRICES: &str = "deepseek-flash's prices of 2027-01-02";
/// In US dollars for a million tokens, at peak hours. Cached input adds a few per cent.
const INPUT_PRICE: f64 = 0.30;
const OUTPUT_PRICE: f64 = 1.20;

/// Code and tests grow with a module's estimated lines, and even more surely with its items and contract.
const WRITTEN_PER_LINE: u64 = 12;
const WRITTEN_PER_TOKEN_OF_PLAN: u64 = 5;
const AUDITED_PER_LINE: u64 = 11;
/// The own prompts of a module's authors and auditor.
const TOLD_PER_MODULE: u64 = 1500;
/// The roles' instructions and tool definitions, which the provider caches.
const INSTRUCTIONS: u64 = 1500;
/// The last auditor's instructions and commands. What those print, source included, grows with the program.
const TRYING: Estimate = Estimate { input: 600, output: 1000 };
const TRIED_PER_LINE: u64 = 8;

/// Billable tokens.
#[derive(Clone, Copy, Default)]
pub struct Estimate {
    input: u64,
    output: u64,
}

impl Estimate {
    pub fn total(self) -> u64 {
        self.input + self.output
    }

    pub fn usd(self) -> f64 {
        (self.input as f64 * INPUT_PRICE + self.output as f64 * OUTPUT_PRICE) / 1e6
    }
}

impl std::iter::Sum for Estimate {
    fn sum<Parts: Iterator<Item = Self>>(parts: Parts) -> Self {
        parts
            .fold(Self::default(), |sum, part| Self { input: sum.input + part.input, output: sum.output + part.output })
    }
}

pub fn build(spec: &Spec) -> Estimate {
    let (modules, prd) = (&spec.plan.modules, estimate_tokens(spec.prd.text.len()));
    let briefing = Estimate { input: INSTRUCTIONS + prd, output: 0 };
    modules.iter().map(module).chain([briefing, last_audit(prd, modules.iter().map(Module::lines).sum())]).sum()
}

/// Writing and auditing it.
pub fn module(module: &Module) -> Estimate {
    let items = module.acceptance.iter().map(|item| item.as_written());
    let texts = items.chain(module.contract.values().map(String::as_str)).chain([module.objective.as_str()]);
    let (entry, lines) = (estimate_tokens(texts.map(str::len).sum()), module.lines());
    Estimate {
        input: entry + TOLD_PER_MODULE + lines * AUDITED_PER_LINE,
        output: entry * WRITTEN_PER_TOKEN_OF_PLAN + lines * WRITTEN_PER_LINE,
    }
}

/// For so many tokens of the PRD, and lines of code.
pub fn last_audit(prd: u64, lines: u64) -> Estimate {
    Estimate { input: TRYING.input + prd + lines * TRIED_PER_LINE, ..TRYING }
}
