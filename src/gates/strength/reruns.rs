//! Runs a module's new tests again and again. Each run is a new process, so it has other hash seeds, and another order.

use std::time::{Duration, Instant};

use anyhow::Result;
use async_trait::async_trait;

use super::{TestFiles, flips};
use crate::gates::test_copy::Scope;
use crate::gates::{Evidence, Finding, Gate, ModuleWork};
use crate::toolchain::Purpose;
use crate::util::text::count;

/// Slow tests get fewer runs.
const TIME: Duration = Duration::from_secs(60);
/// One order and its reverse, however slow the tests are.
const LEAST_RUNS: usize = 2;

/// A test that passes half the time gets through ten runs once in a thousand.
pub struct TestsAreSteady;

#[async_trait]
impl Gate<ModuleWork<'_>> for TestsAreSteady {
    fn name(&self) -> &'static str {
        "steady"
    }

    async fn check(&self, work: &ModuleWork, evidence: &mut Evidence) -> Result<Vec<Finding>> {
        let (project, tests) = (work.project(), &evidence.suite.cases);
        let (files, copy, wanted) =
            (TestFiles::of(work, &evidence.suite)?, work.copy().await?, project.settings.runtime.test_reruns);
        let (paths, start) = (files.paths(), Instant::now());
        let scope = Scope { extra_time: work.gates.baseline().await?.duration * 3, ..Scope::default() };
        for done in 0..wanted {
            if done >= LEAST_RUNS && start.elapsed() > TIME {
                let (id, runs) = (&work.module.id, count(done, "time"));
                project.warn(format!("{id}'s tests are slow, so they were run again only {runs}, and not {wanted}"))?;
                break;
            }
            let seed = done as u32;
            let reordered = reordered(work, &paths, seed);
            let purpose = Purpose::Rerun { tests, seed, is_built: done > 0 };
            let request = files.request(&copy.paths, &paths, project.test_time_limit() / 5, purpose);
            let run = copy.with_changes(&reordered, copy.run(&request, &scope)).await?;
            let how = "passed, and then failed on the same code, in another order and with other hash seeds";
            let failures = flips::failures(&run, tests)
                .map(|failed| flips::unsteady(&failed.file, &failed.name, how, &failed.detail));
            let findings: Vec<Finding> = failures.collect();
            if !findings.is_empty() {
                work.gates.flips.condemn(project, &copy.files, &findings)?;
                return Ok(findings);
            }
        }
        Ok(Vec::new())
    }
}

/// Most of JavaScript's runners cannot shuffle, so its tests change places in their files.
fn reordered(work: &ModuleWork, paths: &[&str], seed: u32) -> Vec<(String, String)> {
    let project = work.project();
    let reorder = |path: &&str| {
        let language = project.spec.languages.of_file(path).filter(|language| language.is_named("typescript"))?;
        let file = ((*path).to_owned(), project.store.text_at(&work.own, path));
        let text = language.with_tests_reordered(&file, &project.base.text(&project.store, path), seed);
        Some((file.0, text))
    };
    paths.iter().filter_map(reorder).collect()
}
