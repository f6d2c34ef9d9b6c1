//! A throwaway copy of a tree, to run tests and commands in.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::PoisonError;
use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;

use crate::git::{Files, Folder};
use crate::project::{Audience, Project};
use crate::syntax::{Source, Suite};
use crate::toolchain::{CommandContext, Purpose, TestRequest, TestRun};
use crate::util::text::{file_name, folder, joined};

/// Which of a tree's tests are run, and for how long.
#[derive(Default)]
pub struct Scope {
    /// None means all files.
    pub only: Option<BTreeSet<String>>,
    pub extra_time: Duration,
    /// The code of the module that is being checked.
    pub own: Vec<String>,
}

impl Scope {
    pub fn includes(&self, file: &str) -> bool {
        self.only.as_ref().is_none_or(|files| files.contains(file))
    }
}

/// A tree on disk, which is removed when it is dropped.
pub struct TestCopy<'a> {
    project: &'a Project,
    pub files: Files,
    pub paths: Vec<String>,
    tree: PathBuf,
    scratch: PathBuf,
    _root: TempDir,
}

impl<'a> TestCopy<'a> {
    /// `files` includes the generated ones.
    pub fn new(project: &'a Project, files: &Files) -> Result<Self> {
        let root = project.spec.dir.scratch()?;
        let (tree, scratch) = (Folder::create(&root.path().join("repo"))?, Folder::create(&root.path().join("tmp"))?);
        let files = &if project.spec.has_a_skeleton() { project.with_stand_ins(files.clone())? } else { files.clone() };
        project.store.export(files, &tree)?;
        let (tree, scratch) = (tree.path().to_owned(), scratch.path().to_owned());
        Ok(Self { project, files: files.clone(), paths: files.keys().cloned().collect(), tree, scratch, _root: root })
    }

    pub async fn command_context(&self) -> Result<CommandContext<'_>> {
        self.project.command_context([&self.tree, &self.scratch], &self.files, Audience::Gates).await
    }

    /// Without the variables and files that are only for tests.
    pub async fn context_for_an_agent(&self) -> Result<CommandContext<'_>> {
        self.project.command_context([&self.tree, &self.scratch], &self.files, Audience::Agent).await
    }

    pub async fn context_for(&self, request: &TestRequest<'_>) -> Result<CommandContext<'_>> {
        let mut context = self.command_context().await?;
        context.template.env.extend(request.variables(&context));
        Ok(context)
    }

    /// Some of its files have other text while `work` is done.
    pub async fn with_changes<T>(&self, changes: &[Source], work: impl Future<Output = Result<T>>) -> Result<T> {
        let tree = Folder::create(&self.tree)?;
        let write = |path: &str, content: &[u8]| {
            // Python takes a file for unchanged if its size is, and the second in which it was written.
            let (cache, stem) = (joined(folder(path), "__pycache__"), file_name(path).trim_end_matches("py"));
            let compiled = tree.names_in(&cache).into_iter().filter(|name| name.starts_with(stem));
            compiled.for_each(|name| tree.remove_all(&joined(&cache, &name)));
            tree.write(path, content, tree.is_executable(path))
        };
        changes.iter().try_for_each(|(path, text)| write(path, text.as_bytes()))?;
        let result = work.await;
        changes.iter().try_for_each(|(path, _)| write(path, &self.project.store.read(self.files[path])?))?;
        result
    }

    pub async fn run(&self, request: &TestRequest<'_>, scope: &Scope) -> Result<TestRun> {
        let (spec, mut context) = (&self.project.spec, self.context_for(request).await?);
        context.timeout += scope.extra_time;
        let spare_caches = || self.project.lint_caches.lock().unwrap_or_else(PoisonError::into_inner);
        // The last gate lints again with no cache, so nothing that one holds can pass for done.
        let cache = (request.is_linted && spec.has_a_skeleton() && self.project.is_tried_from_a_clone())
            .then(|| spare_caches().pop().map_or_else(|| spec.dir.scratch(), Ok))
            .transpose()?;
        context.lint_cache = cache.as_ref().map(|cache| cache.path().to_owned());
        let mut run = spec.packages.test_runner.run(&context, request).await?;
        spare_caches().extend(cache);
        // The last gate holds a skeleton's commands to account, when all its code is there.
        if spec.has_a_skeleton()
            && (!scope.own.is_empty() || request.is_partial || self.project.is_tried_from_a_clone())
        {
            run.excuse_what_is_unwritten(&scope.own, request);
        }
        Ok(run)
    }

    /// Runs the tests among `files` as they are written. One test may take a fifth of a module's time.
    pub async fn run_all(&self, files: &[Source], helpers: &[Source], scope: &Scope) -> Result<(Suite, TestRun)> {
        let languages = &self.project.spec.languages;
        let mut suite = self.project.spec.read_tests(&[files, helpers].concat());
        let mut paths: Vec<&str> =
            files.iter().map(|(path, _)| path.as_str()).filter(|path| languages.is_test(path)).collect();
        let own: HashSet<&str> = paths.iter().copied().collect();
        suite.cases.retain(|case| own.contains(case.file.as_str()));
        paths.retain(|path| scope.includes(path));
        let request = TestRequest {
            tree: &self.paths,
            files: &paths,
            suite: &suite,
            limit_per_test: self.project.test_time_limit() / 5,
            purpose: Purpose::Check,
            skips_build: false,
            is_partial: scope.only.is_some(),
            is_linted: !scope.own.is_empty()
                || !self.project.spec.has_a_skeleton()
                || !self.project.is_tried_from_a_clone(),
        };
        let mut run = self.run(&request, scope).await?;
        run.add_unparsed_tests(&mut suite, languages, files);
        Ok((suite, run))
    }
}

pub fn test_code(project: &Project, files: &Files) -> Result<Vec<Source>> {
    let languages = &project.spec.languages;
    project.sources(files, |path| languages.is_test(path) || languages.is_code(path) && languages.is_for_tests(path))
}
