use std::path::Path;

use anyhow::Result;

use super::options::TaskDirArg;
use super::output::{Output, table};
use crate::planner::Summary;
use crate::util::error::Exit;
use crate::util::text::{command_for, count, one_line, thousands};

/// Check task.yaml and show the plan. Calls no model
#[derive(clap::Args)]
pub struct SummaryArgs {
    #[command(flatten)]
    place: TaskDirArg,
}

pub fn run(args: &SummaryArgs, output: Output) -> Result<Exit> {
    show(&Summary::load(&args.place.open()?)?, &args.place.dir, output)
}

pub fn show(summary: &Summary, shown_dir: &Path, output: Output) -> Result<Exit> {
    let next = format!("\nReview task.yaml, then build it with `{}`.", command_for("run", shown_dir));
    output.result(summary, || describe(summary) + &next)?;
    Ok(Exit::Done)
}

pub fn describe(summary: &Summary) -> String {
    let layers = summary.modules.last().map_or(0, |module| module.layer as usize);
    let mut text = format!(
        "{}: {}\n{} in {}, about {} lines of {}\n\n",
        summary.task,
        one_line(&summary.goal),
        count(summary.modules.len(), "module"),
        count(layers, "layer"),
        thousands(summary.total_lines),
        summary.language,
    );
    let rows = summary.modules.iter().map(|module| {
        let (lines, items) = (thousands(module.estimate_lines), module.acceptance.len().to_string());
        [
            module.layer.to_string(),
            module.id.to_string(),
            one_line(&module.name),
            lines,
            items,
            module.dependencies.join(", "),
        ]
    });
    text += &table([">layer", "id", "module", ">lines", ">items", "depends on"], rows);
    text += "\nContracts (what each module must offer)\n";
    for module in &summary.modules {
        if module.contract.is_empty() {
            text += &format!("  {} has none, so any dependants wait for its code\n", module.id);
        }
        for (file, signatures) in &module.contract {
            text += &format!("  {} {file}\n", module.id);
            text.extend(signatures.iter().map(|signature| format!("      {signature}\n")));
        }
    }
    text += &match summary.uncovered_sections.is_empty() {
        true => "\nEvery PRD section is covered.\n".to_owned(),
        false => format!(
            "\nPRD sections that no module covers (every executor gets them): {}\n",
            summary.uncovered_sections.join("; ")
        ),
    };
    if !summary.packages.is_empty() {
        text += &format!("Packages to be installed: {}\n", summary.packages.join(", "));
    }
    for (key, commands) in summary.commands.named() {
        text.extend(
            commands.iter().map(|command| format!("{}{} command: {command}\n", key[..1].to_uppercase(), &key[1..])),
        );
    }
    if let Some(settings) = &summary.settings {
        text += &format!("Settings in task.yaml: {settings}\n");
    }
    text + &format!(
        "Estimate: {} tokens, plus the model's reasoning and any repairs.\n",
        thousands(summary.estimated_tokens)
    )
}
