//! The auditor is asked only when the checks are green, and can only refuse.

pub mod last_audit;
mod mocks;
mod prompt;
mod question;
pub mod review;
pub mod sprint;
mod team_review;
mod verdict;

use anyhow::Result;

pub use question::Question;

use crate::agent::{AgentPool, Profile, Tool};
use crate::config::{Role, Settings};
use crate::executor::briefing;
use crate::gates::Evidence;
use crate::git::on_top;
use crate::journal::Event;
use crate::project::{Project, Spec};
use crate::spec::Item;
use crate::util::ModuleId;
use crate::util::text::one_line;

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
    let evidence = Evidence::load(&project.spec.dir, &state)?;
    let all: Vec<&Item> = module.automatic_items().collect();
    let open: Vec<&Item> = all.iter().copied().filter(|item| !evidence.settled.contains(&item.id)).collect();
    let has_same_requirements = project.earlier_spec(state.landed_from.as_ref())?.is_none_or(|earlier| {
        let told = |spec: &Spec| one_line(&(spec.common_requirements.clone() + &spec.requirements(&module)));
        told(&earlier) == told(&project.spec)
    });
    if open.is_empty() && state.commit == state.landed && state.guidance.is_audited() && has_same_requirements {
        return Ok(Event::Audited { refusals: Vec::new() });
    }
    // Where only the code has changed, no item is more in doubt than another.
    let judged = if open.is_empty() { all } else { open };
    let items: Vec<&str> = judged.iter().map(|item| item.id.as_str()).collect();
    let own = project.files_of(state.commit.as_slice())?;
    let alone = profile(&project.settings);
    let briefed = briefing::for_a_module(project, pool, &state, Role::Auditor, &alone.route).await?;
    let (profile, opening) = briefed.map_or((alone, None), |(profile, opening)| (profile, Some(opening)));
    let prompt = prompt::Audit { project, module: &module, state: &state, evidence: &evidence, own: &own }
        .prompt(&judged, opening.is_some())?;
    let files = on_top(&on_top(&project.upstream_files(id)?, &own), &project.spec.attached_files(&project.store)?);
    let again = &format!("Answer with only the JSON verdict, covering {}.", items.join(", "));
    let question = Question { module: Some(id), profile, opening, prompt, files, again };
    Ok(match question.ask(project, pool, |answer| verdict::read(answer, &items)).await? {
        Ok(refusals) => Event::Audited { refusals },
        Err(none) => none.holds_the_module("the auditor"),
    })
}
