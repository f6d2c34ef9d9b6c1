//! What a module's auditor is shown: the requirements, the code, and the evidence.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use serde_json::{Value, json};

use super::{mocks, sprint};
use crate::gates::{Evidence, Level};
use crate::git::{Files, changed_paths};
use crate::journal::ModuleState;
use crate::project::Project;
use crate::spec::{Item, Module, is_data_file};
use crate::syntax::TestCase;
use crate::toolchain::ecosystems::{is_lock, is_setting};
use crate::util::text::{clip, count};
use crate::util::{template, yaml};

/// Beyond these, the auditor reads the files.
const MAX_CODE_BYTES: usize = 200_000;
const MAX_DATA_BYTES: usize = 12_000;
const MAX_OTHER_MODULES: usize = 40;

/// A module's commit that has passed the checks.
pub struct Audit<'a> {
    pub project: &'a Project,
    pub module: &'a Module,
    pub state: &'a ModuleState,
    pub evidence: &'a Evidence,
    pub own: &'a Files,
}

impl Audit<'_> {
    /// One who `is_briefed` has the PRD and the plan already.
    pub fn prompt(&self, judged: &[&Item], is_briefed: bool) -> Result<String> {
        let Self { project, module, state, evidence, own } = *self;
        let (spec, languages) = (&project.spec, &project.spec.languages);
        let is_whole = judged.len() == module.automatic_items().count();
        let faults_in_use = project.journal.view(|all| {
            Vec::from_iter(all.last_audit.standing().filter(|it| it.module == module.id).map(ToString::to_string))
        });
        // Tests from an author who never saw the code cannot have been fitted to it.
        let shows_tests = state.writer.has_had_one_author || !faults_in_use.is_empty();
        let before = match &state.landed {
            Some(landed) if !spec.is_a_change() => project.store.files(landed)?,
            _ => project.base.share(spec, module),
        };
        let mut changed = changed_paths(&before, own);
        changed.retain(|path| !self.is_test(path) && !is_lock(path));
        // A diff cannot show that unchanged code still meets a changed PRD.
        let is_by_diff = spec.is_a_change() || !is_whole && !changed.is_empty();
        let is_new = |path: &str| project.base.files.get(path) != own.get(path);
        let mocks = mocks::among(&project.sources(own, |path| {
            is_new(path) && self.is_test(path) && !spec.is_attachment(path) && !is_data_file(path.as_ref())
        })?);
        let [common, requirements] = spec.requirements_with_ids(module);
        let upstream = spec.upstream(&state.lineage.family);
        let others = spec.plan.modules.iter().filter(|other| other.id != module.id).take(MAX_OTHER_MODULES);
        template::render(
            include_str!("prompt.md"),
            json!({
                "is_briefed": is_briefed,
                "task": spec.plan.task,
                "data": spec.plan.task.data_contract.as_ref().map(yaml::render).transpose()?,
                "common_requirements": common,
                "out_of_scope": Vec::from_iter(spec.left_out().iter().map(|statement| statement.brief())),
                "module": module,
                "others": Vec::from_iter(others.map(|other| [&other.name, &other.objective])),
                "requirements": requirements,
                "guidance": state.guidance.texts,
                "assumptions": state.assumptions,
                "files": own.keys().take(100).collect::<Vec<_>>(),
                "code": (!is_by_diff).then(|| self.code()).transpose()?,
                "diff": is_by_diff.then(|| sprint::changes(project, &before, own, &changed)).transpose()?,
                "is_a_change": spec.is_a_change(),
                "settings": self.changed_settings(&before, &changed, is_by_diff)?,
                "has_settings": own.keys().any(|path| is_setting(path) || path.starts_with('.')),
                "claimed": module.claimed,
                "is_whole": is_whole,
                "shows_tests": shows_tests,
                "groups": groups(judged, [is_whole, shows_tests], evidence),
                "unparsed": project.sources(own, |path| shows_tests && languages.is_test(path) && !languages.is_code(path))?,
                "helpers": shows_tests.then_some(&evidence.suite.helpers),
                "upstream": Vec::from_iter(upstream.iter().filter(|_| !mocks.is_empty()).flat_map(|up| up.contract.keys())),
                "mocks": mocks,
                "planted_faults": evidence.planted_faults,
                "survivors": self.survivors(&before),
                "changes": evidence.test_changes,
                "faults_in_use": faults_in_use,
                "foreign_reads": state.trespasses.foreign_reads,
            }),
        )
    }

    fn is_test(&self, path: &str) -> bool {
        self.project.spec.languages.is_for_tests(path) && !self.module.contract.contains_key(path)
    }

    /// The planted faults that no test noticed, but for those in lines that have passed an audit before.
    fn survivors(&self, before: &Files) -> Vec<&String> {
        let store = &self.project.store;
        let is_old = |survivor: &str| {
            let (path, line) = survivor.split_once(": ")?.0.rsplit_once(':')?;
            let (now, then) = (store.text_at(self.own, path), store.text_at(before, path));
            let text = now.lines().nth(line.parse::<usize>().ok()?.checked_sub(1)?)?.trim();
            Some(then.lines().any(|old| old.trim() == text))
        };
        self.evidence.planted_faults.survivors.iter().filter(|survivor| is_old(survivor) != Some(true)).collect()
    }

    /// Each file that is not for tests, as far as there is room.
    fn code(&self) -> Result<Vec<Value>> {
        let (languages, mut room) = (&self.project.spec.languages, MAX_CODE_BYTES);
        let mut files = self.project.sources(self.own, |path| !self.is_test(path) && !is_lock(path))?;
        files.sort_by_key(|(path, _)| !languages.is_code(path));
        let shown = files.into_iter().map(|(path, text)| {
            let size = count(text.lines().count(), "line");
            let is_data = !languages.is_code(&path) && is_data_file(path.as_ref());
            let text = if is_data { clip(&text, MAX_DATA_BYTES) } else { text };
            let left = room.checked_sub(text.len()).filter(|_| !text.contains('\0'));
            room = left.unwrap_or(room);
            json!({"path": path, "size": size, "text": left.map(|_| text)})
        });
        Ok(shown.collect())
    }

    /// What a skeleton's module has done to its settings since they last passed, unless the diff shows it.
    fn changed_settings(&self, before: &Files, changed: &BTreeSet<String>, has_diff: bool) -> Result<Option<String>> {
        let is_shown = self.project.spec.has_a_skeleton() && !has_diff && !before.is_empty();
        let paths = BTreeSet::from_iter(changed.iter().filter(|path| is_shown && is_setting(path)).cloned());
        (!paths.is_empty()).then(|| sprint::changes(self.project, before, self.own, &paths)).transpose()
    }
}

/// Each item with its tests' code, then the tests that claim no item. No test is spelt out twice.
fn groups(items: &[&Item], [is_whole, shows_code]: [bool; 2], evidence: &Evidence) -> Vec<Value> {
    let cases = &evidence.suite.cases;
    let has_one_file = cases.iter().all(|case| case.file == cases[0].file);
    let mut shown = HashSet::new();
    let mut lines = |wanted: &dyn Fn(&TestCase) -> bool| -> Vec<String> {
        let describe = |case: &TestCase| {
            let place = format!("{}:{}", if has_one_file { "" } else { &case.file }, case.line);
            match shown.insert((case.file.clone(), case.name.clone())) {
                false => format!("{place} {} (above)", case.purpose()),
                true if case.listing.is_empty() || !shows_code => format!("{place} {}", case.purpose()),
                true => format!("{place} {}", case.listing.join("\n")),
            }
        };
        cases.iter().filter(|case| wanted(case)).map(describe).collect()
    };
    let mut groups = Vec::new();
    for item in items {
        let by_diff = item.is_unchanged();
        let survived = !by_diff && evidence.levels.get(&item.id) != Some(&Level::Proven);
        groups.push(json!({"heading": format!("{}. {}", item.id, item.as_written()), "survived": survived, "by_diff": by_diff, "lines": lines(&|case| case.items.contains(&item.id))}));
    }
    let others = lines(&|case| {
        (is_whole || !case.was_audited) && !case.items.iter().any(|item| evidence.levels.contains_key(item))
    });
    if !others.is_empty() {
        groups.push(json!({"heading": "Other tests", "survived": false, "by_diff": false, "lines": others}));
    }
    groups
}
