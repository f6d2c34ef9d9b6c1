use anyhow::Result;
use schemars::generate::SchemaSettings;

use super::output::Output;
use crate::config::{Settings, python_autoknit};
use crate::spec::Plan;
use crate::util::error::Exit;

/// Print the JSON Schema of task.yaml or of the settings, for editors and agents
///
/// It covers keys and types. `autoknit summary` also checks that a plan makes sense.
#[derive(clap::Args)]
pub struct SchemaArgs {
    #[arg(value_enum, default_value = "task")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// task.yaml
    Task,
    /// config.yml and dflow.yaml
    Settings,
}

pub fn run(args: &SchemaArgs, output: Output) -> Result<Exit> {
    // The newest draft that editors' YAML tools all read.
    let generator = SchemaSettings::draft07().into_generator();
    let mut schema = match args.format {
        Format::Task => generator.into_root_schema_for::<Plan>(),
        Format::Settings => generator.into_root_schema_for::<Settings>(),
    }
    .to_value();
    python_autoknit::allow_in_schema(&mut schema);
    output.verbatim(&schema, || format!("{schema:#}"))?;
    Ok(Exit::Done)
}
