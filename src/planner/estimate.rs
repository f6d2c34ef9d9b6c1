//! What a build will cost with no repairs and without the model's reasoning. docs/benchmark.md holds it to real prompts.

use crate::project::Spec;
use crate::spec::Module;
use crate::util::text::estimate_tokens;

/// Whose prices these are, and of when.
pub const PRICES: &str = "deepseek-flash's prices of 2027-01-02";
/// In US dollars for a million tokens, at peak hours. Cached input adds a few per cent.
const INPUT_PRICE: f64 = 0.30;
const OUTPUT_PRICE: f64 = 1.20;

/// For each line of source: the line and its share of the tests as they are written, and the line as it is audited.
const WRITTEN_PER_LINE: u64 = 21;
const READ_PER_LINE: u64 = 10;
pub(super) const TOKENS_PER_LINE: u64 = WRITTEN_PER_LINE + READ_PER_LINE;
/// Its authors' and auditor's own prompts, and the verdict.
const PER_MODULE: Estimate = Estimate { input: 700, output: 100 };
/// The roles' instructions and tool definitions, which the provider caches.
const INSTRUCTIONS: u64 = 1500;
/// The last auditor's instructions, commands and their output.
const TRYING: Estimate = Estimate { input: 600, output: 100 };

/// Billable tokens.
#[derive(Clone, Copy)]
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

pub fn build(spec: &Spec) -> Estimate {
    let (modules, last) = (spec.plan.modules.len() as u64, last_audit(spec));
    let lines: u64 = spec.plan.modules.iter().map(Module::lines).sum();
    let briefing = INSTRUCTIONS + estimate_tokens(spec.prd.text.len() + spec.plan.text.len());
    Estimate {
        input: briefing + modules * PER_MODULE.input + lines * READ_PER_LINE + last.input,
        output: modules * PER_MODULE.output + lines * WRITTEN_PER_LINE + last.output,
    }
}

pub fn last_audit(spec: &Spec) -> Estimate {
    Estimate { input: TRYING.input + estimate_tokens(spec.prd.text.len()), ..TRYING }
}
