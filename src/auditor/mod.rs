//! The auditor is asked only when the checks are green, and can only refuse.

mod question;
pub mod review;
pub mod sprint;
mod verdict;

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use serde_json::{Value, json};

pub use question::Question;

use crate::agent::{AgentPool, Profile, Tool};
use crate::config::{Role, Settings};
use crate::gates::{Evidence, Level};
use crate::git::{Files, changed_paths};
use crate::journal::{Event, ModuleState};
use crate::project::Project;
use crate::spec::{Item, Module};
use crate::syntax::TestCase;
use crate::toolchain::ecosystems::is_setting;
use crate::util::ModuleId;
use crate::util::text::clip;
use crate::util::{template, yaml};

const MAX_DIFF_BYTES: usize = 60_000;

pub fn profile(settings: &Settings) -> Profile {
    Profile {
        route: settings.models.route(Role::Auditor),
        system_prompt: include_str!("system.md"),
        tools: &[Tool::Read],
    }
}

pub async fn audit(project: &Project, pool: &AgentPool, id: &ModuleId) -> Result<Event> {
    if let Some(refusal) = sprint::judge_module(project, pool, id).await? {
        return Ok(refusal);
    }
    let (module, state) = (project.module(id), project.state(id));
    let (evidence, languages) = (Evidence::load(&project.spec.dir, id)?, &project.spec.languages);
    let all: Vec<&Item> = module.automatic_items().collect();
    let open: Vec<&Item> = all.iter().copied().filter(|item| !evidence.settled.contains(&item.id)).collect();
    let is_as_it_landed = state.commit == state.landed && state.guidance.is_audited();
    if all.is_empty() || open.is_empty() && is_as_it_landed {
        return Ok(Event::Audited { refusals: Vec::new() });
    }
    // Where only the code has changed, no item is more in doubt than another.
    let is_whole = open.is_empty() || open.len() == all.len();
    let judged = if is_whole { all } else { open };
    let items: Vec<&str> = judged.iter().map(|item| item.id.as_str()).collect();
    let own = project.files_of(state.commit.as_slice())?;
    let has_untested = judged.iter().any(|item| item.is_unchanged()) || !module.claimed.is_empty();
    let prompt = template::render(
        include_str!("prompt.md"),
        json!({
            "module": *module,
            "files": own.keys().take(100).collect::<Vec<_>>(),
            "notes": project.spec.notes_for_auditor(&module),
            "guidance": state.guidance.texts,
            "groups": groups(&judged, is_whole, &evidence),
            "diff": has_untested.then(|| diff(project, &module, &own)).transpose()?,
            "settings": changed_settings(project, &state, &own, has_untested)?,
            "claimed": module.claimed,
            "is_whole": is_whole,
            "data": project.spec.plan.task.data_contract.as_ref().map(yaml::render).transpose()?,
            "unparsed": project.sources(&own, |path| languages.is_test(path) && !languages.is_code(path))?,
            "helpers": evidence.suite.helpers,
            "changes": evidence.test_changes,
            "foreign_reads": state.trespasses.foreign_reads,
        }),
    )?;
    let files = project
        .upstream_files(id)?
        .into_iter()
        .chain(own)
        .chain(project.spec.attached_files(&project.store)?)
        .collect();
    let again = &format!("Answer with only the JSON verdict, covering {}.", items.join(", "));
    let question = Question { module: Some(id), profile: profile(&project.settings), prompt, files, again };
    Ok(match question.ask(project, pool, |answer| verdict::read(answer, &items)).await? {
        Ok(refusals) => Event::Audited { refusals },
        Err(none) => none.holds_the_module("the auditor"),
    })
}

/// What a skeleton's module has done to its settings since they last passed. The first time, `diff` may show it.
fn changed_settings(project: &Project, state: &ModuleState, own: &Files, has_diff: bool) -> Result<String> {
    let before = project.files_of(state.landed.as_slice())?;
    let mut paths = changed_paths(&before, own);
    paths.retain(|path| project.spec.has_a_skeleton() && is_setting(path) && !(has_diff && before.is_empty()));
    if paths.is_empty() { Ok(String::new()) } else { patch(project, &before, own, &paths) }
}

/// All that the module has changed of what was there before the task.
fn diff(project: &Project, module: &Module, own: &Files) -> Result<String> {
    let before = project.base.share(&project.spec, module);
    let mut paths = changed_paths(&before, own);
    // Tests are shown apart, with what was changed or removed.
    paths.retain(|path| !project.spec.languages.is_for_tests(path) || !project.spec.languages.is_test(path));
    patch(project, &before, own, &paths)
}

fn patch(project: &Project, before: &Files, now: &Files, paths: &BTreeSet<String>) -> Result<String> {
    Ok(clip(&String::from_utf8_lossy(&project.store.patch(before, now, paths, false)?), MAX_DIFF_BYTES))
}

/// Each item with its tests' code, then the tests that claim no item. No test is spelt out twice.
fn groups(items: &[&Item], is_whole: bool, evidence: &Evidence) -> Vec<Value> {
    let cases = &evidence.suite.cases;
    let has_one_file = cases.iter().all(|case| case.file == cases[0].file);
    let mut shown = HashSet::new();
    let mut lines = |wanted: &dyn Fn(&TestCase) -> bool| -> Vec<String> {
        let describe = |case: &TestCase| {
            let place = format!("{}:{}", if has_one_file { "" } else { &case.file }, case.line);
            match shown.insert((case.file.clone(), case.name.clone())) {
                false => format!("{place} {} (above)", case.purpose()),
                true if case.listing.is_empty() => format!("{place} {}", case.purpose()),
                true => format!("{place} {}", case.listing.join("\n")),
            }
        };
        cases.iter().filter(|case| wanted(case)).map(describe).collect()
    };
    let mut groups = Vec::new();
    for item in items {
        let by_diff = item.is_unchanged();
        let survived = !by_diff && evidence.levels.get(&item.id) != Some(&Level::Proven);
        groups.push(json!({"heading": format!("{}. {}", item.id, item.text), "survived": survived, "by_diff": by_diff, "lines": lines(&|case| case.items.contains(&item.id))}));
    }
    let others = lines(&|case| {
        (is_whole || !case.was_audited) && !case.items.iter().any(|item| evidence.levels.contains_key(item))
    });
    if !others.is_empty() {
        groups.push(json!({"heading": "Other tests", "survived": false, "by_diff": false, "lines": others}));
    }
    groups
}
