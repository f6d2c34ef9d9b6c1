//! The briefing, which sessions continue from: first the PRD, for every role, and then the plan, for those who build it.

use anyhow::Result;
use serde_json::json;

use super::authors::Author;
use super::{prompts, rules, tools};
use crate::agent::{AgentPool, Message, Opening, Profile, Tool};
use crate::config::{DSH, Role, Route, Settings};
use crate::journal::ModuleState;
use crate::project::Project;
use crate::project::requirements::pictures_among;
use crate::spec::{Attachment, Module, Prd, Statements};
use crate::util::text::estimate_tokens;
use crate::util::{template, yaml};

/// Sessions share a cache only if they share their system prompt and tools. So this one holds the two roles of which
/// there are many sessions.
pub const SYSTEM_PROMPT: &str = concat!(
    "The last line of your task gives your role. Executors and the auditors of modules have their rules below, and \
     follow only their own. The planner and the last auditor get theirs with their tasks.\n\n\
     # As an executor\n",
    include_str!("system.md"),
    "\n# As a module's auditor, whose only tool is `read`\n",
    include_str!("../auditor/system.md"),
);
/// Below these, a session's own text costs about as much as the requests that send the briefing.
const MIN_TOKENS: u64 = 1500;
const MIN_TOKENS_OF_PRD: u64 = 1000;

/// Only DeepSeek's cache is known to be as cheap.
fn is_worthwhile(settings: &Settings, route: &Route, bytes: usize, least_tokens: u64) -> bool {
    let most = settings.runtime.max_briefing_tokens.min(route.context_window().unwrap_or(u64::MAX) / 4);
    route.agent == DSH && route.is_deepseek() && (least_tokens..=most).contains(&estimate_tokens(bytes))
}

/// Whether the task's size and this service allow one.
pub fn is_possible(project: &Project, route: &Route) -> bool {
    let bytes = project.spec.prd.text.len() + project.spec.plan.text.len();
    !project.spec.is_a_change() && is_worthwhile(&project.settings, route, bytes, MIN_TOKENS)
}

/// What a new session continues from, and the profile that it must have for that.
pub type Briefed = Option<(Profile, Opening)>;

/// The PRD, for the planner of a new project, if its executors can then find that cached.
pub async fn for_the_planner(pool: &AgentPool, prd: &Prd, statements: &Statements) -> Result<Briefed> {
    let [own, executors] = [Role::Planner, Role::Executor].map(|role| pool.settings.models.route(role));
    let is_large = |route| is_worthwhile(&pool.settings, route, prd.text.len(), MIN_TOKENS_OF_PRD);
    if own.model != executors.model || !is_large(&own) || !is_large(&executors) {
        return Ok(None);
    }
    send_the_prd(pool, Role::Planner, Tool::BUILDING, &own, (prd, statements)).await
}

/// The PRD alone.
pub async fn of_the_prd(project: &Project, pool: &AgentPool, role: Role, route: &Route) -> Result<Briefed> {
    if !is_possible(project, route) {
        return Ok(None);
    }
    send_the_prd(pool, role, tools(project), route, (&project.spec.prd, &project.spec.statements)).await
}

/// The PRD and the plan, for a session that works on this module.
pub async fn for_a_module(
    project: &Project,
    pool: &AgentPool,
    state: &ModuleState,
    role: Role,
    route: &Route,
) -> Result<Briefed> {
    // The parts of a split are not in the plan.
    if !is_possible(project, route) || state.lineage.depth > 0 {
        return Ok(None);
    }
    let Some(plan) = project.briefing.get_or_try_init(async || write(project)).await? else { return Ok(None) };
    let Some((profile, prd)) = of_the_prd(project, pool, role, route).await? else { return Ok(None) };
    let prompt = Message { text: plan.clone(), pictures: Vec::new() };
    Ok(pool.brief(role, &profile, prd, prompt).await?.map(|opening| (profile, opening)))
}

async fn send_the_prd(
    pool: &AgentPool,
    role: Role,
    tools: &'static [Tool],
    route: &Route,
    (prd, statements): (&Prd, &Statements),
) -> Result<Briefed> {
    if !pool.agent.can_copy_conversations(route) {
        return Ok(None);
    }
    let profile = Profile { route: route.clone(), system_prompt: SYSTEM_PROMPT, tools };
    let attachments = Attachment::describe_all(prd.attachments.iter().map(|file| (file, None)));
    let values = json!({"prd": statements.mark(&prd.text), "attachments": attachments});
    let text = template::render(include_str!("briefing_prd.md"), values)?;
    let prompt = Message { text, pictures: pictures_among(&prd.attachments) };
    Ok(pool.brief(role, &profile, Opening::default(), prompt).await?.map(|opening| (profile, opening)))
}

/// None when most modules are written already, as in a change. Their few sessions are better off with their own sections.
fn write(project: &Project) -> Result<Option<String>> {
    let plan = &project.spec.plan;
    let unwritten =
        project.journal.view(|state| state.modules.values().filter(|module| module.commit.is_none()).count());
    if 2 * unwritten < plan.modules.len() {
        return Ok(None);
    }
    let entry = |module: &Module| {
        let contracts =
            module.contract.iter().map(|(file, text)| prompts::contract_for(project, &module.language, file, text));
        json!({"entry": module, "contracts": Vec::from_iter(contracts), "items": prompts::items(module)})
    };
    let rules = plan.modules.iter().map(|module| rules::shared(project, module)).collect::<Result<Vec<_>>>()?;
    let values = json!({
        "task": plan.task,
        "placed": Vec::from_iter(&plan.attachments),
        "decisions": plan.decisions(),
        "out_of_scope": plan.out_of_scope,
        "data": plan.task.data_contract.as_ref().map(yaml::render).transpose()?,
        "rules": rules.iter().all(|own| *own == rules[0]).then(|| &rules[0]),
        "roles": [prompts::role_of(project, Author::Code)?, prompts::role_of(project, Author::Tests)?],
        "care": include_str!("care.md").trim(),
        "modules": Vec::from_iter(plan.modules.iter().map(entry)),
    });
    template::render(include_str!("briefing_plan.md"), values).map(Some)
}
