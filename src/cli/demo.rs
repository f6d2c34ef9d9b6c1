use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::output::Output;
use super::run;
use crate::agent::dsh::Dsh;
use crate::config::{Flags, Settings};
use crate::engine::Engine;
use crate::replay::{Recording, ScriptedModel};
use crate::util::error::Exit;
use crate::util::fs::write_atomic;
use crate::util::task_dir::TaskDir;
use crate::util::text::quoted;

const REPLAYED: &str = "This is a demo. The model's answers are replayed from a recording on loopback: no key is needed and nothing is billed.";

/// Build a bundled example with replayed model answers. Needs no key
///
/// Everything else is real: dsh, the sandbox, the checks and the merge. dsh is installed if it is missing.
#[derive(clap::Args)]
pub struct DemoArgs {
    /// Where to build it
    #[arg(default_value = "autoknit-demo")]
    dir: PathBuf,
    /// Which one to build
    #[arg(long, value_enum, default_value_t = Example::Ledger)]
    example: Example,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Example {
    /// A bookkeeping command
    Ledger,
    /// A kanban board for the browser
    Corkboard,
}

impl Example {
    /// Its folder in examples/, and the command that tries what was built.
    fn facts(self) -> (&'static str, &'static str) {
        match self {
            Self::Ledger => ("ledger", "PYTHONPATH=src python3 -m ledger --help"),
            Self::Corkboard => {
                ("corkboard", "python3 -m venv .venv && .venv/bin/pip install -q . && .venv/bin/corkboard")
            }
        }
    }
}

pub async fn run(args: &DemoArgs, engine: &Engine, output: Output) -> Result<Exit> {
    let (name, trial) = args.example.facts();
    let example = Recording::bundled(name)?;
    let is_earlier_demo = std::fs::read_to_string(args.dir.join("PRD.md")).is_ok_and(|prd| prd == example.prd);
    if args.dir.exists() && !is_earlier_demo && !args.dir.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(Exit::BadInput.because(
            format!("{} holds other files", args.dir.display()),
            "Name a new folder: `autoknit demo FOLDER`.",
        ));
    }
    output.note(&format!("{REPLAYED}\n"));
    write_atomic(&args.dir.join("PRD.md"), &example.prd).context("cannot make the demo's folder")?;
    let dir = TaskDir::open(&args.dir)?;

    let model = ScriptedModel::start(None, move |request| example.reply(request))?;
    let flags = Flags { replay_url: Some(model.url.clone()), ..Flags::default() };
    let settings = Settings::at(dir.root(), &flags)?;
    let program = engine.unless_interrupted(engine.locate_or_install_dsh(&settings)).await?;
    let agent = Arc::new(Dsh::new(program, "none".into(), &dir.internal("dsh"))?);
    let exit = run::show(engine.clone().with_agent(agent).open(dir, flags)?.build().await?, &args.dir, output)?;
    if exit == Exit::Done {
        let merged = args.dir.join("merged");
        output.note(&format!(
            "\nThe answers were replayed, so nothing was paid: the tokens and their cost are simulated.\nTry what was built:\n  cd {} && {trial}",
            quoted(&merged)
        ));
    }
    Ok(exit)
}
