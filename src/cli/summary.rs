use std::path::Path;

use anyhow::Result;

use super::options::TaskDirArg;
use super::output::{Output, section, table};
use super::{question, specification};
use crate::engine::{self, command_for};
use crate::journal::name;
use crate::planner::Summary;
use crate::util::error::Exit;
use crate::util::money::Usd;
use crate::util::text::{clip, count, one_line, thousands};

/// Check task.yaml and show the plan. Calls no model
#[derive(clap::Args)]
pub struct SummaryArgs {
    #[command(flatten)]
    place: TaskDirArg,
    /// Also show the signatures that each module must offer
    #[arg(long)]
    contracts: bool,
}

pub fn run(args: &SummaryArgs, output: Output) -> Result<Exit> {
    let dir = args.place.open()?;
    let summary = engine::summary(&dir)?;
    show_with(
        &summary,
        &if args.contracts { contracts(&summary) } else { String::new() },
        &args.place.shown(&dir),
        output,
    )
}

pub fn show(summary: &Summary, shown_dir: &Path, output: Output) -> Result<Exit> {
    show_with(summary, "", shown_dir, output)
}

fn show_with(summary: &Summary, more: &str, dir: &Path, output: Output) -> Result<Exit> {
    let mut next = String::from("\n");
    if summary.is_behind {
        next += &format!(
            "The PRD or an answer has changed since this plan. `{}` brings it into line.\n",
            command_for("plan-only", dir)
        );
    }
    next += &format!(
        "Change it with `{}`, or build it with `{}`.",
        command_for("revise \"…\"", dir),
        command_for("run", dir)
    );
    output.result(summary, || describe(summary, Some(dir)) + more + &next)?;
    Ok(Exit::Done)
}

/// What a person can judge without reading code comes first. With the task's `dir`, it says how to answer a question.
pub fn describe(summary: &Summary, dir: Option<&Path>) -> String {
    let list =
        |entries: &[String]| entries.iter().map(|entry| format!("  - {}\n", one_line(entry))).collect::<String>();
    let (mut built, mut manual) = (String::new(), Vec::new());
    for module in &summary.modules {
        built += &format!("  {}: {}\n", one_line(&module.name), one_line(&module.objective));
        for item in &module.acceptance {
            match item.is_manual() {
                true => manual.push(format!("{} ({} {})", item.text, module.id, item.id)),
                false => built += &format!("    - {}\n", one_line(&item.text)),
            }
        }
    }
    let answered = summary.questions.iter().filter(|asked| asked.answer.is_some()).map(question::describe);
    [
        format!("{}: {}\n", summary.task, one_line(&summary.goal)),
        section("What will be built and tested", &built),
        section("What will not be built", &(list(&summary.will_not_have) + &list(&summary.out_of_scope))),
        section("What no item cites, which is left to the last auditor", &list(&summary.uncited)),
        section("What you have decided", &(answered.collect::<String>() + &list(&summary.revisions))),
        dir.map(|dir| question::assumptions(&summary.questions, dir)).unwrap_or_default(),
        section("What a person must check, since no test can", &list(&manual)),
        section("What will be installed and run", &needs(summary)),
        estimate(summary.estimated_tokens, summary.estimated_usd, &summary.priced_by),
        specification::describe(&summary.sources, &summary.attachments),
        modules(summary),
    ]
    .concat()
}

pub fn estimate(estimated_tokens: u64, estimated_usd: Option<Usd>, priced_by: &str) -> String {
    let cost = match estimated_usd {
        Some(cost) => format!("That is {cost} at {priced_by}."),
        None => format!("Its cost is unknown: {priced_by}."),
    };
    format!("\nEstimate: {} tokens, plus the model's reasoning and any repairs.\n{cost}\n", thousands(estimated_tokens))
}

fn needs(summary: &Summary) -> String {
    let services = Vec::from_iter(summary.services.iter().map(name));
    let lists = [
        ("Packages to be installed", &summary.packages),
        ("Programs needed", &summary.system_tools),
        ("Servers for the tests", &services),
    ];
    let given = lists.iter().filter(|(_, names)| !names.is_empty());
    let mut text: String = given.map(|(label, names)| format!("  {label}: {}\n", names.join(", "))).collect();
    for (key, commands) in summary.commands.named() {
        text.extend(
            commands.iter().map(|command| format!("  {}{} command: {command}\n", key[..1].to_uppercase(), &key[1..])),
        );
    }
    text.extend(summary.settings.as_ref().map(|settings| format!("  Settings in task.yaml: {settings}\n")));
    text
}

fn modules(summary: &Summary) -> String {
    let layers = summary.modules.last().map_or(0, |module| module.layer as usize);
    let mut text = format!(
        "\n{} in {}, about {} lines of {}\n",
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
    text + &match summary.uncovered_sections.is_empty() {
        true => "Every PRD section is covered.\n".to_owned(),
        false => format!(
            "PRD sections that no module covers (every executor gets them): {}\n",
            clip(&summary.uncovered_sections.join("; "), 600)
        ),
    }
}

fn contracts(summary: &Summary) -> String {
    let mut text = String::new();
    for module in &summary.modules {
        if module.contract.is_empty() {
            text += &format!("  {} has none, so any dependants wait for its code\n", module.id);
        }
        for (file, signatures) in &module.contract {
            text += &format!("  {} {file}\n", module.id);
            text.extend(signatures.iter().map(|signature| format!("      {signature}\n")));
        }
    }
    section("Contracts (what each module must offer)", &text)
}
