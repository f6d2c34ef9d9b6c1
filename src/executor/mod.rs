//! Executors write modules: a round prepares the worktree, prompts, and commits what is the module's to deliver.

mod authors;
pub mod briefing;
mod claims;
mod dispute;
mod excerpt;
mod finishing;
mod prompts;
mod quoted;
mod round;
mod rules;
mod settings_fault;
mod toolbox;
mod turn;
mod workspace;

use anyhow::Result;

pub use round::write;
pub use toolbox::WritingTools;
pub use workspace::UnusableWorktree;

use crate::agent::{Profile, Tool};
use crate::browser;
use crate::config::Role;
use crate::gates::Gates;
use crate::gates::RESTORING;
use crate::git::{Files, Settled, on_top};
use crate::journal::{Authors, Event};
use crate::project::Project;
use crate::util::ModuleId;
use workspace::ModuleWorktree;

pub fn profile(project: &Project, upgraded: bool) -> Profile {
    let (settings, is_new) = (&project.settings, !project.spec.is_a_change());
    let route = if upgraded { settings.models.stronger_route() } else { settings.models.route(Role::Executor) };
    Profile {
        // A session keeps its system prompt in later runs, which may have no briefing.
        system_prompt: match is_new {
            true if briefing::is_possible(project, &route) => briefing::SYSTEM_PROMPT,
            true => include_str!("system.md"),
            false => include_str!("existing_system.md"),
        },
        route,
        tools: tools(project),
    }
}

fn tools(project: &Project) -> &'static [Tool] {
    let has_pages = !project.spec.plan.task.commands.start.is_empty() && browser::program().is_some();
    match (project.spec.is_a_change(), has_pages) {
        (false, false) => Tool::BUILDING,
        (false, true) => Tool::BUILDING_AND_BROWSING,
        (true, false) => Tool::CHANGING,
        (true, true) => Tool::CHANGING_AND_BROWSING,
    }
}

/// Runs the project's formatter on the module's changes. Only at its check is the formatter sure to be there.
pub async fn format(gates: &Gates, id: &ModuleId) -> Result<()> {
    let (project, module) = (&*gates.project, gates.project.module(id));
    let own = project.files_of(project.state(id).commit.as_slice())?;
    let changed: Vec<&String> = own.keys().filter(|path| project.base.files.get(*path) != own.get(*path)).collect();
    let formatted = gates.formatted(&on_top(&project.upstream_files(id)?, &own), &changed).await?;
    if formatted.is_empty() {
        return Ok(());
    }
    let (worktree, now) = (ModuleWorktree::open(project, &module)?.worktree, on_top(&own, &formatted));
    project.store.update(&worktree.folder, &own, &now)?;
    project.journal.record(Some(id), Event::Formatted { commit: worktree.commit(&now, &format!("{id}: format"))? })
}

/// Takes up what a person has changed in the worktree of a module that is refused or done, as if it were a turn.
pub fn persons_edits(project: &Project, id: &ModuleId) -> Result<Option<Event>> {
    let (module, state) = (project.module(id), project.state(id));
    let is_at_rest = state.review.refusal.is_some() || state.commit == state.landed;
    let (Some(last), true) = (state.commit, is_at_rest) else { return Ok(None) };
    if project.base.hand_edits(&project.spec, &project.store, &module, &project.store.files(&last)?)?.is_none() {
        return Ok(None);
    }
    let workspace = ModuleWorktree::open(project, &module)?;
    let Settled { own, dropped } = workspace.settle()?;
    let commit = workspace.worktree.commit(&own, &format!("{id}: a person's edits"))?;
    Ok(Some(Event::Written { commit, dropped, foreign_reads: Vec::new(), fault: None, authors: Authors::One }))
}

/// Puts the module's share of its seed commits into the worktree: its best round, or its paths' last owner's work.
pub fn restore(project: &Project, id: &ModuleId) -> Result<Event> {
    let module = project.module(id);
    let workspace = ModuleWorktree::open(project, &module)?;
    let present = workspace.keep_what_is_there()?;
    let state = project.state(id);
    let mut wanted = project.files_of(&state.seeds.commits)?;
    wanted.retain(|path, _| project.spec.may_deliver(&module, path));
    // Files that are as the existing repository had them give way to any work on them.
    let (untouched, own): (Files, Files) =
        present.own.clone().into_iter().partition(|(path, blob)| project.base.files.get(path) == Some(blob));
    wanted.retain(|path, blob| project.base.files.get(path) != Some(blob) || !state.seeds.only_add);
    if state.seeds.only_add {
        wanted.extend(own);
    }
    if state.seeds.only_add || state.commit.is_none() {
        wanted = untouched.into_iter().chain(wanted).collect();
    }
    wanted.extend(project.base.lost_claims(&module, &wanted));
    project.store.update(&workspace.worktree.folder, &present.own, &wanted)?;
    Ok(Event::Restored { commit: workspace.worktree.commit(&wanted, &format!("{id}: {RESTORING}"))? })
}
