//! The auditor is asked only when the checks are green, and can only refuse.

pub mod review;
mod verdict;

use std::collections::HashSet;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};

use crate::agent::{Profile, Tool, tools};
use crate::base::{template, yaml};
use crate::checks::{Evidence, Level};
use crate::config::{Role, Settings};
use crate::journal::{Cause, Event};
use crate::language::TestCase;
use crate::plan::Module;
use crate::project::{Crew, Project, Toolbox};
use crate::repo::Files;

pub fn profile(settings: &Settings) -> Profile {
    Profile {
        route: settings.models.route(Role::Auditor),
        system_prompt: include_str!("system.md"),
        tools: &[Tool::Read],
    }
}

pub async fn audit(project: &Project, crew: &Crew, id: &str) -> Result<Event> {
    let (module, state) = (project.module(id), project.state(id));
    let items: Vec<&str> = module.automatic_items().map(|item| item.id.as_str()).collect();
    if items.is_empty() {
        return Ok(Event::Audited { refusals: Vec::new() });
    }
    let own = project.files_of(state.commit.as_slice())?;
    let (evidence, languages) = (Evidence::load(project, id)?, &project.spec.languages);
    let prompt = template::render(
        include_str!("prompt.md"),
        json!({
            "module": *module,
            "files": own.keys().take(100).collect::<Vec<_>>(),
            "guidance": state.guidance,
            "groups": groups(&module, &evidence),
            "data": project.spec.plan.task.data_contract.as_ref().map(yaml::render).transpose()?,
            "unparsed": project.sources(&own, |path| languages.is_test(path) && !languages.is_code(path))?,
            "helpers": evidence.suite.helper_assertions,
            "changes": evidence.test_changes,
            "foreign_reads": state.foreign_reads,
        }),
    )?;
    let mut reader = Reader { project, files: project.upstream_files(id)?.into_iter().chain(own).collect() };
    let conversation = crew.open(Role::Auditor, Some(id), profile(&project.settings))?;
    let again = format!("Answer with only the JSON verdict, covering {}.", items.join(", "));
    Ok(match conversation.ask_until(&prompt, &mut reader, &again, |answer| verdict::read(answer, &items)).await? {
        Ok(refusals) => Event::Audited { refusals },
        Err(complaint) => Event::Blocked(Cause::Environment.because(format!(
            "the auditor gave no usable verdict in three answers. {complaint} Run again, perhaps with another --auditor-model."
        ))),
    })
}

/// Each item with its tests' assertions, then the tests that claim no item. No test is spelt out twice.
fn groups(module: &Module, evidence: &Evidence) -> Vec<Value> {
    let cases = &evidence.suite.cases;
    let has_one_file = cases.iter().all(|case| case.file == cases[0].file);
    let mut shown = HashSet::new();
    let mut lines = |wanted: &dyn Fn(&TestCase) -> bool| -> Vec<String> {
        let describe = |case: &TestCase| {
            let title = format!("{}:{} {}", if has_one_file { "" } else { &case.file }, case.line, case.purpose());
            let is_new = shown.insert((case.file.clone(), case.name.clone()));
            if is_new { format!("{title}\n {}", case.assertions.join("\n ")) } else { format!("{title} (above)") }
        };
        cases.iter().filter(|case| wanted(case)).map(describe).collect()
    };
    let mut groups = Vec::new();
    for item in module.automatic_items() {
        let survived = evidence.levels.get(&item.id) != Some(&Level::Proven);
        groups.push(json!({"heading": format!("{}. {}", item.id, item.text), "survived": survived, "lines": lines(&|case| case.items.contains(&item.id))}));
    }
    let others = lines(&|case| !case.items.iter().any(|item| evidence.levels.contains_key(item)));
    groups.extend((!others.is_empty()).then(|| json!({"heading": "Other tests", "survived": false, "lines": others})));
    groups
}

/// Reads from the commit, so there is no tree that an auditor could change.
struct Reader<'a> {
    project: &'a Project,
    files: Files,
}

#[async_trait]
impl Toolbox for Reader<'_> {
    async fn call(&mut self, name: &str, input: &Value) -> Result<String> {
        anyhow::ensure!(name == "read", "there is no tool {name}");
        let path = tools::text_argument(input, "file_path")?.trim_start_matches("./");
        let blob = self.files.get(path).ok_or_else(|| anyhow::anyhow!("there is no file {path}"))?;
        Ok(tools::excerpt(&self.project.store.read(*blob)?, input))
    }
}
