//! What the planner is told of a project's team, with the advice of those who give it.

use anyhow::Result;
use futures_util::future::try_join_all;
use serde_json::json;

use super::survey;
use crate::agent::{AgentPool, NoTools, Profile, Tool, Toolbox};
use crate::config::Role;
use crate::git::{Files, Store};
use crate::project::{ReadOnlyTools, Specialist, Team};
use crate::util::fs::write_atomic;
use crate::util::task_dir::TaskDir;
use crate::util::template::render;
use crate::util::text::{clip, fingerprint, says_nothing};

const MAX_ADVICE_BYTES: usize = 4000;

/// The work that advice is asked on.
pub struct Matter<'a> {
    /// The PRD, or the request for a change.
    pub text: &'a str,
    /// The code so far, if there is any.
    pub code: Option<(&'a Store, &'a Files)>,
}

/// A part of the planner's prompt. Without a `matter`, nobody is asked for advice.
pub async fn describe(
    team: Option<&Team>,
    matter: Option<Matter<'_>>,
    dir: &TaskDir,
    pool: &AgentPool,
) -> Result<Option<String>> {
    let Some(team) = team else { return Ok(None) };
    let advice = match matter {
        Some(matter) => consult(team, &matter, dir, pool).await?,
        None => Vec::new(),
    };
    let writer = |own: &Specialist| json!([own.role, own.description, own.paths]);
    let leads = team.specialists.iter().filter(|own| own.leads);
    let values = json!({
        "domain": team.domain,
        "writers": Vec::from_iter(team.specialists.iter().filter(|own| own.writes).map(writer)),
        "order": team.order,
        "contract": team.contract,
        "leads": Vec::from_iter(leads.map(|own| [&own.role, &own.briefing])),
        "advice": advice,
    });
    render(include_str!("team.md"), values).map(Some)
}

/// All at once. Each role comes with its advice, unless it has none.
async fn consult(team: &Team, matter: &Matter<'_>, dir: &TaskDir, pool: &AgentPool) -> Result<Vec<[String; 2]>> {
    let advisers = Vec::from_iter(team.advisers());
    let code = matter.code.filter(|_| !advisers.is_empty());
    let survey = code.map(|(store, files)| survey::describe(dir, store, files, "", matter.text, &pool.settings));
    let map = survey.transpose()?.map(|mut survey| survey["map"].take());
    let ask = async |adviser: &Specialist| {
        let values = json!({"map": map, "work": matter.text, "role": adviser.role, "briefing": adviser.briefing, "id": adviser.id});
        let advice = advice(adviser, &render(include_str!("advice_prompt.md"), values)?, matter, dir, pool).await?;
        anyhow::Ok([adviser.role.clone(), advice])
    };
    let answers = try_join_all(advisers.into_iter().map(ask)).await?;
    Ok(answers.into_iter().filter(|[_, advice]| !says_nothing(advice)).collect())
}

/// It is kept, so that planning which fails or is stopped does not pay for it again.
async fn advice(
    adviser: &Specialist,
    prompt: &str,
    matter: &Matter<'_>,
    dir: &TaskDir,
    pool: &AgentPool,
) -> Result<String> {
    let kept = dir.internal(&format!("advice-{}.md", fingerprint(&(adviser.fingerprint() + prompt))));
    if let Ok(advice) = std::fs::read_to_string(&kept) {
        return Ok(advice);
    }
    let tools = if matter.code.is_some() { Tool::READING } else { &[] };
    let profile = Profile { route: adviser.route.clone(), system_prompt: include_str!("advice_system.md"), tools };
    let mut toolbox: Box<dyn Toolbox> = match matter.code {
        Some((store, files)) => Box::new(ReadOnlyTools { store, files: files.clone() }),
        None => Box::new(NoTools),
    };
    let read = |answer: &str| Ok(clip(answer.trim(), MAX_ADVICE_BYTES));
    let mut conversation = pool.open(Role::Planner, None, profile)?;
    // A plan can be made without one adviser.
    let answer = conversation.ask_until(prompt, &mut *toolbox, "Give your advice now.", read).await?;
    answer.map_or(Ok(String::new()), |advice| write_atomic(&kept, &advice).map(|()| advice))
}
