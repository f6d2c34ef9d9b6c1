//! Tests that pass must also be steady, and must notice faults. Both take many runs, so they are tried only once a
//! module is green, while its dependants are checked.

mod bench;
mod faults;
pub(super) mod flips;
mod reruns;
mod sample;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Evidence, FaultScore, Finding, Gate, Gates, ModuleWork, finding};
use crate::git::on_top;
use crate::journal::{Doing, Event, FindingKind, Speaker, Stage};
use crate::util::ModuleId;
use crate::util::fs::write_json;
use bench::Bench;

/// How a tree has fared. An unsteady one is remembered by `flips`.
#[derive(Serialize, Deserialize)]
struct Tried {
    score: FaultScore,
    refusals: Vec<String>,
}

impl Gates {
    /// Before a module's auditor is asked. Adds to its evidence, and returns how the job ends if it is not to go on.
    pub async fn try_tests(&self, id: &ModuleId) -> Result<Option<Event>> {
        let (project, state) = (&*self.project, self.project.state(id));
        let commit = state.commit.as_ref().context("a module is audited only after it is written")?;
        let work =
            ModuleWork::new(self, &project.module(id), project.store.files(commit)?, project.upstream_files(id)?)?;
        let mut evidence = Evidence::load(&project.spec.dir, &state)?;
        let findings = self.check_strength(&work, &mut evidence).await?;
        // Upstream has changed meanwhile, so the module is checked again, and then tried again.
        if project.state(id).stage != Stage::Audit {
            return Ok(Some(Event::JobHalted));
        }
        evidence.save(&project.spec.dir, id, commit)?;
        Ok(findings.first().map(|first| match first.kind {
            // An audit's refusal holds for good, but a change of upstream may make a test steady.
            FindingKind::UnsteadyTest => finding::checked(&findings, evidence.items_shown()),
            _ => finding::refused(&findings),
        }))
    }

    /// `evidence` is that of a green module.
    pub(super) async fn check_strength(&self, work: &ModuleWork<'_>, evidence: &mut Evidence) -> Result<Vec<Finding>> {
        let (project, runtime) = (work.project(), &work.project().settings.runtime);
        if evidence.suite.cases.is_empty() || runtime.planted_faults + runtime.test_reruns == 0 {
            return Ok(Vec::new());
        }
        let key =
            flips::key(project, &on_top(&work.upstream, &work.own), (runtime.planted_faults, runtime.test_reruns))?;
        let path = project.spec.dir.record(&work.module.id, &format!("tried-{key}.json"));
        if let Some(Tried { score, refusals }) =
            std::fs::read(&path).ok().and_then(|it| serde_json::from_slice(&it).ok())
        {
            evidence.planted_faults = score;
            evidence.findings.clone_from(&refusals);
            return Ok(refusals.iter().map(|text| Finding::new(FindingKind::WeakTests, text)).collect());
        }
        let waiting =
            project.journal.activities.post(Speaker::program(Some(&work.module.id)), Doing::WaitingForCore, "");
        let _core = self.cores.acquire().await?;
        drop(waiting);
        let gates: [&dyn Gate<Bench>; 2] = [&reruns::TestsAreSteady, &faults::TestsNoticeFaults];
        let bench = Bench::new(work, &evidence.suite).await?;
        let findings = self.run_on(&gates, &bench, Some(&work.module.id), evidence).await?;
        if findings.iter().all(|finding| finding.kind == FindingKind::WeakTests) {
            write_json(&path, &Tried { score: evidence.planted_faults.clone(), refusals: evidence.findings.clone() })?;
        }
        Ok(findings)
    }
}
