//! How the repository's checks fared before the task. What failed then is no module's fault, and what passed
//! must go on passing.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::Result;
use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::finding::only_new;
use super::test_copy::{Scope, TestCopy, test_code};
use super::{Evidence, Finding, Gate, Gates, ModuleWork, unprotected};
use crate::journal::{Doing, Event, FindingKind, TestCounts};
use crate::project::Project;
use crate::syntax::{Suite, TestCase};
use crate::toolchain::{FailedCommand, Outcome, TestResult, TestRun};
use crate::util::error::Exit;
use crate::util::fs::write_json;
use crate::util::text::{bullets, clip, count, fingerprint, one_line};

const FILE: &str = "baseline.json";
/// Nobody knows yet how long the whole suite takes, so it gets the time of this many modules.
const FIRST_RUN_MODULES: u32 = 6;
const MAX_LISTED: usize = 10;
/// How runners say that a test lacks something which a better set-up could supply.
const LACKS: [&str; 7] = [
    "No module named",
    "fixture '",
    "Cannot find module",
    "Cannot find package",
    "command not found",
    "Connection refused",
    "ECONNREFUSED",
];

/// A gate that excuses what it would have found before the task.
pub struct OnlyNew<G>(pub G);

#[async_trait]
impl<'a, G: Gate<ModuleWork<'a>>> Gate<ModuleWork<'a>> for OnlyNew<G> {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    async fn check(&self, work: &ModuleWork<'a>, evidence: &mut Evidence) -> Result<Vec<Finding>> {
        let findings = self.0.check(work, evidence).await?;
        let before = work.before();
        if findings.is_empty() || before.own.is_empty() {
            return Ok(findings);
        }
        Ok(only_new(findings, &self.0.check(&before, &mut Evidence::default()).await?))
    }
}

impl Gates {
    /// Taken once, by whoever needs it first. Fails if the repository's tests do not run.
    pub async fn baseline(&self) -> Result<&Baseline> {
        self.baseline.get_or_try_init(async || self.accepted(Baseline::take(&self.project).await?).await).await
    }

    /// For one that has just been taken.
    pub async fn keep_baseline(&self, baseline: Baseline) -> Result<()> {
        self.baseline.get_or_try_init(async || self.accepted(baseline).await).await.map(drop)
    }

    async fn accepted(&self, baseline: Baseline) -> Result<Baseline> {
        let project = &self.project;
        if let Some(existing) = &project.existing {
            let setup = project.setup_fingerprint(existing).await?;
            existing.remember(|memory| match baseline.fault {
                None => _ = memory.working.insert(setup),
                Some(_) => _ = memory.working.remove(&setup),
            })?;
        }
        let Some(why) = &baseline.fault else { return Ok(baseline) };
        project.sandbox.require_not_to_blame(why)?;
        let mut next_step = format!(
            "Give the commands that install and test it as `setup` and `test` under {}. docs/existing-setup.md says how to \
             supply servers, variables and ignored files. If the tests are slow, raise test_timeout_s.",
            project.place_of("commands")
        );
        if project.spec.is_in_the_working_tree() {
            next_step += &format!(" {}", unprotected::offer_waiver(project, [Baseline::ALL_TESTS], "the tests")?);
        }
        Err(Exit::NeedsPerson.because(
            format!("the repository's own tests do not run here, so nothing could be checked:\n{}", clip(why, 2500)),
            next_step,
        ))
    }

    /// Fails if one of the repository's commands lacks its tool, which would stop the work at its end.
    pub async fn require_own_tools(&self) -> Result<()> {
        let (project, waived) = (&self.project, self.project.waived()?);
        let failed = self.baseline().await?.failed_commands.iter().filter(|command| !waived.contains(&command.script));
        let lacks = failed.filter_map(|command| Some((command.script.clone(), command.missing_tool()?.to_owned())));
        let lacks: Vec<(String, String)> = lacks.collect();
        if !lacks.is_empty() {
            // The next run may find the tool installed.
            let _ = std::fs::remove_file(project.spec.dir.internal(FILE));
        }
        unprotected::require_no_lack(project, &lacks, &format!("give another under {}", project.place_of("commands")))
    }

    /// Tells the user, once, how the repository stood before the task.
    pub async fn announce_baseline(&self) -> Result<()> {
        let (project, baseline) = (&self.project, self.baseline().await?);
        let Some(existing) = project.existing.as_ref().filter(|_| !self.is_announced.swap(true, Ordering::Relaxed))
        else {
            return Ok(());
        };
        project.journal.record(None, Event::BaselineTaken(baseline.counts))?;
        let listed = |names: Vec<&String>| clip(&bullets(&names[..names.len().min(MAX_LISTED)]), 1500);
        if !baseline.failed.is_empty() {
            project.warn(format!(
                "before this task, {} failed in the repository. They protect nothing, so a change that could reach one is not done \
                 until it can pass or is waived. .autoknit/baseline.json lists all:\n{}",
                count(baseline.failed.len(), "test"),
                listed(baseline.failed.keys().collect())
            ))?;
        }
        if !baseline.failed_commands.is_empty() {
            let scripts = baseline.failed_commands.iter().map(|command| &command.script).collect();
            project.warn(format!(
                "these failed before this task, so only their new complaints count:\n{}",
                listed(scripts)
            ))?;
        }
        if existing.user.is_some() && existing.history(&project.base).is_none() {
            project
                .warn("git could not copy the repository's history, so builds and tests have none to read".into())?;
        }
        existing.detected.not_run.iter().try_for_each(|what| project.warn(format!("not run: {what}")))
    }
}

/// The results of the base's checks. A new project's is empty.
#[derive(Default, Serialize, Deserialize)]
pub struct Baseline {
    /// What it was taken with.
    key: String,
    /// Why it shows nothing.
    pub fault: Option<String>,
    pub counts: TestCounts,
    pub duration: Duration,
    /// By `file::name`: the fingerprint of each test's source, the variants that passed and that did not, and why.
    written: BTreeMap<String, BTreeSet<String>>,
    passed: BTreeMap<String, BTreeSet<String>>,
    not_passed: BTreeMap<String, BTreeSet<String>>,
    failed: BTreeMap<String, String>,
    failed_commands: Vec<FailedCommand>,
}

/// What was wrong before the task and still is, and the earlier tests that the task has harmed.
#[derive(Clone, Debug, Default)]
pub struct SetApart {
    pub harm: Vec<Finding>,
    pub results: Vec<TestResult>,
    pub commands: Vec<FailedCommand>,
    /// Earlier tests that are no longer written, whether that was allowed or not.
    pub removed: Vec<String>,
}

fn source_of(case: &TestCase) -> String {
    fingerprint(&one_line(&case.source))
}

impl Baseline {
    /// What the tests as a whole are called, in a team's scores and as a waiver.
    pub const ALL_TESTS: &str = "project-tests";

    /// Runs the checks the first time, and when the packages or commands have changed.
    pub async fn take(project: &Project) -> Result<Self> {
        let Some(existing) = &project.existing else { return Ok(Self::default()) };
        if let Some(said) = &project.prepared(existing).await?.fault {
            return Ok(Self { fault: Some(said.clone()), ..Self::default() });
        }
        let path = project.spec.dir.internal(FILE);
        let key = format!("{} {}", project.base.commit, project.setup_fingerprint(existing).await?);
        let known = std::fs::read(&path).ok().and_then(|json| serde_json::from_slice::<Self>(&json).ok());
        if let Some(known) = known.filter(|known| known.key == key) {
            return Ok(known);
        }
        let _running =
            project.journal.activities.post_own(Doing::Running, "the repository's checks, before any change");
        let (start, tests) = (Instant::now(), test_code(project, project.base.files_of_commit())?);
        let scope = Scope { extra_time: project.test_time_limit() * (FIRST_RUN_MODULES - 1), ..Scope::default() };
        let (suite, run) = TestCopy::new(project, project.base.files_of_commit())?.run_all(&tests, &[], &scope).await?;
        // Two tests may have one name, each for another system.
        let mut written: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        suite.cases.iter().for_each(|case| _ = written.entry(case.id()).or_default().insert(source_of(case)));
        let (fault, counts) = (why_it_shows_nothing(&suite, &run), run.counts());
        let mut baseline = Self {
            key,
            fault,
            counts,
            duration: start.elapsed(),
            written,
            failed_commands: run.failed_commands,
            ..Self::default()
        };
        for result in run.results {
            if result.outcome == Outcome::Failed {
                baseline.failed.insert(result.id().trim_end_matches("::").to_owned(), clip(&result.detail, 1000));
            }
            let variants =
                if result.outcome == Outcome::Passed { &mut baseline.passed } else { &mut baseline.not_passed };
            variants.entry(result.id()).or_default().insert(result.variant);
        }
        if baseline.fault.is_none() {
            write_json(&path, &baseline)?;
        }
        Ok(baseline)
    }

    /// Whether a team starts although this shows nothing, since its task may be to mend the tests: they run and all
    /// fail on the code, or the user has waived them.
    pub fn is_left_to_the_team(&self, project: &Project) -> Result<bool> {
        let fail_on_the_code = !self.failed.is_empty() && !self.failed.values().any(|why| lacks_something(why));
        Ok(self.fault.is_some()
            && project.spec.is_in_the_working_tree()
            && (fail_on_the_code || project.waived()?.contains(Self::ALL_TESTS)))
    }

    /// How a build, lint or test command of the repository's failed, if it did.
    pub fn failure_of(&self, script: &str) -> Option<&FailedCommand> {
        self.failed_commands.iter().find(|before| before.script == script)
    }

    pub fn has_tests(&self) -> bool {
        !self.written.is_empty()
    }

    /// The failed tests of which `later` has no result at all.
    pub fn left_out_of(&self, later: &Self) -> Vec<&String> {
        let ran: HashSet<&str> = later
            .passed
            .keys()
            .chain(later.not_passed.keys())
            .flat_map(|test| [test.as_str(), test.split("::").next().unwrap_or(test)])
            .collect();
        self.failed.keys().filter(|test| !ran.contains(test.as_str())).collect()
    }

    /// What a better set-up might mend.
    pub fn troubles(&self) -> Vec<String> {
        let commands =
            self.failed_commands.iter().filter(|command| command.diagnostics.is_empty()).map(ToString::to_string);
        let tests = self.failed.iter().filter(|(_, why)| lacks_something(why));
        self.fault
            .iter()
            .cloned()
            .chain(commands)
            .chain(tests.map(|(test, why)| format!("{test} failed:\n{why}")))
            .collect()
    }

    /// Leaves in `suite` only the new tests, and in `run` only what was not wrong before.
    pub fn set_apart(&self, project: &Project, scope: &Scope, suite: &mut Suite, run: &mut TestRun) -> SetApart {
        let (may_break, mut apart) = (project.tests_that_may_break(), SetApart::default());
        let present: HashSet<String> = suite.cases.iter().map(TestCase::id).collect();
        apart.removed = self.written.keys().filter(|test| !present.contains(*test)).cloned().collect();
        suite.cases.retain(|case| {
            let test = case.id();
            let Some(before) = self.written.get(&test) else { return true };
            let (is_changed, is_pinned) =
                (!before.contains(&source_of(case)), self.passed.contains_key(&test) && !is_named(&test, &may_break));
            if is_changed && is_pinned {
                apart.harm.push(Finding::of_earlier_test(FindingKind::EarlierTestChanged, &case.file, &case.name));
            }
            is_changed && !is_pinned
        });
        suite.cases.retain(|case| scope.includes(&case.file));
        for command in std::mem::take(&mut run.failed_commands) {
            match self.failure_of(&command.script) {
                None => run.failed_commands.push(command),
                Some(before) => match command.clone().since(before) {
                    Some(worse) => run.failed_commands.push(worse),
                    None => apart.commands.push(command),
                },
            }
        }
        if !run.is_incomplete() {
            let gone = self
                .gone(run, scope)
                .filter(|(file, name)| scope.includes(file) && !is_named(&format!("{file}::{name}"), &may_break));
            apart
                .harm
                .extend(gone.map(|(file, name)| Finding::of_earlier_test(FindingKind::EarlierTestRemoved, file, name)));
        }
        let changed: HashMap<String, &TestCase> = suite.cases.iter().map(|case| (case.id(), case)).collect();
        let is_as_before = |result: &mut TestResult| {
            let (test, passed_before) = (result.id(), self.has_passed(result));
            let Some(variants) = self.not_passed.get(&test) else { return false };
            match result.outcome {
                Outcome::Passed => false,
                Outcome::Failed => {
                    !passed_before
                        && !changed.contains_key(&test)
                        && self.failed.contains_key(test.trim_end_matches("::"))
                }
                Outcome::Skipped => {
                    (variants.contains(&result.variant) || !passed_before)
                        && changed.get(&test).is_none_or(|case| case.items.is_empty())
                }
            }
        };
        apart.results = run.results.extract_if(.., is_as_before).collect();
        let excused: HashSet<String> = apart.results.iter().map(TestResult::id).collect();
        suite.cases.retain(|case| !excused.contains(&case.id()) || !case.items.is_empty());
        apart
    }

    /// The file and name of each test that passed before and has no result now, although its file has loaded.
    /// The names of doc-tests and generated tests follow the code, so they count only if all their like have gone.
    fn gone<'a>(&'a self, run: &TestRun, scope: &Scope) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let ran: HashSet<String> = run.results.iter().map(TestResult::id).collect();
        let unwritten = run.results.iter().filter(|result| !self.written.contains_key(&result.id()));
        let has_unwritten = scope.only.is_some() || unwritten.count() > 0;
        let is_gone = move |test: &&String| {
            let is_loaded = test.split_once("::").is_none_or(|(file, _)| !ran.contains(&format!("{file}::")));
            !ran.contains(*test) && is_loaded && (self.written.contains_key(*test) || !has_unwritten)
        };
        self.passed.keys().filter(is_gone).filter_map(|test| test.split_once("::"))
    }

    /// Whether a test, in this variant, passed before the task.
    pub fn has_passed(&self, result: &TestResult) -> bool {
        self.passed.get(&result.id()).is_some_and(|variants| variants.contains(&result.variant))
    }
}

pub fn lacks_something(failure: &str) -> bool {
    LACKS.iter().any(|words| failure.contains(words))
}

fn why_it_shows_nothing(suite: &Suite, run: &TestRun) -> Option<String> {
    let stopped = run.failed_commands.iter().find(|command| command.is_timed_out && !command.is_lint);
    let is_testless = suite.cases.is_empty() && run.results.is_empty();
    if stopped.is_some() || run.counts().passed > 0 || is_testless {
        return stopped.map(ToString::to_string);
    }
    let commands = run.failed_commands.iter().filter(|command| !command.is_lint).map(ToString::to_string);
    let tests =
        run.results.iter().take(3).map(|result| format!("{}: {}", result.id().trim_end_matches("::"), result.detail));
    let reasons: Vec<String> = run.errors.iter().cloned().chain(commands).chain(tests).collect();
    Some(if reasons.is_empty() {
        "the test command ran no test whose result could be read".into()
    } else {
        reasons.join("\n")
    })
}

/// By `file::name`, its file, or any end of its name.
pub fn is_named(test: &str, names: &[String]) -> bool {
    names.iter().any(|name| format!("::{test}::").contains(&format!("::{name}::")))
}
