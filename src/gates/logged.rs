//! Runs a gate where people can see it: as an activity meanwhile, and with its output in the transcript afterwards.

use std::time::Instant;

use anyhow::Result;

use super::{Evidence, Finding, Gate};
use crate::journal::{Doing, Journal, LogKind, Speaker};
use crate::util::ModuleId;
use crate::util::failure_text::without_noise;
use crate::util::text::count;

pub(super) async fn check<S: Sync>(
    journal: &Journal,
    module: Option<&ModuleId>,
    gate: &dyn Gate<S>,
    subject: &S,
    evidence: &mut Evidence,
) -> Result<Vec<Finding>> {
    let (speaker, start, passed_before) = (Speaker::program(module), Instant::now(), evidence.tests_passed);
    let _checking = journal.activities.post(speaker.clone(), Doing::Checking, gate.name());
    let findings = gate.check(subject, evidence).await?;
    let verdict =
        if findings.is_empty() { "passed".into() } else { format!("has {}", count(findings.len(), "finding")) };
    let title = format!("the {} gate {verdict} ({:.1}s)", gate.name(), start.elapsed().as_secs_f64());
    let passed = (evidence.tests_passed != passed_before).then(|| count(evidence.tests_passed, "test") + " passed");
    // Unlike the list that a model is shown, this has every finding, and all of each.
    let whole = |finding @ Finding { file, test, variant, text, .. }: &Finding| {
        let name = finding.is_test_result().then(|| format!("{file}::{test}{variant}\n"));
        name.unwrap_or_default() + &without_noise(text)
    };
    journal.transcribe(
        &speaker,
        LogKind::Gate,
        &title,
        &Vec::from_iter(findings.iter().map(whole).chain(passed)).join("\n\n"),
    );
    Ok(findings)
}
