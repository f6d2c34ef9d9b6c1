//! When code and a test disagree, whoever contradicts the PRD yields. Where it is silent the test does, and that is noted.

use anyhow::Result;
use serde_json::json;

use crate::journal::ModuleState;
use crate::util::template;
use crate::util::text::{bullets, clip, labelled_lines, says_nothing};

const MAX_LINES: usize = 20;

/// What the tests' author has answered.
pub struct Ruling {
    /// The tests that stay, each with the words that call for it.
    kept: Vec<String>,
    pub assumptions: Vec<String>,
}

fn lines(answer: &str, label: &str) -> Vec<String> {
    let found = labelled_lines(answer, label).map(|line| line.trim_start_matches([':', ' ', '*']));
    found.filter(|line| !says_nothing(line)).map(|line| clip(line, 800)).take(MAX_LINES).collect()
}

/// What the code's author holds against tests.
pub fn objections(answer: &str) -> Vec<String> {
    lines(answer, "DISPUTE")
}

pub fn for_the_tests_author(state: &ModuleState, objections: &[String]) -> Result<String> {
    let failures = state.review.refusal.as_ref().map(|refusal| &refusal.reasons);
    template::render(include_str!("dispute.md"), json!({"failures": failures, "objections": objections}))
}

impl Ruling {
    pub fn read(answer: &str, objections: &[String], has_changed_tests: bool) -> Self {
        let [kept, corrected, mut assumptions] = ["KEPT", "CORRECTED", "ASSUMED"].map(|label| lines(answer, label));
        // A test that yields without a word is not known to have contradicted the PRD.
        if has_changed_tests && corrected.is_empty() && assumptions.is_empty() {
            let is_kept =
                |objection: &&String| kept.iter().any(|line| line.split(':').next() == objection.split(':').next());
            assumptions =
                objections.iter().filter(|it| !is_kept(it)).map(|it| format!("a test gave way: {it}")).collect();
        }
        Self { kept, assumptions }
    }

    pub fn for_the_codes_author(&self) -> Option<String> {
        let lead = "The tests' author keeps these, and quotes why";
        (!self.kept.is_empty())
            .then(|| format!("{lead}:\n{}\n\nChange the code so that they pass.\n", bullets(&self.kept)))
    }
}
