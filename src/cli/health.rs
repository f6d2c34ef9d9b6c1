use anyhow::Result;

use super::options::{ConfigFile, TaskDirArg};
use super::output::{Output, indented, lists, section, table};
use crate::engine::Engine;
use crate::health::{DeliveryHealth, Impact, PlanShape};
use crate::merge::trace::{TestStrength, Trace, TracedItem, TracedRequirement};
use crate::util::ModuleId;
use crate::util::error::Exit;
use crate::util::money::tokens_and_cost;
use crate::util::text::{bullets, clip, count, one_line};

/// Show the shape of the plan and the state of what was delivered. Calls no model
///
/// Of the plan: its depth, the modules that many depend on, sizes, and PRD sections that no module covers. Of the delivery: what no test shows, dependencies, unused
/// exports, density of tests and docs, planted faults, and each statement's items, tests and results.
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
    let trace = &delivery.by_statement;
    let mut text = format!(
        "{}\n{}",
        what_is_not_shown(trace),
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
    let strength = |TestStrength { module, score }: &TestStrength| {
        format!("  {module}: {} of {}\n", score.noticed, score.planted)
            + &score.survivors.iter().map(|fault| format!("      missed {}\n", one_line(fault))).collect::<String>()
    };
    text += &section(
        "Planted faults that the tests noticed",
        &trace.test_strength.iter().map(strength).collect::<String>(),
    );
    if trace.has_citations() {
        let shown = trace.requirements.iter().filter(|it| it.is_shown && !it.items.is_empty());
        return text + &section("Shown", &shown.map(describe_requirement).collect::<String>());
    }
    for section in &delivery.trace {
        let remark = if section.items.is_empty() { ": no module covers it" } else { "" };
        text += &format!("\nPRD section {}{remark}\n", section.section.as_deref().unwrap_or("(none)"));
        for item in &section.items {
            text += &format!("  {} {:<3} {:<9} {}\n", item.module, item.id, item.result, one_line(&item.text));
            if !item.tests.is_empty() {
                text += &format!("      {}\n", test_names(item));
            }
        }
    }
    text
}

fn what_is_not_shown(trace: &Trace) -> String {
    let list = |entries: &[String]| indented(&bullets(entries));
    let standing = Vec::from_iter(trace.found_in_use.iter().filter(|it| it.stands()).map(ToString::to_string));
    let not_shown = match trace.has_citations() {
        true => trace.not_shown().map(describe_requirement).collect(),
        false => "  The plan's items cite none of the PRD's statements, so no test can be traced to one.\n".to_owned(),
    };
    let lists = [("Faults found in use", &standing), ("Assumed, where the PRD is silent", &trace.assumptions)];
    let lists =
        lists.iter().filter(|(_, entries)| !entries.is_empty()).map(|(title, entries)| section(title, &list(entries)));
    section("Not shown by a test", &not_shown) + &lists.collect::<String>()
}

fn describe_requirement(TracedRequirement { id, result, text, items, .. }: &TracedRequirement) -> String {
    let lines = items
        .iter()
        .map(|item| format!("      {} {} {}", item.module, item.id, test_names(item)).trim_end().to_owned() + "\n");
    format!("  {id} ({}) {}\n{}", result.replace('_', " "), clip(text, 160), lines.collect::<String>())
}

fn test_names(item: &TracedItem) -> String {
    let names = item.tests.iter().map(|test| test.split_once("::").map_or(test.as_str(), |(_, name)| name));
    clip(&Vec::from_iter(names).join(", "), 300)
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
        format!(
            "Reworking those modules would take up to about {}.",
            tokens_and_cost(impact.estimated_tokens, impact.estimated_usd)
        )
    });
    format!("{}\n{reach}{}", impact.target, cost.unwrap_or_default())
}
