//! The languages of one plan. Each file goes to the one whose code it is.

use std::collections::BTreeSet;

use anyhow::Result;

use super::suite::claims;
use super::{ALL, Bench, Language, Lint, Order, Outline, Source, Suite, TestCase, TestRun, Toolchain, Tree, command};
use crate::spec::{Commands, Plan};
use crate::util::text::{file_name, one_line, slug, words};

/// Samples for tests to read may be broken on purpose.
pub(super) const DATA_FOLDERS: [&str; 4] = ["fixtures", "data", "testdata", "samples"];

#[derive(Clone)]
pub struct Languages {
    /// Each with the packages that the plan declares for it.
    used: Vec<(&'static dyn Language, Vec<String>)>,
    /// Some module is in a language that has no parser here.
    has_other: bool,
    /// The repository was there before, with a layout and manifests of its own.
    is_existing: bool,
    slug: String,
    goal: String,
    pub commands: Commands,
}

impl Languages {
    pub fn of(plan: &Plan) -> Self {
        let with_packages = |language: &'static dyn Language| {
            let modules: Vec<_> =
                plan.modules.iter().filter(|module| language.names().contains(&module.language.as_str())).collect();
            let packages: BTreeSet<&String> = modules.iter().flat_map(|module| &module.environment.packages).collect();
            (!modules.is_empty()).then(|| (language, packages.into_iter().cloned().collect()))
        };
        let slug = slug(&plan.task.name);
        Self {
            used: ALL.into_iter().filter_map(with_packages).collect(),
            has_other: plan.modules.iter().any(|module| super::named(&module.language).is_none()),
            slug: if slug.starts_with(char::is_alphabetic) {
                slug
            } else {
                format!("project_{slug}").trim_end_matches('_').into()
            },
            is_existing: plan.task.repo.is_some(),
            goal: one_line(&plan.task.goal.replace(char::is_control, " ")),
            commands: plan.task.commands.clone(),
        }
    }

    /// All of them, for a repository that has no plan yet.
    pub fn of_any_repository() -> Self {
        let used = ALL.into_iter().map(|language| (language, Vec::new())).collect();
        Self {
            used,
            has_other: true,
            is_existing: true,
            slug: "project".into(),
            goal: String::new(),
            commands: Commands::default(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static dyn Language> {
        self.used.iter().map(|(language, _)| *language)
    }

    pub fn with_packages(&self) -> impl Iterator<Item = (&'static dyn Language, &[String])> {
        self.used.iter().map(|(language, packages)| (*language, packages.as_slice()))
    }

    pub fn package_name(&self, language: &dyn Language) -> String {
        language.package_name(&self.slug)
    }

    pub fn of_file(&self, path: &str) -> Option<&'static dyn Language> {
        let language = self.iter().find(|language| language.is_code(path))?;
        let is_sample = in_test_folder(path) && path.split('/').any(|name| DATA_FOLDERS.contains(&name));
        (!is_sample || language.is_for_tests(path) && !path.contains("testdata/")).then_some(language)
    }

    pub fn is_code(&self, path: &str) -> bool {
        self.of_file(path).is_some()
    }

    /// A file in which a test runner looks for tests.
    pub fn is_test(&self, path: &str) -> bool {
        self.of_file(path).map_or(self.has_other && self.is_for_tests(path), |language| {
            language.is_test(path) || self.is_existing && language.may_be_test(path)
        })
    }

    /// A test, or a helper or data that only tests use.
    pub fn is_for_tests(&self, path: &str) -> bool {
        let by_name = || {
            let stem = file_name(path).rsplit_once('.').map_or(file_name(path), |(stem, _)| stem);
            let has_word = stem.split(['_', '-', '.']).any(|word| ["test", "spec"].contains(&word));
            has_word
                || ["Test", "Tests", "Spec"].iter().any(|ending| stem.ends_with(ending))
                || path.starts_with("src/test/")
        };
        in_test_folder(path)
            || self.of_file(path).map_or(self.has_other && by_name(), |language| {
                language.is_for_tests(path)
                    || self.is_existing && (path.contains("/tests/") || file_name(path).starts_with("test."))
            })
    }

    /// Whether other modules' tests can call into this test code.
    pub fn may_help(&self, path: &str) -> bool {
        !self.is_test(path) || path.matches('/').count() > 1 && !super::folder(path).ends_with("tests")
    }

    pub fn is_source(&self, path: &str) -> bool {
        self.is_code(path) && !self.is_for_tests(path)
    }

    pub fn is_reserved(&self, path: &str) -> bool {
        let path = path.to_lowercase();
        path == ".gitignore" && !self.used.is_empty() && !self.is_existing
            || self.iter().any(|language| language.is_reserved(&path))
    }

    pub fn is_litter(&self, path: &str) -> bool {
        let name = file_name(path);
        let is_meant = |pattern: &&str| match (pattern.strip_prefix('/'), pattern.trim_end_matches('/')) {
            (Some(top), _) => path == top.trim_end_matches('/'),
            (None, pattern) => pattern.strip_prefix('*').map_or(name == pattern, |ending| name.ends_with(ending)),
        };
        name == ".DS_Store" || self.iter().flat_map(|language| language.litter()).any(is_meant)
    }

    /// Empty for a file that is not code.
    pub fn outline(&self, (path, text): &Source) -> Outline {
        self.of_file(path).map(|language| language.outline(path, text)).unwrap_or_default()
    }

    pub fn contract(&self, path: &str, text: &str) -> Outline {
        self.of_file(path).map(|language| language.contract(path, text)).unwrap_or_default()
    }

    pub fn import_line(&self, path: &str, names: &[&str]) -> Option<String> {
        let language = self.of_file(path).filter(|_| !names.is_empty() && !self.is_existing)?;
        Some(language.import_line(&self.package_name(language), path, names)).filter(|line| !line.is_empty())
    }

    pub fn read_tests(&self, files: &[Source]) -> Suite {
        let mut suite = Suite::default();
        for language in self.iter() {
            language.read_tests(
                &files.iter().filter(|(path, _)| self.is_in(language, path)).collect::<Vec<_>>(),
                &|path| self.is_test(path),
                &mut suite,
            );
        }
        suite
    }

    /// Adds the tests that only a run can tell of, since their files have no parser.
    pub fn add_reported_tests(&self, suite: &mut Suite, run: &mut TestRun, files: &[Source]) {
        let unparsed: Vec<&Source> =
            files.iter().filter(|(path, _)| !self.is_code(path) && self.is_test(path)).collect();
        for result in &mut run.results {
            let is_known = suite.cases.iter().any(|case| case.file == result.file && case.name == result.name);
            let title = result.name.rsplit("::").next().unwrap_or_default();
            let name = title.split(['(', '[']).next().unwrap_or_default().trim();
            let Some((file, _)) =
                unparsed.iter().find(|(path, text)| !is_known && (text.contains(name) || path.contains(name)))
            else {
                continue;
            };
            result.file.clone_from(file);
            if suite.cases.iter().all(|case| case.file != *file || case.name != result.name) {
                let items = result.name.split("::").flat_map(|part| claims(part).0).collect();
                let (file, name) = (file.clone(), result.name.clone());
                suite.cases.push(TestCase { file, name, items, asserts_something: true, ..TestCase::default() });
            }
        }
    }

    /// Whether a file seems to hold a test that is named for an item.
    pub fn claims_items(&self, (path, text): &Source) -> bool {
        let mut names = words(path).chain(words(text)).filter(|word| word.len() > 3).chain(text.split(['"', '\'']));
        self.is_test(path) && self.is_for_tests(path) && names.any(|name| !claims(name).0.is_empty())
    }

    pub fn tree<'a>(
        &'a self,
        language: &dyn Language,
        paths: &'a BTreeSet<&'a str>,
        read: &'a (dyn Fn(&str) -> String + Sync),
    ) -> Tree<'a> {
        let packages = self.with_packages().find(|(used, _)| used.names() == language.names());
        Tree {
            paths,
            read,
            is_existing: self.is_existing,
            goal: &self.goal,
            package: self.package_name(language),
            packages: packages.map_or(&[], |(_, packages)| packages),
        }
    }

    /// The shared files of a repository that holds `paths`. `toolchains` may be empty, if they are not ready.
    pub fn scaffold(
        &self,
        paths: &BTreeSet<&str>,
        read: &(dyn Fn(&str) -> String + Sync),
        toolchains: &[(&dyn Language, Toolchain)],
    ) -> Vec<Source> {
        if self.is_existing {
            return Vec::new();
        }
        let files = self.iter().enumerate().flat_map(|(index, language)| {
            language.scaffold(&self.tree(language, paths, read), toolchains.get(index).map(|(_, toolchain)| toolchain))
        });
        let ignored = self
            .iter()
            .flat_map(|language| language.litter())
            .filter(|line| line.ends_with('/') || line.starts_with('*'));
        let ignored: String = ignored.map(|line| format!("{line}\n")).collect();
        files.chain((!ignored.is_empty()).then(|| (".gitignore".to_owned(), ignored))).collect()
    }

    pub fn test_command(&self) -> String {
        let usual = || self.iter().map(|language| language.prompts().test_command).collect::<Vec<_>>().join(" && ");
        self.commands.test.clone().unwrap_or_else(usual)
    }

    /// Builds each language that has code among `paths`, and runs the order's tests.
    pub async fn run_tests(&self, bench: &Bench<'_>, paths: &[&str], order: &Order<'_>) -> Result<TestRun> {
        if let Some(script) = &self.commands.test {
            return match order.files.is_empty() {
                true => Ok(TestRun::default()),
                false => command::run_tests(bench, script, &self.commands, order).await,
            };
        }
        let mut run = TestRun::default();
        for language in self.iter().filter(|language| paths.iter().any(|path| self.is_in(*language, path))) {
            run.extend(language.run_tests(bench, &Order { files: &self.only(language, order.files), ..*order }).await?);
        }
        Ok(run)
    }

    pub async fn lint(&self, bench: &Bench<'_>, files: &[&str]) -> Result<Vec<Lint>> {
        if let Some(script) = &self.commands.lint {
            return command::lint(bench, script).await;
        }
        let mut lints = Vec::new();
        for language in self.iter().filter(|language| files.iter().any(|path| self.is_in(*language, path))) {
            lints.extend(language.lint(bench, &self.only(language, files)).await?);
        }
        Ok(lints)
    }

    fn is_in(&self, language: &dyn Language, path: &str) -> bool {
        self.of_file(path).is_some_and(|own| own.names() == language.names())
    }

    fn only<'a>(&self, language: &dyn Language, paths: &[&'a str]) -> Vec<&'a str> {
        paths.iter().copied().filter(|path| self.is_in(language, path)).collect()
    }
}

fn in_test_folder(path: &str) -> bool {
    ["tests/", "test/"].iter().any(|top| path.starts_with(top))
        || path.split('/').rev().skip(1).any(|name| ["__tests__", "testdata"].contains(&name))
}
