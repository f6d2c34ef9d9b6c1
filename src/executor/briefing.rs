//! The briefing: the whole PRD and plan, which every executor and auditor of a build continues from.

use anyhow::Result;
use serde_json::json;

use super::authors::Author;
use super::{profile, prompts, rules};
use crate::agent::{AgentPool, Message, Opening, Profile};
use crate::config::{DSH, Role, Route};
use crate::journal::ModuleState;
use crate::project::Project;
use crate::project::requirements::pictures_among;
use crate::spec::{Attachment, Module};
use crate::util::text::estimate_tokens;
use crate::util::{template, yaml};

/// Sessions share a cache only if they share their system prompt, so this one holds both roles.
pub const SYSTEM_PROMPT: &str = concat!(
    "Your assignment, in the last line of your task, makes you an executor or an auditor. Follow only that role's rules.\n\n\
     # As an executor\n",
    include_str!("system.md"),
    "\n# As an auditor, whose only tool is `read`\n",
    include_str!("../auditor/system.md"),
);
/// Below this, a session's own sections cost about as much as the request that sends the briefing.
const MIN_TOKENS: u64 = 1500;

/// Whether the task's size and this service allow one. Only DeepSeek's cache is known to be as cheap.
pub fn is_possible(project: &Project, route: &Route) -> bool {
    let (spec, window) = (&project.spec, route.context_window().unwrap_or(u64::MAX));
    let most = project.settings.runtime.max_briefing_tokens.min(window / 4);
    let tokens = estimate_tokens(spec.prd.text.len() + spec.plan.text.len());
    !spec.is_a_change() && route.agent == DSH && route.is_deepseek() && (MIN_TOKENS..=most).contains(&tokens)
}

/// What a new session for this module on this route continues from, if there is a briefing.
pub async fn opening(
    project: &Project,
    pool: &AgentPool,
    state: &ModuleState,
    role: Role,
    route: &Route,
) -> Result<Option<(Profile, Opening)>> {
    // The parts of a split are not in the plan.
    if !is_possible(project, route) || !pool.agent.can_copy_conversations(route) || state.lineage.depth > 0 {
        return Ok(None);
    }
    let Some(text) = project.briefing.get_or_try_init(async || write(project)).await? else { return Ok(None) };
    let profile = Profile { route: route.clone(), system_prompt: SYSTEM_PROMPT, ..profile(project, false) };
    let prompt = Message { text: text.clone(), pictures: pictures_among(&project.spec.prd.attachments) };
    Ok(pool.brief(role, &profile, prompt).await?.map(|opening| (profile, opening)))
}

/// None when most modules are written already, as in a change. Their few sessions are better off with their own sections.
fn write(project: &Project) -> Result<Option<String>> {
    let (spec, plan) = (&project.spec, &project.spec.plan);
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
    let attachments = spec.prd.attachments.iter().map(|file| (file, plan.attachments.get(&file.name)));
    let values = json!({
        "task": plan.task,
        "prd": spec.statements.mark(&spec.prd.text),
        "attachments": Attachment::describe_all(attachments),
        "decisions": plan.decisions(),
        "out_of_scope": plan.out_of_scope,
        "data": plan.task.data_contract.as_ref().map(yaml::render).transpose()?,
        "rules": rules.iter().all(|own| *own == rules[0]).then(|| &rules[0]),
        "roles": [prompts::role_of(project, Author::Code)?, prompts::role_of(project, Author::Tests)?],
        "care": include_str!("care.md").trim(),
        "modules": Vec::from_iter(plan.modules.iter().map(entry)),
    });
    template::render(include_str!("briefing.md"), values).map(Some)
}
