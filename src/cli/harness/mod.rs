//! `autoknit harness`.

mod dry_run;
mod findings;
mod learn;
mod manage;
mod new;
pub mod run;
pub mod shorthand;
mod sync;

use std::path::PathBuf;

use anyhow::Result;

use super::options::ConfigFile;
use super::output::Output;
use crate::engine::Engine;
use crate::harness::ProjectDir;
use crate::util::error::Exit;

/// Build a specialist team for a project from one sentence, run it, and let it learn
///
/// `autoknit harness "a team for …"` is short for `autoknit harness new "a team for …"`.
#[derive(clap::Args)]
pub struct HarnessArgs {
    #[command(subcommand)]
    verb: Verb,
    /// The project [default: the one around the current folder]
    #[arg(long, global = true, value_name = "DIR", display_order = 899)]
    project_root: Option<PathBuf>,
}

#[derive(clap::Args)]
struct TeamName {
    /// The team
    name: String,
}

#[derive(clap::Subcommand)]
enum Verb {
    New(new::HarnessNewArgs),
    Run(run::HarnessRunArgs),
    /// List the project's teams
    List,
    /// Print the paths of a team's files, to edit them
    Edit(TeamName),
    /// Remove a team's own files, all or none. A snapshot keeps them
    Remove(TeamName),
    /// Check that all that the teams name is there. Exits 1 if there is an error
    Doctor,
    /// Update the teams' generated skills and commands from their manifests. A snapshot keeps them
    Sync,
    /// Have `run` and `change` in this project work with a team
    Activate(TeamName),
    /// Have them work without one
    Deactivate,
    /// Print the cron or systemd line for a team's schedule
    Schedule(TeamName),
    Findings(findings::FindingsArgs),
    Fix(findings::FixArgs),
    Dismiss(findings::DismissArgs),
    /// Open findings again, and forget any change that was planned for them
    Reopen(findings::FindingIds),
    /// Show what the teams have learnt: observations, proposals and applied changes
    Status(ConfigFile),
    Apply(learn::ApplyArgs),
    /// Bring back the bytes from before an applied proposal, or any other snapshot
    Rollback {
        /// A snapshot's name, or the date on which a proposal was applied, such as 2027-01-31
        date: String,
        /// Undo later edits of those files too. A snapshot keeps them
        #[arg(long)]
        force: bool,
    },
    /// Switch learning off
    Disable,
    /// Switch learning on
    Enable,
}

pub async fn run(args: &HarnessArgs, engine: &Engine, output: Output) -> Result<Exit> {
    let project_dir = &args.project_root.as_deref().map_or_else(|| ProjectDir::around(".".as_ref()), ProjectDir::at)?;
    project_dir.recover()?;
    match &args.verb {
        Verb::New(args) => return engine.unless_interrupted(new::run(project_dir, args, engine, output)).await,
        Verb::Run(args) => return run::run(project_dir, args, engine, output).await,
        Verb::Fix(args) => return findings::fix(project_dir, args, engine, output).await,
        Verb::Doctor => return manage::doctor(project_dir, output),
        Verb::Apply(args) => return engine.unless_interrupted(learn::apply(project_dir, args, output)).await,
        Verb::List => manage::list(project_dir, output),
        Verb::Edit(TeamName { name }) => manage::edit(project_dir, name, output),
        Verb::Remove(TeamName { name }) => manage::remove(project_dir, name, output),
        Verb::Activate(TeamName { name }) => manage::activate(project_dir, Some(name), output),
        Verb::Deactivate => manage::activate(project_dir, None, output),
        Verb::Schedule(TeamName { name }) => manage::schedule(project_dir, name, output),
        Verb::Findings(args) => findings::list(project_dir, args, output),
        Verb::Dismiss(args) => findings::dismiss(project_dir, args, output),
        Verb::Reopen(ids) => findings::reopen(project_dir, ids, output),
        Verb::Status(file) => learn::status(project_dir, file, output),
        Verb::Rollback { date, force } => learn::roll_back(project_dir, date, *force, output),
        Verb::Sync => sync::run(project_dir, output),
        Verb::Disable => learn::switch(project_dir, false, output),
        Verb::Enable => learn::switch(project_dir, true, output),
    }
    .map(|()| Exit::Done)
}
