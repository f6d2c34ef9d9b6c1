//! `autoknit harness`.

mod dry_run;
mod learn;
mod manage;
mod new;
pub mod run;

use std::path::PathBuf;

use anyhow::Result;

use super::options::ConfigFile;
use super::output::Output;
use crate::base::error::Exit;
use crate::engine::Engine;
use crate::harness::Site;

/// Build a specialist team for a project from one sentence, run it, and let it learn
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
    /// The project [default: the one around the current folder]
    #[arg(long, global = true, value_name = "DIR", display_order = 899)]
    project_root: Option<PathBuf>,
}

#[derive(clap::Args)]
struct Name {
    /// The team
    name: String,
}

#[derive(clap::Subcommand)]
enum Verb {
    New(new::Args),
    Run(run::Args),
    /// List the project's teams
    List,
    /// Print the paths of a team's files, to edit them
    Edit(Name),
    /// Remove a team's own files, all or none. A snapshot keeps them
    Remove(Name),
    /// Check that all that the teams name is there. Exits 1 if there is an error
    Doctor,
    /// Have `run` and `change` in this project work with a team
    Activate(Name),
    /// Have them work without one
    Deactivate,
    /// Print the cron or systemd line for a team's schedule
    Schedule(Name),
    /// List what discovery runs have queued
    Findings {
        /// Empty the queue after listing it
        #[arg(long)]
        clear: bool,
    },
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

pub async fn run(args: &Args, engine: &Engine, output: Output) -> Result<Exit> {
    let site = &args.project_root.as_deref().map_or_else(|| Site::around(".".as_ref()), Site::at)?;
    site.recover()?;
    match &args.verb {
        Verb::New(args) => return engine.unless_interrupted(new::run(site, args, engine, output)).await,
        Verb::Run(args) => return run::run(site, args, engine, output).await,
        Verb::Doctor => return manage::doctor(site, output),
        Verb::Apply(args) => return engine.unless_interrupted(learn::apply(site, args, output)).await,
        Verb::List => manage::list(site, output),
        Verb::Edit(Name { name }) => manage::edit(site, name, output),
        Verb::Remove(Name { name }) => manage::remove(site, name, output),
        Verb::Activate(Name { name }) => manage::activate(site, Some(name), output),
        Verb::Deactivate => manage::activate(site, None, output),
        Verb::Schedule(Name { name }) => manage::schedule(site, name, output),
        Verb::Findings { clear } => manage::findings(site, *clear, output),
        Verb::Status(file) => learn::status(site, file, output),
        Verb::Rollback { date, force } => learn::roll_back(site, date, *force, output),
        Verb::Disable => learn::switch(site, false, output),
        Verb::Enable => learn::switch(site, true, output),
    }
    .map(|()| Exit::Done)
}
