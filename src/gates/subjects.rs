//! What gates look at.

use std::collections::BTreeSet;

use anyhow::Result;
use tokio::sync::OnceCell;

use super::Gates;
use super::test_copy::TestCopy;
use crate::git::{Files, on_top};
use crate::project::Project;
use crate::spec::Module;
use crate::syntax::Source;

/// One module's files, on top of all that it builds on.
pub struct ModuleWork<'a> {
    pub(super) gates: &'a Gates,
    pub(super) module: Module,
    pub(super) own: Files,
    pub(super) upstream: Files,
    copy: OnceCell<TestCopy<'a>>,
}

/// A whole repository.
pub struct WholeRepository<'a> {
    pub(super) gates: &'a Gates,
    pub(super) files: &'a Files,
    /// How many modules it holds, which sets the tests' time limit.
    pub(super) modules: usize,
}

impl<'a> ModuleWork<'a> {
    pub fn new(gates: &'a Gates, module: &Module, own: Files, mut upstream: Files) -> Result<Self> {
        // A task's own command runs every test that it finds, and upstream's A1 must not pass for this module's.
        let (project, languages) = (&gates.project, &gates.project.spec.languages);
        let is_rival = |path: &str| {
            project.spec.packages.test_runner.finds_its_own_tests()
                && languages.is_for_tests(path)
                && !project.base.files.contains_key(path)
        };
        for file in project.sources(&upstream, is_rival)?.into_iter().filter(|file| languages.claims_items(file)) {
            upstream.remove(&file.0);
        }
        Ok(Self { gates, module: module.clone(), own, upstream, copy: OnceCell::new() })
    }

    pub(super) fn project(&self) -> &'a Project {
        &self.gates.project
    }

    /// The same place before the task, when the module owed nothing.
    pub(super) fn before(&self) -> Self {
        let (project, module) = (self.project(), Module { contract: Default::default(), ..self.module.clone() });
        let own = project.base.share(&project.spec, &module);
        Self { gates: self.gates, module, own, upstream: self.upstream.clone(), copy: OnceCell::new() }
    }

    /// The ids of the items that a test has to show.
    pub(super) fn items_that_need_tests(&self) -> BTreeSet<String> {
        let items = self.module.automatic_items().filter(|item| !item.is_unchanged());
        items.map(|item| item.id.clone()).collect()
    }

    pub(super) fn own_code_paths(&self) -> Vec<String> {
        self.own.keys().filter(|path| self.project().spec.languages.is_code(path)).cloned().collect()
    }

    pub(super) fn own_code(&self) -> Result<Vec<Source>> {
        self.project().sources(&self.own, |path| self.project().spec.languages.is_code(path))
    }

    /// The gates share one copy, and so one build.
    pub(super) async fn copy(&self) -> Result<&TestCopy<'a>> {
        let make =
            async || TestCopy::new(self.project(), &self.project().complete(on_top(&self.upstream, &self.own)).await?);
        self.copy.get_or_try_init(make).await
    }
}
