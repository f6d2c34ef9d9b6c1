//! Every language's queries, as tables. tests/e2e/languages.rs runs their tools.

mod contracts;
mod faults;

mod suites;

use super::{ALL, Language};

fn language(path: &str) -> &'static dyn Language {
    ALL.into_iter().find(|language| language.is_code(path)).unwrap()
}
