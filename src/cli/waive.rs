use anyhow::Result;
use serde_json::json;

use super::options::{ConfigFile, TaskDirArg};
use super::output::{Output, indented};
use crate::engine::{Engine, command_for};
use crate::util::error::Exit;
use crate::util::text::bullets;

const MAX_SHOWN: usize = 20;

/// Do without the tests of an existing repository that cannot pass in the sandbox. Calls no model
///
/// A task stops if its change could break such a test unseen. This waives those that the task stopped for, in this and every later task of that repository.
#[derive(clap::Args)]
pub struct WaiveArgs {
    #[command(flatten)]
    place: TaskDirArg,
    /// Only this test, test file or command. May be repeated
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// Take waivers back: all of them, or those named with --only
    #[arg(long)]
    undo: bool,
    #[command(flatten)]
    file: ConfigFile,
}

pub fn run(args: &WaiveArgs, engine: &Engine, output: Output) -> Result<Exit> {
    let waived = engine.open(args.place.open()?, args.file.flags())?.waive(&args.only, args.undo)?;
    output.result(&json!({"waived": waived}), || {
        let mut shown: Vec<String> = waived.iter().take(MAX_SHOWN).cloned().collect();
        shown.extend(
            (waived.len() > MAX_SHOWN).then(|| format!("and {} more; --json lists all", waived.len() - MAX_SHOWN)),
        );
        match waived.is_empty() {
            true => "Nothing is waived in this repository.".into(),
            false => format!(
                "Waived in this repository:\n{}Carry on with `{}`.",
                indented(&bullets(&shown)),
                command_for("run", &args.place.dir)
            ),
        }
    })?;
    Ok(Exit::Done)
}
