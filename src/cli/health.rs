use anyhow::Result;

use super::options::{ConfigFile, TaskDirArg};
use super::output::{Output, lists, table};
use crate::engine::Engine;
use crate::health::{DeliveryHealth, Impact, PlanShape};
use crate::util::ModuleId;
use crate::util::error::Exit;
use crate::util::text::{clip, count, one_line, thousands};

/// Show the shape of the plan and the state of what was delivered. Calls no model
///
/// Of the plan: its depth, the modules that many depend on, sizes, and PRD sections that no module covers. Of the delivery: dependencies, unused exports, density of
/// tests and docs, and each PRD section's items, tests and results.
#[derive(clap::Args)]
pub struct HealthArgs {
    #[command(flatten)]
    place: TaskDirArg,
    /// Forecast what a change to this file, folder or declaration would reach
    #[arg(long, value_name = "PATH|SYMBOL")]
    impact: Option<String>,
    #[command(flatten)]
    file: ConfigFile,
}

pub fn run(args: &HealthArgs, engine: &Engine, output: Output) -> Result<Exit> {
    let mut task = engine.open(args.place.open()?, args.file.flags())?;
    if let Some(target) = &args.impact {
        let impact = task.impact(target)?;
        output.result(&impact, || describe_impact(&impact))?;
        return Ok(Exit::Done);
    }
    let (health, edit) = task.health()?;
    let unbuilt = edit.map_or("\nNothing is built yet.".into(), |edit| format!("\nThe delivery is not shown: {edit}."));
    output.result(&health, || {
        describe_plan(&health.plan) + &health.delivery.as_ref().map_or(unbuilt, describe_delivery)
    })?;
    Ok(Exit::Done)
}

fn describe_plan(plan: &PlanShape) -> String {
    let hubs: Vec<String> = plan.hubs.iter().map(|hub| format!("{} ({} dependants)", hub.id, hub.dependants)).collect();
    let findings = lists(&[
        ("much depended on", &hubs),
        ("too large", &plan.too_large),
        ("too small", &plan.too_small),
        ("no contract", &plan.without_contract),
        ("PRD sections that no module covers", &plan.uncovered_sections),
    ]);
    format!("Plan: {}, {} deep and {} wide\n{findings}", count(plan.modules, "module"), plan.depth, plan.width)
}

fn describe_delivery(delivery: &DeliveryHealth) -> String {
    let rows = delivery.modules.iter().map(|module| {
        [
            module.id.to_string(),
            one_line(&module.name),
            module.source_lines.to_string(),
            module.tests.to_string(),
            format!("{:.2}", module.test_density),
            format!("{:.0}%", 100.0 * module.doc_density),
            Vec::from_iter(module.real_dependencies.iter().map(ModuleId::as_str)).join(", "),
        ]
    });
    let mut text = format!(
        "\n{}",
        table(["id", "module", ">lines", ">tests", ">test lines per line", ">documented", "imports from"], rows)
    );
    for module in &delivery.modules {
        let [unused, undeclared] =
            [&module.unused_dependencies, &module.undeclared_dependencies].map(|ids| Vec::from_iter(ids.clone()));
        let findings = lists(&[
            ("declared, not imported", &unused),
            ("imported, not declared", &undeclared),
            ("unused exports", &module.unused_exports),
        ]);
        if !findings.is_empty() {
            text += &format!("\n{}\n{findings}", module.id);
        }
    }
    for section in &delivery.trace {
        let remark = if section.items.is_empty() { ": no module covers it" } else { "" };
        text += &format!("\nPRD section {}{remark}\n", section.section.as_deref().unwrap_or("(none)"));
        for item in &section.items {
            let tests: Vec<&str> =
                item.tests.iter().map(|test| test.split_once("::").map_or(test.as_str(), |(_, name)| name)).collect();
            text += &format!("  {} {:<3} {:<9} {}\n", item.module, item.id, item.result, one_line(&item.text));
            if !tests.is_empty() {
                text += &format!("      {}\n", clip(&tests.join(", "), 300));
            }
        }
    }
    text
}

fn describe_impact(impact: &Impact) -> String {
    let reach = lists(&[
        ("declared in", &impact.defined_in),
        ("used by", &impact.direct),
        ("in the declarations", &impact.symbols),
        ("and through them by", &impact.indirect),
        ("tests", &impact.tests),
        ("modules", &impact.modules),
        ("re-tested", &impact.retested),
    ]);
    let cost = (impact.estimated_tokens > 0).then(|| {
        format!("Reworking those modules would take up to about {} tokens.", thousands(impact.estimated_tokens))
    });
    format!("{}\n{reach}{}", impact.target, cost.unwrap_or_default())
}
