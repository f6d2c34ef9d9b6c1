//! The gates: checks that the program runs on a copy of the work. It believes nothing that an agent has said.
//!
//! A gate is a value with one method, and a check is a list of them: `module_gates` for one module on top of its
//! upstream, and the list in `Gates::check_delivery` for the whole repository.

mod baseline;
mod boundary;
pub mod contract;
mod evidence;
pub mod finding;
mod format;
mod fresh_clone;
mod history;
mod hollow;
mod imports;
mod lint;
mod logged;
mod on_base;
mod reach;
mod strength;
mod subjects;
pub mod team_commands;
mod test_copy;
mod tests;
mod unchecked;
pub mod unprotected;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result};
use async_trait::async_trait;
use tokio::sync::{Mutex, OnceCell, Semaphore};

pub use baseline::Baseline;
pub use evidence::{Evidence, FaultScore, Level};
pub use finding::Finding;
pub use fresh_clone::Product;
pub use history::RESTORING;
pub use subjects::{ModuleWork, WholeRepository};
pub use test_copy::TestCopy;
pub use tests::{SuitePasses, SuiteResult};

use crate::git::{Files, changed_paths};
use crate::journal::{Event, FindingKind};
use crate::project::Project;
use crate::spec::Module;
use crate::util::ModuleId;
use crate::util::fs::require_free_space;
use baseline::OnlyNew;

/// One check of some work.
#[async_trait]
pub trait Gate<Subject>: Sync {
    fn name(&self) -> &'static str;

    /// Most gates run whatever the others found, since each repair round is paid for.
    fn needs_a_clean_slate(&self) -> bool {
        false
    }

    /// Returns what is wrong, and adds what else it learns to the evidence.
    async fn check(&self, subject: &Subject, evidence: &mut Evidence) -> Result<Vec<Finding>>;
}

/// The linter comes before the tests, so that it reads the files before any test can touch them.
const fn module_gates<'a>() -> [&'a dyn Gate<ModuleWork<'a>>; 8] {
    [
        &boundary::SomethingDelivered,
        &OnlyNew(contract::ContractKept),
        &OnlyNew(lint::NoSteering),
        &OnlyNew(lint::LintsClean),
        &OnlyNew(imports::ImportsDeclared),
        &tests::TestsPass,
        &on_base::TestsFailOnBase,
        &hollow::TestsNeedTheCode,
    ]
}

/// A project's gates, and what they remember between checks.
pub struct Gates {
    pub project: Arc<Project>,
    baseline: OnceCell<Baseline>,
    is_announced: AtomicBool,
    /// The last run of several modules' tests together that passed. Locked while one is under way.
    last_suite: Mutex<Option<(Files, SuiteResult)>>,
    last_clone: Mutex<Option<(Files, fresh_clone::CloneOutcome)>>,
    team_commands: Option<team_commands::TeamCommands>,
    flips: strength::flips::Flips,
    /// One for each module whose tests are being tried.
    cores: Semaphore,
}

impl Gates {
    pub fn new(project: Project) -> Self {
        let team_commands = project.team.as_ref().map(|team| team_commands::TeamCommands::new(&team.contract));
        let (baseline, is_announced, last_suite, last_clone, flips) = Default::default();
        let cores = Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from));
        Self { project: Arc::new(project), baseline, is_announced, last_suite, last_clone, team_commands, flips, cores }
    }

    /// Checks a module's latest commit during a run, and keeps the evidence for its auditor.
    pub async fn check_round(&self, id: &ModuleId) -> Result<Event> {
        let (project, state) = (&*self.project, self.project.state(id));
        let commit = state.commit.as_ref().context("a module is checked only after it is written")?;
        let module = project.module(id);
        let work = ModuleWork::new(self, &module, project.store.files(commit)?, project.upstream_files(id)?)?;
        let (pinned, beside) = (history::PinnedTestsKept(&state), tests::PassesBeside(&state.review.companions));
        let gates = [&module_gates()[..], &[&pinned, &beside]].concat();
        let (mut findings, mut evidence) = self.run(&gates, &work, Some(id)).await?;
        if findings.is_empty() {
            history::compare_with_earlier_rounds(project, &state, commit, &mut evidence)?;
        } else {
            findings.extend(boundary::dropped(&state));
            evidence.findings = finding::describe(&findings);
        }
        // A commit is judged once, so it gets no new faults.
        if let (Some(_), Ok(earlier)) = (&state.review.verdict, Evidence::load(&project.spec.dir, &state)) {
            evidence.planted_faults = earlier.planted_faults;
        }
        evidence.save(&project.spec.dir, id, commit)?;
        Ok(finding::checked(&findings, evidence.items_shown()))
    }

    /// Checks a module's files as they are, without regard to its earlier rounds.
    pub async fn check_module(&self, work: &ModuleWork<'_>) -> Result<Evidence> {
        let (findings, mut evidence) = self.run(&module_gates(), work, Some(&work.module.id)).await?;
        if findings.is_empty() {
            self.check_strength(work, &mut evidence).await?;
        }
        Ok(evidence)
    }

    /// Checks the whole repository, which holds so many modules. A team adds its own gate.
    pub async fn check_delivery(&self, files: &Files, modules: usize) -> Result<(Vec<Finding>, Evidence)> {
        let mut gates: Vec<&dyn Gate<WholeRepository>> = vec![&tests::SuitePasses];
        if let Some(team_commands) = &self.team_commands {
            gates.push(team_commands);
        }
        gates.push(&unprotected::NothingUnprotected);
        gates.push(&fresh_clone::WorksFromAClone);
        self.run(&gates, &WholeRepository { gates: self, files, modules }, None).await
    }

    /// For work that has no modules: those of a module's gates that read its code, on the files that differ from the base.
    pub async fn check_changed_code(&self, files: &Files) -> Result<Vec<Finding>> {
        let (spec, changed) = (&self.project.spec, changed_paths(&self.project.base.files, files));
        let code = changed.iter().filter(|path| spec.languages.is_code(path));
        let module = Module { owns: code.map(|path| path.as_str().into()).collect(), ..Module::default() };
        let (own, others): (Files, Files) =
            files.clone().into_iter().partition(|(path, _)| changed.contains(path) && spec.may_deliver(&module, path));
        if own.is_empty() {
            return Ok(Vec::new());
        }
        let gates: [&dyn Gate<ModuleWork>; 3] =
            [&OnlyNew(lint::NoSteering), &OnlyNew(lint::LintsClean), &OnlyNew(imports::ImportsDeclared)];
        Ok(self.run(&gates, &ModuleWork::new(self, &module, own, others)?, None).await?.0)
    }

    /// The same for the last gate of an existing repository.
    pub async fn check_protection(&self, files: &Files) -> Result<Vec<Finding>> {
        let whole = WholeRepository { gates: self, files, modules: 1 };
        Ok(self.run(&[&unprotected::NothingUnprotected], &whole, None).await?.0)
    }

    async fn run<S: Sync>(
        &self,
        gates: &[&dyn Gate<S>],
        subject: &S,
        module: Option<&ModuleId>,
    ) -> Result<(Vec<Finding>, Evidence)> {
        let mut evidence = Evidence::default();
        Ok((self.run_on(gates, subject, module, &mut evidence).await?, evidence))
    }

    async fn run_on<S: Sync>(
        &self,
        gates: &[&dyn Gate<S>],
        subject: &S,
        module: Option<&ModuleId>,
        evidence: &mut Evidence,
    ) -> Result<Vec<Finding>> {
        let mut findings = Vec::<Finding>::new();
        for gate in gates {
            if findings.iter().any(|finding| finding.kind == FindingKind::NothingDelivered) {
                break;
            }
            if findings.is_empty() || !gate.needs_a_clean_slate() {
                let found = logged::check(&self.project.journal, module, *gate, subject, evidence).await?;
                findings.extend(found.into_iter().map(|finding| Finding { gate: gate.name(), ..finding }));
            }
        }
        require_fair_trial(&self.project, &findings)?;
        evidence.findings = finding::describe(&findings);
        Ok(findings)
    }
}

/// Stops the run when a full disk or the sandbox caused the findings, since no repair would help.
fn require_fair_trial(project: &Project, findings: &[Finding]) -> Result<()> {
    if !findings.is_empty() {
        require_free_space(project.spec.dir.root())?;
    }
    findings.iter().try_for_each(|finding| project.sandbox.require_not_to_blame(&finding.text))
}
