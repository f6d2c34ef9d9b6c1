use anyhow::Result;
use serde_json::json;

use super::{dry_run, manage};
use crate::cli::options::{PlanFlags, sentence};
use crate::cli::output::{Output, indented, table};
use crate::cli::question::is_approved;
use crate::engine::{Engine, TeamDraft};
use crate::harness::ProjectDir;
use crate::harness::design;
use crate::harness::manifest::{EFFORTS, ISOLATIONS, MODELS, PATTERNS, PRIMITIVES, Schedule, spelling};
use crate::harness::run::TeamTask;
use crate::harness::schedule::Timing;
use crate::util::error::{Exit, explain};
use crate::util::text::{bullets, count, one_line};

/// Analyze the project, plan a team in one model call, and on approval write and activate it
///
/// The plan is kept until it is approved, so the same command with --yes costs nothing more.
#[derive(clap::Args)]
pub struct HarnessNewArgs {
    /// What the team is for, such as "a team for API design, schema and tests"
    request: String,
    /// Approve the plan without being asked
    #[arg(short, long)]
    yes: bool,
    /// The team's name [default: the planner's choice]
    #[arg(long, value_parser = name)]
    name: Option<String>,
    /// Also give it read-only discovery runs: 30m, 6h, nightly, weekly, or five cron fields
    #[arg(long, value_name = "INTERVAL", value_parser = |text: &str| Timing::parse(text).map(|_| text.trim().to_owned()))]
    schedule: Option<String>,
    /// Replace existing files. A snapshot keeps them
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    flags: PlanFlags,
}

fn name(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_lowercase()).filter(|name| design::is_new_name(name)).ok_or(design::NAME_RULE)
}

pub async fn run(project_dir: &ProjectDir, args: &HarnessNewArgs, engine: &Engine, output: Output) -> Result<Exit> {
    let request = sentence(&args.request, "a team")?;
    let mut team = engine.draft_team(project_dir, request, args.flags.flags()).await?;
    if let Some(spent) = team.spent {
        output.note(&format!("Planning this request has taken {spent}.\n"));
    }
    let manifest = &mut team.draft.manifest;
    manifest.name = args.name.clone().unwrap_or(manifest.name.clone());
    manifest.request = Some(request.to_owned());
    manifest.schedule = args.schedule.clone().map(|interval| Schedule { interval, persists: true });
    let (name, files, kept) = (manifest.name.clone(), team.files()?, &team.path);
    let listed = bullets(&files.keys().collect::<Vec<_>>());
    output.note(&format!(
        "{}\nFiles\n{}\nThe prompts are in {}, which you may edit.",
        describe(&team),
        indented(&listed),
        kept.display()
    ));
    team.require_room(project_dir, args.force)?;
    if !args.yes && !is_approved("Write and activate this team?", output).await? {
        let next =
            "Nothing was written. To accept it, run the same command with --yes; to plan anew, reword the request.";
        output.result(
            &json!({"status": "needs_approval", "name": name, "draft": kept, "analysis": team.analysis}),
            || next.into(),
        )?;
        return Ok(Exit::NeedsPerson);
    }

    let (snapshot, former) = team.activate(project_dir, args.force)?;
    output.note(&format!("\nWrote {}; doctor finds no error. Dry run:", count(files.len(), "file")));
    let harness = project_dir.load(&name)?;
    let preview = engine.preview_team(&harness, &TeamTask::new(&harness, request, false), &args.flags.flags()).await;
    output.note(&match &preview {
        Ok(preview) => dry_run::describe(preview),
        Err(error) => format!("It could not be made: {}", explain(error).cause),
    });
    let timer = harness.manifest.schedule.as_ref().map(|_| manage::timer(&harness)).transpose()?;
    let result = json!({
        "status": "active", "name": name, "files": files.keys().collect::<Vec<_>>(), "snapshot": snapshot,
        "analysis": team.analysis, "dry_run": preview.ok(), "schedule": timer.as_ref().map(|(line, _)| line),
    });
    output.result(&result, || {
        let instead = former.map(|former| format!(", in place of {former}")).unwrap_or_default();
        format!(
            "{name} is active{instead}: `run` and `change` in this project now work with it.\n\
             Give it a task with `autoknit harness run \"…\"`, or /harness:{name} in Claude Code.\n{}",
            timer.map(|(_, text)| format!("\n{text}")).unwrap_or_default()
        )
    })?;
    Ok(Exit::Done)
}

fn describe(team: &TeamDraft) -> String {
    let manifest = &team.draft.manifest;
    let members = manifest.members.iter().zip(&team.routes).map(|(member, route)| {
        let (primitive, isolation) =
            (spelling(&PRIMITIVES, member.primitive), spelling(&ISOLATIONS, member.is_isolated));
        let asked = format!("{}, {}", spelling(&MODELS, member.model), spelling(&EFFORTS, member.effort));
        let effort = crate::journal::name(route.effort);
        [member.role.as_str(), primitive, isolation, &route.label(), &effort, &asked, &member.description].map(one_line)
    });
    let dimensions = manifest.contract.iter().map(|own| {
        let how = own.command.as_ref().map_or_else(
            || format!("judged by {}: {}", team.scorer.label(), own.criterion.as_deref().unwrap_or_default()),
            |command| format!("run: $ {command}"),
        );
        [one_line(&own.name), own.threshold.to_string(), if own.must_pass { "yes" } else { "no" }.into(), how]
    });
    let goals = manifest
        .members
        .iter()
        .filter_map(|member| Some(format!("{} works until: $ {}\n", member.role, member.goal.as_ref()?)));
    let patterns: Vec<&str> = manifest.patterns.iter().map(|pattern| spelling(&PATTERNS, *pattern)).collect();
    format!(
        "Team {}: {}\nPatterns: {}\n\n{}{}\n{}",
        manifest.name,
        one_line(&manifest.domain),
        patterns.join(", "),
        table(["role", "primitive", "isolation", "model", "effort", "in the manifest", "field"], members),
        goals.collect::<String>(),
        table(["dimension", ">threshold", "must pass", "how"], dimensions),
    )
}
