//! The languages of one plan. Each file goes to the one whose code it is.

use super::{ALL, Language, Outline, Source, Suite, claims};
use crate::spec::Plan;
use crate::util::text::{file_name, folder, words};

/// Samples for tests to read may be broken on purpose.
pub const DATA_FOLDERS: [&str; 4] = ["fixtures", "data", "testdata", "samples"];

/// The languages in use, which tell code from tests and read both.
#[derive(Clone)]
pub struct Languages {
    used: Vec<&'static dyn Language>,
    /// Some module is in a language that has no parser here.
    has_other: bool,
    /// The project has manifests and conventions of its own, and not the template's.
    pub has_own_layout: bool,
}

impl Languages {
    pub fn of(plan: &Plan, has_own_layout: bool) -> Self {
        let names = || plan.modules.iter().map(|module| module.language.as_str());
        Self {
            used: ALL.into_iter().filter(|language| names().any(|name| language.is_named(name))).collect(),
            has_other: names().any(|name| !ALL.iter().any(|language| language.is_named(name))),
            has_own_layout,
        }
    }

    /// All of them, for a repository that has no plan yet.
    pub fn of_any_repository() -> Self {
        Self { used: ALL.to_vec(), has_other: true, has_own_layout: true }
    }

    pub fn of_file(&self, path: &str) -> Option<&'static dyn Language> {
        self.used.iter().copied().find(|language| language.holds(path))
    }

    pub fn is_code(&self, path: &str) -> bool {
        self.of_file(path).is_some()
    }

    /// A file in which a test runner looks for tests.
    pub fn is_test(&self, path: &str) -> bool {
        self.of_file(path).map_or(self.has_other && self.is_for_tests(path), |language| {
            language.is_test(path) || self.has_own_layout && language.may_be_test(path)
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
                    || self.has_own_layout
                        && (path.contains("/tests/")
                            || path.contains("/test/")
                            || language.may_be_test(path) && !language.is_test(path)
                            || file_name(path).starts_with("test."))
            })
    }

    /// Whether other modules' tests can call into this test code.
    pub fn may_help(&self, path: &str) -> bool {
        !self.is_test(path) || path.matches('/').count() > 1 && !folder(path).ends_with("tests")
    }

    pub fn is_source(&self, path: &str) -> bool {
        self.is_code(path) && !self.is_for_tests(path)
    }

    /// Empty for a file that is not code.
    pub fn outline(&self, (path, text): &Source) -> Outline {
        self.of_file(path).map(|language| language.outline(path, text)).unwrap_or_default()
    }

    /// Empty for one in plain words, as that of a skeleton's settings is.
    pub fn contract(&self, path: &str, text: &str) -> Outline {
        let is_in_code =
            |language: &&'static dyn Language| !self.has_own_layout || language.contract_error(path, text).is_none();
        self.of_file(path).filter(is_in_code).map(|language| language.contract(path, text)).unwrap_or_default()
    }

    pub fn read_tests(&self, files: &[Source]) -> Suite {
        let mut suite = Suite::default();
        for language in &self.used {
            let own: Vec<&Source> = files.iter().filter(|(path, _)| language.holds(path)).collect();
            language.read_tests(&own, &|path| self.is_test(path), &mut suite);
        }
        suite
    }

    /// Whether a file seems to hold a test that is named for an item.
    pub fn claims_items(&self, (path, text): &Source) -> bool {
        let mut names = words(path).chain(words(text)).filter(|word| word.len() > 3).chain(text.split(['"', '\'']));
        self.is_test(path) && self.is_for_tests(path) && names.any(|name| !claims(name).0.is_empty())
    }
}

impl dyn Language {
    pub fn is_named(&self, name: &str) -> bool {
        self.names().contains(&name)
    }

    /// Whether a file is its code, and no sample that tests read.
    pub fn holds(&self, path: &str) -> bool {
        let is_sample = || in_test_folder(path) && path.split('/').any(|name| DATA_FOLDERS.contains(&name));
        self.is_code(path) && (!is_sample() || self.is_for_tests(path) && !path.contains("testdata/"))
    }
}

fn in_test_folder(path: &str) -> bool {
    ["tests/", "test/"].iter().any(|top| path.starts_with(top))
        || path.split('/').rev().skip(1).any(|name| ["__tests__", "testdata"].contains(&name))
}
