//! Runs a module's new tests again and again. Each run is a new process, so it has other hash seeds, and another order.

use std::time::{Duration, Instant};

use anyhow::Result;
use async_trait::async_trait;

use super::{Bench, flips};
use crate::gates::{Evidence, Finding, Gate};
use crate::syntax::Source;
use crate::toolchain::Purpose;
use crate::util::text::count;

/// Slow tests get fewer runs.
const TIME: Duration = Duration::from_secs(60);
/// One order and its reverse, however slow the tests are.
const LEAST_RUNS: usize = 2;

/// A test that passes half the time gets through ten runs once in a thousand.
pub struct TestsAreSteady;

#[async_trait]
impl Gate<Bench<'_>> for TestsAreSteady {
    fn name(&self) -> &'static str {
        "steady"
    }

    async fn check(&self, bench: &Bench, evidence: &mut Evidence) -> Result<Vec<Finding>> {
        let (copy, project, tests) = (&bench.copy, bench.project(), &evidence.suite.cases);
        let (start, wanted) = (Instant::now(), project.settings.runtime.test_reruns);
        for done in 0..wanted {
            if done >= LEAST_RUNS && start.elapsed() > TIME {
                let (id, runs) = (&bench.module.id, count(done, "time"));
                project.warn(format!("{id}'s tests are slow, so they were run again only {runs}, and not {wanted}"))?;
                break;
            }
            let seed = done as u32;
            let reordered = reordered(bench, seed);
            // Tests that are compiled keep the second order, since the first two have put each before every other.
            let is_built = done > usize::from(!reordered.is_empty());
            let run = bench.run(Purpose::Rerun { tests, seed }, bench.usual_limit(), is_built);
            let run = copy.with_changes(&reordered, run).await?;
            let how = "passed, and then failed on the same code, in another order and with other hash seeds";
            let failures = flips::failures(&run, tests)
                .map(|failed| flips::unsteady(&failed.file, &failed.name, how, &failed.detail));
            let findings: Vec<Finding> = failures.collect();
            if !findings.is_empty() {
                bench.gates.flips.condemn(project, &copy.files, &findings)?;
                return Ok(findings);
            }
        }
        Ok(Vec::new())
    }
}

/// Most of JavaScript's runners cannot shuffle, so its tests change places in their files.
fn reordered(bench: &Bench, seed: u32) -> Vec<Source> {
    let project = bench.project();
    let reorder = |path: &String| {
        let language = project.spec.languages.of_file(path).filter(|language| language.is_named("typescript"))?;
        let file = (path.clone(), project.store.text_at(bench.own, path));
        let text = language.with_tests_reordered(&file, &project.base.text(&project.store, path), seed);
        Some((file.0, text))
    };
    bench.files.iter().filter_map(reorder).collect()
}
