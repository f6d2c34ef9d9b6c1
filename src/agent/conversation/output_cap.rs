//! How much output a request may have, and how hard the model may think. Both change when a reply is cut off.

use crate::agent::Cut;
use crate::config::{Effort, Route};

/// dsh's own default.
const CEILING: u64 = 256_000;
/// Reasoning counts as output, and one reply of DeepSeek's has been measured at 112,000.
const USUAL: u64 = 128_000;
/// DeepSeek's own default for a model that reasons.
const LEAST_WITH_REASONING: u64 = 64_000;
/// For the answer alone, and for each line of code that it is to hold.
const ANSWER: u64 = 16_000;
const PER_LINE: u64 = 50;

/// How much output a turn's next request may ask for, and at what effort.
pub struct OutputCap {
    /// A reply that is cut off is paid for and lost, so a request waits until the budget has room for this much.
    pub least: u64,
    /// What it gets when the budget has room to spare.
    pub most: u64,
    /// None for a service that is not told it.
    pub effort: Option<Effort>,
    /// Of the latest request.
    pub given: u64,
    /// The highest at which a reply was cut off.
    pub highest: u64,
    /// What the model takes.
    ceiling: u64,
    answer: u64,
    only_reasoned_before: bool,
}

impl OutputCap {
    pub fn new(route: &Route, lines: u64) -> Self {
        let (ceiling, answer) = (Self::ceiling(route), ANSWER.saturating_add(PER_LINE.saturating_mul(lines)));
        let usual = if route.effort == Effort::Max { CEILING } else { USUAL };
        let most = route.max_output_tokens.unwrap_or(usual.max(answer)).min(ceiling);
        // The less each request sets aside, the more of them the budget lets run at once.
        let least = LEAST_WITH_REASONING / if matches!(route.effort, Effort::Off | Effort::Low) { 2 } else { 1 };
        let (least, effort) = (least.max(answer).min(most), route.is_deepseek().then_some(route.effort));
        Self { least, most, effort, given: most, highest: 0, ceiling, answer, only_reasoned_before: false }
    }

    /// The most that a run asks of this route. Half of a window is left for the input.
    pub fn ceiling(route: &Route) -> u64 {
        let half_the_window = route.context_window().map_or(u64::MAX, |window| window.div_ceil(2));
        route.output_limit().unwrap_or(CEILING).min(half_the_window)
    }

    /// Whether the latest request had more than the usual room.
    pub fn is_raised(&self) -> bool {
        self.given > USUAL
    }

    pub fn after(&mut self, cut: Cut) {
        self.highest = self.highest.max(self.given);
        match cut {
            Cut::OutputCap => self.raise_to(self.given.saturating_mul(2)),
            // More room would only be reasoned away too.
            Cut::Reasoning if self.only_reasoned_before && self.effort.is_some() => {
                let room = self.answer.saturating_mul(2).min(self.ceiling);
                (self.effort, self.least, self.most) = (Some(Effort::Off), room, room);
            }
            Cut::Reasoning => {
                self.raise_to(USUAL);
                self.only_reasoned_before = true;
                self.effort = self.effort.map(|effort| match effort {
                    Effort::Max => Effort::High,
                    Effort::High => Effort::Low,
                    Effort::Low | Effort::Off => Effort::Off,
                });
            }
            _ => {}
        }
    }

    fn raise_to(&mut self, wanted: u64) {
        self.least = self.least.max(wanted).min(self.ceiling);
        self.most = self.most.max(self.least);
    }
}

/// Whether a service's refusal is of the number of output tokens that was asked for.
pub fn is_about_the_cap(refusal: &str) -> bool {
    let words = refusal.to_lowercase().replace('_', " ");
    let names = ["max tokens", "completion tokens", "output tokens", "maxoutputtokens"];
    names.iter().any(|name| words.contains(name)) && !words.contains("context window exceeded")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Models, Role};

    #[test]
    fn whatever_is_cut_the_cap_stays_within_what_the_model_takes() {
        let mut random = fastrand::Rng::with_seed(13);
        for _ in 0..2000 {
            let max_output_tokens = random.bool().then(|| random.u64(1..400_000));
            let route = Route { max_output_tokens, ..Models::default().route(Role::Planner) };
            let mut cap = OutputCap::new(&route, random.u64(..10_000));
            for _ in 0..4 {
                assert!(cap.least <= cap.most && cap.most <= max_output_tokens.unwrap_or(CEILING));
                cap.given = random.u64(cap.least..=cap.most);
                let cut = random.choice([Cut::OutputCap, Cut::Reasoning]).unwrap();
                cap.after(cut);
                assert!(cut == Cut::Reasoning || cap.least >= cap.given, "it shrank after a cut");
            }
        }
    }
}
