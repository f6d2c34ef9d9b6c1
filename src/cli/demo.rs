use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::options::quoted;
use super::output::Output;
use super::signals::unless_interrupted;
use super::{doctor, run};
use crate::agent::dsh::Dsh;
use crate::base::error::Exit;
use crate::base::fs::write_atomic;
use crate::base::task_dir::TaskDir;
use crate::config::{DSH, Overrides, Settings};
use crate::replay::{Recording, ScriptedModel};

const REPLAYED: &str = "This is a demo. The model's answers are replayed from a recording on loopback: no key is needed and nothing is billed.";

/// Build the bundled example with replayed model answers. Needs no key
///
/// Everything else is real: dsh, the sandbox, the checks and the merge. dsh is installed if it is missing.
#[derive(clap::Args)]
pub struct Args {
    /// Where to build it
    #[arg(default_value = "autoknit-demo")]
    dir: PathBuf,
}

pub async fn run(args: &Args, output: Output, interrupt: &CancellationToken) -> Result<Exit> {
    let example = Recording::example()?;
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
    let route = json!({"agent": DSH, "base_url": model.url, "provider": "deepseek-official", "model": "replayed"});
    let models: Value =
        ["planner", "executor", "auditor", "split", "stronger"].into_iter().map(|role| (role, route.clone())).collect();
    let overrides = Overrides { file: None, flags: json!({"models": models}) };
    let settings = Settings::load(dir.root(), Value::Null, &overrides)?;
    let program = unless_interrupted(interrupt, doctor::locate_or_install(&settings, output)).await?;
    let agent = Arc::new(Dsh::new(program, "none".into(), &settings, &dir.internal("dsh"))?);
    let exit = run::build(&dir, &args.dir, &overrides, Some(agent), output, interrupt).await?;
    if exit == Exit::Done {
        let merged = args.dir.join("merged");
        output.note(&format!("\nThe answers were replayed, and the token counts are simulated. Try what was built:\n  cd {} && PYTHONPATH=src python3 -m ledger --help", quoted(&merged)));
    }
    Ok(exit)
}
