//! Turns a PRD into task.yaml and contracts/.

pub mod splitter;
mod summary;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

pub use summary::Summary;

use crate::agent::Profile;
use crate::base::error::Exit;
use crate::base::fs::write_atomic;
use crate::base::task_dir::TaskDir;
use crate::base::text::{bullets, clip, fenced_block};
use crate::base::{template, yaml};
use crate::config::{Role, SandboxChoice, Settings};
use crate::language;
use crate::plan::{Plan, Prd};
use crate::project::{Crew, NoTools, Spec};

pub fn profile(settings: &Settings) -> Profile {
    Profile { route: settings.models.route(Role::Planner), system_prompt: include_str!("system.md"), tools: &[] }
}

/// A PRD that has been read, and what to call the task.
pub struct Request {
    pub prd: Prd,
    pub prd_path: PathBuf,
    pub name: Option<String>,
    pub owner: Option<String>,
}

/// Writes task.yaml only once the plan is valid. An earlier one is kept under .autoknit/.
pub async fn plan(dir: &TaskDir, request: &Request, crew: &Crew) -> Result<()> {
    let languages: Vec<&str> = language::ALL.iter().rev().map(|language| language.prompts().planning.trim()).collect();
    let prompt = template::render(
        include_str!("prompt.md"),
        json!({"languages": languages, "prd": request.prd.text.trim_end()}),
    )?;
    let conversation = crew.open(Role::Planner, None, profile(&crew.settings))?;
    let mut last_answer = String::new();
    let read = |answer: &str| {
        answer.clone_into(&mut last_answer);
        match answer.trim().trim_start_matches('`').strip_prefix("CANNOT PLAN:") {
            Some(why) => Ok(Err(why.trim().trim_end_matches('`').to_owned())),
            None => accept(dir, request, &fenced_block(answer, "modules")).map(Ok),
        }
    };
    let again = "Answer with the whole corrected plan in one YAML block.";
    let text = match conversation.ask_until(&prompt, &mut NoTools, again, read).await? {
        Ok(Ok(text)) => text,
        Ok(Err(why)) => {
            return Err(
                Exit::BadInput.because(format!("the planner made no plan: {}", clip(&why, 1000)), "Revise the PRD.")
            );
        }
        Err(complaint) => {
            let kept = dir.internal("rejected-plan.md");
            write_atomic(&kept, last_answer)?;
            return Err(Exit::NeedsPerson.because(
                format!("the planner gave no valid plan in three answers. {complaint}"),
                format!(
                    "Try a stronger --planner-model, or correct {} and save its YAML as task.yaml.",
                    kept.display()
                ),
            ));
        }
    };
    if dir.plan().exists() {
        write_atomic(&dir.internal(&format!("task-{}.yaml", crate::journal::now_ms())), std::fs::read(dir.plan())?)?;
    }
    write_atomic(&dir.plan(), text)
}

/// The text of task.yaml, or what to tell the planner.
fn accept(dir: &TaskDir, request: &Request, text: &str) -> Result<String, String> {
    let invalid = |problems: String| format!("The plan is not valid:\n{problems}");
    let plan = Plan::parse(text).map_err(invalid)?;
    // A PRD can steer the planner, so a plan must not be able to redirect the key or open the sandbox.
    let runtime = plan.runtime.as_ref();
    if runtime.is_some_and(|runtime| {
        runtime.models.names_a_server() || runtime.test_network || runtime.sandbox != SandboxChoice::Auto
    }) {
        return Err(invalid("`runtime` is for the user to set; leave it out.".into()));
    }
    let source = request.prd_path.strip_prefix(dir.root()).unwrap_or(&request.prd_path);
    let is_found_anyway = Prd::find(dir).as_ref() == Some(&request.prd_path);
    let is_named_rightly = plan.task.source_prd.as_ref().map_or(is_found_anyway, |named| Path::new(named) == source);
    let ours = [
        ("name", request.name.clone()),
        ("owner", request.owner.clone()),
        ("source_prd", (!is_named_rightly).then(|| source.to_string_lossy().into_owned())),
    ];
    // The checks are at their strongest with the program's own runners.
    if plan.task.commands != Default::default()
        && plan.modules.iter().all(|module| language::named(&module.language).is_some())
    {
        return Err(invalid("`commands` is only for other languages; leave it out.".into()));
    }
    Spec::new(dir, plan, Prd::parse(request.prd.text.clone())).map_err(|problems| invalid(bullets(&problems)))?;
    if ours.iter().all(|(_, value)| value.is_none()) {
        return Ok(format!("{}\n", text.trim_end()));
    }
    let mut document: Value = yaml::parse(text)?;
    for (key, value) in ours.into_iter().filter(|(_, value)| value.is_some()) {
        document["task"][key] = value.into();
    }
    yaml::render(&document).map_err(|error| error.to_string())
}

/// contracts/ is a view of task.yaml. Files that the user has put there are left alone.
pub fn write_contracts(spec: &Spec) -> Result<()> {
    const HEADER: &str = "# Written by autoknit from task.yaml. Edit that, not this.\n";
    let mut current = std::collections::HashSet::new();
    let is_ours = |path: &Path| std::fs::read_to_string(path).is_ok_and(|text| text.starts_with(HEADER));
    for module in &spec.plan.modules {
        let readable: Vec<String> = module.dependencies.iter().map(|id| format!("contracts/{id}.yaml")).collect();
        let view = json!({
            "module": module.id,
            "name": module.name,
            "interface": if module.contract.is_empty() { json!(module.interfaces) } else { json!(module.contract) },
            "data": spec.plan.task.data_contract.clone().unwrap_or(json!({})),
            "boundary": {"may_read": readable, "may_write": module.owns},
        });
        let path = spec.dir.contracts().join(format!("{}.yaml", module.id));
        if !path.exists() || is_ours(&path) {
            write_atomic(&path, HEADER.to_owned() + &yaml::render(&view)?)?;
        }
        current.insert(path);
    }
    let files = spec.dir.contracts().read_dir()?.flatten().map(|entry| entry.path());
    Ok(files.filter(|path| !current.contains(path) && is_ours(path)).try_for_each(std::fs::remove_file)?)
}
