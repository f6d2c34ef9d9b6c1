//! What a build will cost with no repairs and without the model's reasoning. docs/benchmark.md holds it to real prompts.

use serde::{Deserialize, Serialize};

use crate::config::{Role, Settings};
use crate::journal::Usage;
use crate::project::{Spec, Team};
use crate::spec::Module;
use crate::util::money::Usd;
use crate::util::text::estimate_tokens;

/// Code and tests grow with a module's estimated lines, and even more surely with its items and contract.
const WRITTEN_PER_LINE: u64 = 12;
const WRITTEN_PER_TOKEN_OF_PLAN: u64 = 5;
const AUDITED_PER_LINE: u64 = 11;
/// The own prompts of a module's authors and auditor.
const TOLD_PER_MODULE: u64 = 1500;
/// The instructions and requirements that a team's scorer or reviewer is given, and its answer.
const TOLD_PER_REVIEW: u64 = 1000;
const WRITTEN_PER_REVIEW: u64 = 100;
/// The roles' instructions and tool definitions, which the provider caches.
const INSTRUCTIONS: u64 = 1500;
/// The last auditor's instructions and commands. What those print, source included, grows with the program.
const TOLD_FOR_TRYING: u64 = 600;
const WRITTEN_FOR_TRYING: u64 = 1000;
const TRIED_PER_LINE: u64 = 8;

/// Billable tokens, by who spends them. Cached input adds a few per cent to their cost.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Estimate {
    executor: Usage,
    auditor: Usage,
}

impl Estimate {
    pub fn writing(input: u64, output: u64) -> Self {
        Self { executor: Usage { input, cached: 0, output }, ..Self::default() }
    }

    pub fn judging(input: u64, output: u64) -> Self {
        Self { auditor: Usage { input, cached: 0, output }, ..Self::default() }
    }

    pub fn total(self) -> u64 {
        self.executor.input + self.executor.output + self.auditor.input + self.auditor.output
    }

    /// None if the price of either role's model is unknown.
    pub fn cost(self, settings: &Settings) -> Option<Usd> {
        let price = |role| settings.prices.of(&settings.models.route(role));
        Some(self.executor.cost_at(price(Role::Executor)?) + self.auditor.cost_at(price(Role::Auditor)?))
    }
}

impl std::ops::Add for Estimate {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { executor: self.executor + other.executor, auditor: self.auditor + other.auditor }
    }
}

impl std::iter::Sum for Estimate {
    fn sum<Parts: Iterator<Item = Self>>(parts: Parts) -> Self {
        parts.fold(Self::default(), |sum, part| sum + part)
    }
}

pub fn build(spec: &Spec) -> Estimate {
    let (modules, prd) = (&spec.plan.modules, estimate_tokens(spec.prd.text.len()));
    // The PRD is counted once, in case the cache has dropped it since the plan was made.
    let briefing = Estimate::writing(INSTRUCTIONS + prd, 0);
    modules.iter().map(module).chain([briefing, last_audit(0, modules.iter().map(Module::lines).sum())]).sum()
}

/// Writing and auditing it.
pub fn module(module: &Module) -> Estimate {
    let items = module.acceptance.iter().map(|item| item.as_written());
    let texts = items.chain(module.contract.values().map(String::as_str)).chain([module.objective.as_str()]);
    let (entry, lines) = (estimate_tokens(texts.map(str::len).sum()), module.lines());
    Estimate::writing(entry + TOLD_PER_MODULE, entry * WRITTEN_PER_TOKEN_OF_PLAN + lines * WRITTEN_PER_LINE)
        + Estimate::judging(lines * AUDITED_PER_LINE, 0)
}

/// What a team adds to the audit of so many lines: its scorer, if it has criteria, and each of its reviewers.
pub fn team_reviews(team: &Team, lines: u64) -> Estimate {
    let scorer = team.contract.iter().any(|dimension| dimension.command.is_none()).then_some(0);
    let briefings = team.reviewers_of(None).map(|reviewer| estimate_tokens(reviewer.briefing.len()));
    let review =
        |briefing| Estimate::judging(TOLD_PER_REVIEW + briefing + lines * AUDITED_PER_LINE, WRITTEN_PER_REVIEW);
    briefings.chain(scorer).map(review).sum()
}

/// For so many tokens of the PRD, and lines of code.
pub fn last_audit(prd: u64, lines: u64) -> Estimate {
    Estimate::judging(TOLD_FOR_TRYING + prd + lines * TRIED_PER_LINE, WRITTEN_FOR_TRYING)
}
