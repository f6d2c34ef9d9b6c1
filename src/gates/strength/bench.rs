//! A copy of a green module, in which its new tests are run many times.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use crate::gates::test_copy::{Scope, TestCopy, test_code};
use crate::gates::tests::passed;
use crate::gates::{Gates, ModuleWork};
use crate::git::{Files, on_top};
use crate::project::Project;
use crate::spec::Module;
use crate::syntax::{Fault, Suite};
use crate::toolchain::{Purpose, TestRequest, TestRun, Verdict, try_in_forks};

/// What the gates of this folder look at.
pub struct Bench<'a> {
    pub gates: &'a Gates,
    pub module: &'a Module,
    pub own: &'a Files,
    pub copy: TestCopy<'a>,
    /// The files that hold the new tests.
    pub files: BTreeSet<String>,
    /// With the earlier tests in those files, whose results must not be taken for the new ones'.
    suite: Suite,
    needs_build: bool,
}

impl<'a> Bench<'a> {
    pub async fn new(work: &'a ModuleWork<'_>, new: &Suite) -> Result<Self> {
        let (project, files) = (work.project(), BTreeSet::from_iter(new.cases.iter().map(|case| case.file.clone())));
        let mut own = work.own.clone();
        own.retain(|path, _| files.contains(path));
        let suite = project.spec.read_tests(&test_code(project, &own)?);
        let copy = TestCopy::new(project, &project.complete(on_top(&work.upstream, &work.own)).await?)?;
        let mut bench =
            Self { gates: work.gates, module: &work.module, own: &work.own, copy, files, suite, needs_build: true };
        // A project's build may take minutes. Tests that pass where it has never run can do without it.
        if !project.commands_for(&bench.copy.files).build.is_empty() {
            let run = bench.run(Purpose::Rerun { tests: &new.cases, seed: 0 }, bench.usual_limit(), true).await?;
            let passed = passed(&run);
            bench.needs_build = !new.cases.iter().all(|case| passed.contains(&(&*case.file, &*case.name)));
        }
        Ok(bench)
    }

    pub fn project(&self) -> &'a Project {
        &self.gates.project
    }

    /// For one test, as in a check.
    pub fn usual_limit(&self) -> Duration {
        self.project().test_time_limit() / 5
    }

    pub async fn run(&self, purpose: Purpose<'_>, limit_per_test: Duration, is_built: bool) -> Result<TestRun> {
        let files = Vec::from_iter(self.files.iter().map(String::as_str));
        let scope = Scope { extra_time: self.gates.baseline().await?.duration * 3, ..Scope::default() };
        self.copy.run(&self.request(&files, purpose, limit_per_test, is_built), &scope).await
    }

    /// None unless pytest can try these faults.
    pub async fn run_in_forks(&self, faults: &[Fault], time: Duration) -> Result<Option<Vec<Verdict>>> {
        let (project, files) = (self.project(), Vec::from_iter(self.files.iter().map(String::as_str)));
        let mut paths = faults.iter().map(|fault| fault.path.as_str()).chain(files.iter().copied());
        let is_built_anew = self.needs_build && !project.commands_for(&self.copy.files).build.is_empty();
        if is_built_anew || !paths.all(|path| path.ends_with(".py")) {
            return Ok(None);
        }
        let request = self.request(&files, Purpose::Fault, self.usual_limit(), false);
        let context = self.copy.context_for(&request).await?;
        try_in_forks(&*project.spec.packages.test_runner, context, &request, faults, time).await
    }

    fn request<'r>(
        &'r self,
        files: &'r [&'r str],
        purpose: Purpose<'r>,
        limit_per_test: Duration,
        is_built: bool,
    ) -> TestRequest<'r> {
        let (tree, suite, skips_build) = (&self.copy.paths, &self.suite, is_built || !self.needs_build);
        TestRequest { tree, files, suite, limit_per_test, purpose, is_partial: true, is_linted: false, skips_build }
    }
}
