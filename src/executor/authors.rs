//! Who writes what: a module's code and its tests have a session each, so they agree only where both follow the PRD.

use anyhow::Result;
use serde::Serialize;

use crate::journal::{Authors, FindingKind, ModuleState, Refusal};
use crate::project::{Project, Spec};
use crate::spec::Module;
use crate::toolchain;
use crate::util::text::{file_name, folder, joined};

/// A change to a finished module gets two sessions if it brings at least so many new or reworded items.
const ITEMS_WORTH_TWO: usize = 3;

/// What a session writes of its module.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    Sole,
    Code,
    Tests,
}

impl Author {
    /// For a path that the module owns.
    pub fn may_write(self, spec: &Spec, module: &Module, path: &str) -> bool {
        let is_for_tests = spec.languages.is_for_tests(path) && !module.contract.contains_key(path);
        self == Self::Sole || is_for_tests == (self == Self::Tests)
    }

    /// Its share of `owns`.
    pub fn paths(self, spec: &Spec, module: &Module) -> Vec<String> {
        let owned = || module.owns.iter().map(|pattern| pattern.as_str());
        let is_folder = |path: &str| !file_name(path).contains(['.', '*']);
        let is_its = |path: &&str| match is_folder(path) {
            true => self.may_write(spec, module, &joined(path.trim_end_matches('/'), "file")),
            false => self.may_write(spec, module, path),
        };
        let paths = Vec::from_iter(owned().filter(is_its).map(String::from));
        if self != Self::Tests || !paths.is_empty() {
            return paths;
        }
        // Some languages keep tests beside the code.
        let usual = toolchain::named(&module.language).map_or(&[][..], |toolchain| toolchain.layout.test_paths());
        let Some(name) = usual.iter().find_map(|path| path.strip_prefix("**/")) else { return paths };
        let folders = owned().filter(|path| is_folder(path) || path.contains('*'));
        folders
            .map(|path| joined(if is_folder(path) { path.trim_end_matches('/') } else { folder(path) }, name))
            .collect()
    }

    /// Its paths, cut into lists that can be drafted at once. A file of code needs a contract for that.
    pub fn shares(self, spec: &Spec, module: &Module) -> Vec<Vec<String>> {
        let stands_alone = |path: &String| match self {
            Self::Tests => spec.languages.is_test(path) && file_name(path).contains('.') && !path.contains('*'),
            _ => module.contract.contains_key(path),
        };
        let (alone, rest): (Vec<String>, Vec<String>) = self.paths(spec, module).into_iter().partition(stands_alone);
        let mut shares = Vec::from_iter(alone.into_iter().map(|path| vec![path]));
        match shares.last_mut() {
            Some(last) => last.extend(rest),
            None => shares.push(rest),
        }
        shares
    }

    /// Those of the refusal's reasons that it is to act on.
    pub fn reasons<'a>(
        self,
        spec: &Spec,
        module: &Module,
        state: &'a ModuleState,
        files: &[&String],
    ) -> Vec<&'a String> {
        let Some(Refusal { reasons, kinds, verdict, .. }) = &state.review.refusal else { return Vec::new() };
        let is_its = |(index, reason): &(usize, &String)| {
            let names_a_file_of = |author: Self| {
                files.iter().any(|path| author.may_write(spec, module, path) && reason.contains(path.as_str()))
            };
            use FindingKind::*;
            match kinds.get(*index).copied().unwrap_or_default() {
                // The other has been asked in vain.
                _ if self == Self::Sole || state.escalation.idle_rounds > 0 => true,
                // What is wrong with the code has slipped past the tests.
                FailsInUse | UnsteadyTest => true,
                Other if verdict.is_some() => true,
                WeakTests | Hollow | PassesOnBase | ItemWithoutTest | NoTestRan | TestSkipped | TestNeverRan
                | TestDefinedTwice | TestAssertsNothing | EarlierTestChanged | EarlierTestRemoved => {
                    self == Self::Tests
                }
                TestFailed => self == Self::Code,
                _ => (names_a_file_of(Self::Tests) && !names_a_file_of(Self::Code)) == (self == Self::Tests),
            }
        };
        reasons.iter().enumerate().filter(is_its).map(|(_, reason)| reason).collect()
    }
}

/// Whether this round's code and tests have a session each.
pub fn are_two(project: &Project, module: &Module, state: &ModuleState) -> Result<bool> {
    let spec = &project.spec;
    let tested = || module.automatic_items().filter(|item| !item.is_unchanged());
    // Tests that are written apart need something to call.
    let is_possible = module.lines() >= project.settings.runtime.separate_tests_from_lines
        && tested().next().is_some()
        && (!module.contract.is_empty() || spec.is_a_change())
        && [Author::Code, Author::Tests].iter().all(|author| !author.paths(spec, module).is_empty());
    if !is_possible || state.commit.is_none() {
        return Ok(is_possible);
    }
    if !state.plan_changed || state.landed.is_none() {
        return Ok(state.writer.authors != Authors::One);
    }
    let earlier = project.earlier_spec(state.landed_from.as_ref())?;
    let known = earlier.as_ref().and_then(|spec| spec.planned(&state.lineage.family)).unwrap_or(module);
    Ok(tested().filter(|item| !known.acceptance.contains(item)).count() >= ITEMS_WORTH_TWO)
}
