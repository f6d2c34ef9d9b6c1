//! Turns a PRD into task.yaml and contracts/.

pub mod amend;
mod exploring;
pub mod map;
mod new_project;
pub mod radius;
pub mod splitter;
mod summary;
pub mod survey;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};

pub use summary::Summary;

use crate::agent::{AgentPool, NoTools, Profile, Tool, Toolbox};
use crate::config::{Role, Settings, steers_autoknit};
use crate::git::{Store, UserRepository};
use crate::project::{Base, Destination, Project, ReadOnlyTools, Spec};
use crate::sandbox::Sandbox;
use crate::spec::{Plan, Prd};
use crate::toolchain;
use crate::util::error::Exit;
use crate::util::fs::write_atomic;
use crate::util::task_dir::TaskDir;
use crate::util::text::{bullets, clip, fenced_block};
use crate::util::{template, yaml};
use exploring::ExploringTools;
use survey::RepositoryFacts;

pub fn profile(settings: &Settings) -> Profile {
    Profile { route: settings.models.route(Role::Planner), system_prompt: include_str!("system.md"), tools: &[] }
}

/// A PRD that has been read, and what to call the task.
pub struct PlanRequest {
    pub prd: Prd,
    pub prd_path: PathBuf,
    pub name: Option<String>,
    pub owner: Option<String>,
    pub repo: Option<PathBuf>,
}

/// Writes task.yaml only once the plan is valid. An earlier one is kept under .autoknit/, and `users_settings` are its.
/// With a `sandbox`, the planner can run an existing repository's code.
pub async fn plan(
    dir: &TaskDir,
    request: &PlanRequest,
    users_settings: &Value,
    pool: &AgentPool,
    sandbox: Option<Sandbox>,
) -> Result<()> {
    let store = request.repo.as_ref().map(|_| Store::open_bare(&dir.store())).transpose()?;
    let (mut profile, mut repository, mut project) = (profile(&pool.settings), None, None);
    let mut toolbox: Box<dyn Toolbox> = Box::new(NoTools);
    if let Some((path, store)) = request.repo.as_ref().zip(store.as_ref()) {
        let user = UserRepository::open(path)?;
        let base = Base::pin(&user, store)?;
        if let Some(sandbox) = sandbox {
            let usable =
                toolchain::used_in(&base.files).into_iter().filter(|toolchain| toolchain.require_program().is_ok());
            let names = Vec::from_iter(usable.map(|toolchain| toolchain.name()));
            let spec = Spec::without_a_plan(dir, Destination::Branch(path.clone()), &user.place(), &names)?;
            project =
                Some(Project::open(Arc::new(spec), pool.settings.clone(), Arc::clone(&pool.journal), sandbox, None)?);
        }
        let facts = RepositoryFacts { user: &user, base: &base, store, files: &base.files, project: project.as_ref() };
        repository = Some(facts.prompt(dir, &request.prd.text, &pool.settings)?);
        profile.tools = if project.is_some() { Tool::EXPLORING } else { Tool::READING };
        toolbox = Box::new(ExploringTools {
            reader: ReadOnlyTools { store, files: base.files },
            project: project.as_ref(),
            copy: None,
        });
    }
    let values =
        json!({"surroundings": repository.map_or_else(new_project::prompt, Ok)?, "prd": request.prd.text.trim_end()});
    let read = |answer: &str| match declined(answer) {
        Some(why) => Ok(Err(why)),
        None => accept(dir, request, &with_settings(&fenced_block(answer, "modules"), users_settings)?).map(Ok),
    };
    let again = "Answer with the whole corrected plan in one YAML block.";
    let prompt = template::render(include_str!("prompt.md"), values)?;
    let mut conversation = pool.open(Role::Planner, None, profile)?;
    let outcome = conversation.ask_until(&prompt, &mut *toolbox, again, read).await?;
    let mut cure = "Try a stronger --planner-model, or write task.yaml yourself.".to_owned();
    if outcome.is_err() && !conversation.last_text.is_empty() {
        let kept = dir.internal("rejected-plan.md");
        write_atomic(&kept, &conversation.last_text)?;
        cure += &format!(" Its last answer is in {}; leave out any `runtime` or `budget` of that.", kept.display());
    }
    replace_plan(dir, &no_plan(outcome, &cure)?)?;
    amend::remember_prd(dir, &request.prd)
}

pub fn declined(answer: &str) -> Option<String> {
    let why = answer.trim().trim_start_matches('`').strip_prefix("CANNOT PLAN:")?;
    Some(why.trim().trim_end_matches('`').to_owned())
}

/// The error for a planner that declined, or that never gave a valid answer.
fn no_plan<T>(outcome: Result<Result<T, String>, String>, cure: &str) -> Result<T> {
    let answer = outcome.map_err(|complaint| {
        Exit::NeedsPerson.because(format!("the planner gave no valid plan in three answers. {complaint}"), cure)
    })?;
    answer.map_err(|why| {
        Exit::BadInput
            .because(format!("the planner made no plan: {}", clip(&why, 1000)), "Revise the PRD or the request.")
    })
}

fn replace_plan(dir: &TaskDir, text: &str) -> Result<()> {
    if dir.plan().exists() {
        write_atomic(&dir.internal(&format!("task-{}.yaml", crate::journal::now_ms())), std::fs::read(dir.plan())?)?;
    }
    write_atomic(&dir.plan(), text)
}

/// A planner's plan with the user's settings in place of any of its own, since a PRD can steer a planner.
fn with_settings(text: &str, users: &Value) -> Result<String, String> {
    // Whoever parses it next says what is wrong with it.
    let Ok(Value::Object(written)) = yaml::parse(text) else { return Ok(text.to_owned()) };
    let mut plan = written.clone();
    plan.retain(|key, _| key != "runtime" && key != "budget");
    plan.extend(users.as_object().cloned().unwrap_or_default());
    let modules = plan.get_mut("modules").and_then(Value::as_array_mut).into_iter().flatten();
    modules.filter_map(Value::as_object_mut).for_each(|module| _ = module.shift_remove("max_rounds_override"));
    if plan == written {
        return Ok(text.to_owned());
    }
    // A fault that only the text shows, such as a sentence cut at " #", would be lost in writing it anew.
    Plan::parse(text).map_err(|problems| format!("The plan is not valid:\n{problems}"))?;
    yaml::render(&plan).map_err(|error| error.to_string())
}

/// The text of task.yaml, or what to tell the planner.
fn accept(dir: &TaskDir, request: &PlanRequest, text: &str) -> Result<String, String> {
    let invalid = |problems: String| format!("The plan is not valid:\n{problems}");
    let mut plan = Plan::parse(text).map_err(invalid)?;
    if plan.task.repo.is_some() && request.repo.is_none() {
        return Err(invalid("`repo` is for the user to set; leave it out.".into()));
    }
    plan.task.repo = request.repo.as_ref().map(|path| path.to_string_lossy().into_owned());
    if let Some(path) = plan.modules.iter().flat_map(|module| &module.owns).find(|path| steers_autoknit(path.as_str()))
    {
        return Err(invalid(format!("no module may own {}, from which autoknit takes settings.", path.as_str())));
    }
    let source = request.prd_path.strip_prefix(dir.root()).unwrap_or(&request.prd_path);
    let is_found_anyway = Prd::find(dir).as_ref() == Some(&request.prd_path);
    let is_named_rightly = plan.task.source_prd.as_ref().map_or(is_found_anyway, |named| Path::new(named) == source);
    let ours = [
        ("name", request.name.clone()),
        ("owner", request.owner.clone()),
        ("repo", plan.task.repo.clone()),
        ("source_prd", (!is_named_rightly).then(|| source.to_string_lossy().into_owned())),
    ];
    if let (None, Some(fault)) = (&request.repo, new_project::fault(&plan)) {
        return Err(invalid(fault));
    }
    if let Some((key, _)) = plan.task.commands.named().into_iter().find(|(_, list)| list.is_given() && list.is_empty())
    {
        return Err(invalid(format!(
            "only the user may do without the repository's `{key}` commands; leave the key out."
        )));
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
