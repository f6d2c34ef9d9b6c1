//! Turns a PRD into task.yaml and contracts/.

mod abridged;
mod accept;
pub mod amend;
mod draft;
pub mod estimate;
mod exploring;
pub mod map;
mod mend;
mod new_project;
pub mod planned_prd;
pub mod radius;
pub mod splitter;
mod steps;
mod summary;
pub mod survey;
mod team;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};

pub use summary::Summary;

use crate::agent::{AgentPool, Message, NoTools, Opening, Profile, Tool, Toolbox};
use crate::config::{Role, Settings};
use crate::executor::briefing;
use crate::git::{Store, UserRepository};
use crate::project::requirements::pictures_among;
use crate::project::{Base, Destination, Project, ReadOnlyTools, Spec, Team};
use crate::sandbox::Sandbox;
use crate::spec::{Attachment, Numbering, Plan, Prd, Statements};
use crate::toolchain;
use crate::util::error::Exit;
use crate::util::fs::write_atomic;
use crate::util::task_dir::TaskDir;
use crate::util::text::{clip, fenced};
use crate::util::{template, yaml};
use draft::Draft;
use exploring::ExploringTools;
use survey::RepositoryFacts;
use team::Matter;

const RULES: &str = include_str!("system.md");
const MAX_UNREAD_SHOWN: usize = 30;

pub fn profile(settings: &Settings) -> Profile {
    Profile { route: settings.models.route(Role::Planner), system_prompt: RULES, tools: &[] }
}

/// A PRD that has been read, and what to call the task.
pub struct PlanRequest {
    pub prd: Prd,
    pub prd_path: PathBuf,
    pub name: Option<String>,
    pub owner: Option<String>,
    pub repo: Option<PathBuf>,
    /// The plan that this one replaces. What the user has decided in it still holds.
    pub earlier: Option<Plan>,
}

impl PlanRequest {
    pub fn new((prd, prd_path): (Prd, PathBuf)) -> Self {
        Self { prd, prd_path, name: None, owner: None, repo: None, earlier: None }
    }

    /// The earlier plan, with only the questions that the user has answered.
    fn decided(&self) -> Option<Plan> {
        let mut plan = self.earlier.clone()?;
        plan.questions.retain(|open| open.answer.is_some());
        Some(plan)
    }
}

/// What a planner has answered.
enum Answer {
    /// Checked, with what was mended in it.
    Plan(Box<(Spec, Vec<String>)>),
    Outline(Value),
    Declined(String),
}

/// Writes task.yaml only once the plan is valid. An earlier one is kept under .autoknit/, and `users_settings` are its.
/// With a `sandbox`, the planner can run an existing repository's code. Returns what the program mended in its plan.
pub async fn plan(
    dir: &TaskDir,
    request: &PlanRequest,
    users_settings: &Value,
    pool: &AgentPool,
    sandbox: Option<Sandbox>,
    team: Option<&Team>,
) -> Result<Vec<String>> {
    let store = request.repo.as_ref().map(|_| Store::open_bare(&dir.store())).transpose()?;
    let (mut profile, mut repository, mut project) = (profile(&pool.settings), None, None);
    let (mut toolbox, mut files): (Box<dyn Toolbox>, _) = (Box::new(NoTools), None);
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
        files = team.map(|_| base.files.clone());
        toolbox = Box::new(ExploringTools {
            reader: ReadOnlyTools { store, files: base.files },
            project: project.as_ref(),
            copy: None,
        });
    }
    let is_in_steps = steps::are_worthwhile(request, pool, &profile);
    let mut numbering = Numbering::load(dir).map_err(|problem| crate::spec::broken(&problem))?;
    let statements = Statements::of(&request.prd, &mut numbering.statements);
    let briefed = match request.repo {
        None => briefing::for_the_planner(pool, &request.prd, &statements).await?,
        Some(_) => None,
    };
    let surroundings = repository.map_or_else(new_project::prompt, Ok)?;
    let matter = Matter { text: &request.prd.text, code: store.as_ref().zip(files.as_ref()) };
    let team = team::describe(team, Some(matter), dir, pool).await?;
    let text = prompt(request, briefed.is_none().then_some(&statements), surroundings, team, is_in_steps)?;
    let pictures = if briefed.is_some() { Vec::new() } else { pictures_among(&request.prd.attachments) };
    let (profile, opening) = briefed.unwrap_or((profile, Opening::default()));
    let (mut draft, again) = (Draft::default(), include_str!("again.md").trim_end());
    let mut conversation = pool.open(Role::Planner, None, profile.clone())?;
    conversation.continue_from(opening.clone());
    conversation.attach(pictures.clone());
    let read = |draft: &mut Draft, answer: &str, may_be_an_outline: bool| {
        if let Some(why) = declined(answer) {
            return Ok(Answer::Declined(why));
        }
        let text = draft.after(answer)?;
        match steps::outline(text).filter(|_| may_be_an_outline) {
            Some(outline) => Ok(Answer::Outline(outline)),
            None => accept::accept(dir, request, text, users_settings).map(|plan| Answer::Plan(Box::new(plan))),
        }
    };
    let mut outcome =
        conversation.ask_until(&text, &mut *toolbox, again, |answer| read(&mut draft, answer, is_in_steps)).await?;
    if let Ok(Answer::Outline(outline)) = outcome {
        let answer = if draft.is_edited { fenced(&draft.text) } else { conversation.last_text.clone() };
        let opening = opening.then(Message { text, pictures }, answer);
        outcome = match steps::fill_in(outline, &opening, pool, &profile).await? {
            Err(complaint) => Err(complaint),
            Ok(whole) => match read(&mut draft, &fenced(&whole), false) {
                Err(complaint) => {
                    draft.is_edited = true;
                    let prompt =
                        format!("With all its details, the plan is:\n{}\n\n{complaint}\n\n{again}", fenced(&whole));
                    conversation
                        .ask_until(&prompt, &mut NoTools, again, |answer| read(&mut draft, answer, false))
                        .await?
                }
                accepted => accepted,
            },
        };
    }
    let outcome = outcome.and_then(|answer| match answer {
        Answer::Plan(plan) => Ok(Ok(*plan)),
        Answer::Declined(why) => Ok(Err(why)),
        Answer::Outline(_) => Err("It gave only an outline.".into()),
    });
    let mut cure = "Try a stronger --planner-model, or write task.yaml yourself.".to_owned();
    let last = if draft.is_edited { &draft.text } else { &conversation.last_text };
    if outcome.is_err() && !last.is_empty() {
        let kept = dir.internal("rejected-plan.md");
        write_atomic(&kept, last)?;
        cure += &format!(" Its last answer is in {}; leave out any `runtime` or `budget` of that.", kept.display());
    }
    let (spec, mended) = no_plan(outcome, &cure)?;
    replace_plan(dir, &spec.plan.text)?;
    planned_prd::remember(&spec).map(|()| mended)
}

/// Without `statements` it follows the briefing, which holds the PRD and lacks the planner's rules.
fn prompt(
    request: &PlanRequest,
    statements: Option<&Statements>,
    surroundings: String,
    team: Option<String>,
    is_in_steps: bool,
) -> Result<String> {
    let (prd, files) = (&request.prd, &request.prd.sources.files);
    let unread = files.iter().filter(|file| file.is_missed()).map(|file| clip(&file.name, 200));
    let values = json!({
        "surroundings": surroundings,
        "team": team,
        "is_in_steps": is_in_steps,
        "rules": statements.is_none().then_some(RULES),
        "prd": statements.map(|statements| statements.mark(&prd.text)),
        "attachments": describe_attachments(prd),
        "decisions": request.decided().map(|plan| plan.decisions()).unwrap_or_default(),
        "unread": Vec::from_iter(unread.take(MAX_UNREAD_SHOWN)),
        "is_existing": request.repo.is_some(),
        "has_several_files": prd.has_several_files(),
        "has_repeated_titles": prd.has_repeated_titles(),
        "has_task_list": files.iter().any(|file| file.done.is_some()),
    });
    template::render(include_str!("prompt.md"), values)
}

fn describe_attachments(prd: &Prd) -> String {
    Attachment::describe_all(prd.attachments.iter().map(|attachment| (attachment, None)))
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

/// The old task.yaml is kept under .autoknit/.
pub fn replace_plan(dir: &TaskDir, text: &str) -> Result<()> {
    if dir.plan().exists() {
        write_atomic(&dir.internal(&format!("task-{}.yaml", crate::journal::now_ms())), std::fs::read(dir.plan())?)?;
    }
    write_atomic(&dir.plan(), text)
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
