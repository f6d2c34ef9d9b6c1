use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use super::dry_run::{DryRun, dry_run};
use super::{manage, settings};
use crate::agent::Crew;
use crate::base::error::{Exit, explain};
use crate::base::fs::{MEGABYTE, read_text};
use crate::base::task_dir::TaskDir;
use crate::base::text::{bullets, count, one_line, thousands};
use crate::cli::options::{PlanFlags, sentence};
use crate::cli::output::{Output, indented, lists, table};
use crate::cli::plan_only::with_progress;
use crate::cli::question::is_approved;
use crate::cli::repo::elsewhere;
use crate::cli::setup;
use crate::config::Settings;
use crate::harness::Site;
use crate::harness::analysis::{self, Analysis};
use crate::harness::design::{self, Draft};
use crate::harness::doctor::{self, Severity};
use crate::harness::manifest::{EFFORTS, ISOLATIONS, MODELS, Manifest, PATTERNS, PRIMITIVES, Schedule, spelling};
use crate::harness::schedule::Timing;
use crate::harness::snapshot::Edits;
use crate::journal::{Journal, Registry};
use crate::repo::Store;

/// Analyze the project, plan a team in one model call, and on approval write and activate it
///
/// The plan is kept until it is approved, so the same command with --yes costs nothing more.
#[derive(clap::Args)]
pub struct Args {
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

pub async fn run(site: &Site, args: &Args, output: Output) -> Result<Exit> {
    let (request, settings) = (sentence(&args.request, "a team")?, settings(site, &args.flags.overrides())?);
    let path = elsewhere(&site.root, &format!("team {request}"), "new team");
    std::fs::create_dir_all(&path)?;
    let dir = TaskDir::open(&path)?;
    let (mut draft, analysis) = plan(site, &dir, request, &settings, output).await?;
    let manifest = &mut draft.manifest;
    manifest.name = args.name.clone().unwrap_or(manifest.name.clone());
    manifest.request = Some(request.to_owned());
    manifest.schedule = args.schedule.clone().map(|interval| Schedule { interval, persists: true });
    let (name, files, kept) = (manifest.name.clone(), draft.files(&analysis)?, design::draft_path(&dir));
    let listed = bullets(&files.keys().collect::<Vec<_>>());
    output.note(&format!(
        "{}\nFiles\n{}\nThe prompts are in {}, which you may edit.",
        describe(&draft.manifest),
        indented(&listed),
        kept.display()
    ));
    require_room(site, &name, &files, args.force)?;
    if !args.yes && !is_approved("Write and activate this team?", output).await? {
        let next =
            "Nothing was written. To accept it, run the same command with --yes; to plan anew, reword the request.";
        output
            .result(&json!({"status": "needs_approval", "name": name, "draft": kept, "analysis": analysis}), || {
                next.into()
            })?;
        return Ok(Exit::NeedsPerson);
    }

    let (snapshot, former) = site.update(|records| {
        require_room(site, &name, &files, args.force)?;
        let snapshot = site.change(&files)?;
        if let Some(finding) = doctor::examine(site, &name).iter().find(|finding| finding.severity == Severity::Error) {
            site.restore(&snapshot, true)?;
            let next_step =
                format!("Nothing was written. Correct that or {}, and run the command again.", kept.display());
            return Err(Exit::BadInput.because(finding.message.clone(), next_step));
        }
        Ok((snapshot, records.active.replace(name.clone()).filter(|former| *former != name)))
    })?;
    std::fs::rename(&kept, kept.with_file_name("approved-team.yaml"))?;
    output.note(&format!("\nWrote {}; doctor finds no error. Dry run:", count(files.len(), "file")));
    let harness = site.load(&name)?;
    let trial = dry_run(&harness, &settings, false).await;
    output.note(
        &trial
            .as_ref()
            .map_or_else(|error| format!("It could not be made: {}", explain(error).cause), DryRun::describe),
    );
    let timer = harness.manifest.schedule.as_ref().map(|_| manage::timer(&harness)).transpose()?;
    let result = json!({
        "status": "active", "name": name, "files": files.keys().collect::<Vec<_>>(), "snapshot": snapshot,
        "analysis": analysis, "dry_run": trial.ok(), "schedule": timer.as_ref().map(|(line, _)| line),
    });
    output.result(&result, || {
        let instead = former.map(|former| format!(", in place of {former}")).unwrap_or_default();
        format!(
            "{name} is active{instead}: `run` and `change` in this project now work with it.\n\
             Give it a task with `autoknit harness run {name} \"…\"`, or /harness:{name} in Claude Code.\n{}",
            timer.map(|(_, text)| format!("\n{text}")).unwrap_or_default()
        )
    })?;
    Ok(Exit::Done)
}

async fn plan(
    site: &Site,
    dir: &TaskDir,
    request: &str,
    settings: &Settings,
    output: Output,
) -> Result<(Draft, Analysis)> {
    let (journal, scratch) = (Arc::new(Journal::open(dir)?), dir.scratch()?);
    // There is nothing to build here.
    Registry::of_this_machine().remove(dir);
    let store = Store::open_bare(scratch.path())?;
    let files = site.checkout()?.files(&store)?;
    let analysis = analysis::analyse(site, &store, &files)?;
    let languages: Vec<String> =
        analysis.languages.iter().map(|(name, lines)| format!("{name} {}", thousands(*lines as u64))).collect();
    let [frameworks, agents, skills] =
        [&analysis.frameworks, &analysis.agents, &analysis.skills].map(|set| Vec::from_iter(set.clone()));
    let folders = Vec::from_iter(analysis.folders.keys().cloned());
    let facts = [
        ("lines", &languages),
        ("frameworks", &frameworks),
        ("folders", &folders),
        ("tests", &analysis.test_commands),
        ("agents", &agents),
        ("skills", &skills),
    ];
    output.note(&format!("{}: {}\n{}", site.root.display(), count(analysis.files, "file"), lists(facts)));
    let path = design::draft_path(dir);
    if !path.exists() {
        let crew = Crew::new(setup::agent(settings, dir)?, settings.clone(), Arc::clone(&journal));
        with_progress(&crew, output, design::plan(dir, &crew, (&store, &files), &analysis, request)).await?;
        let spent = journal.view(|state| state.tokens.total.show_billable());
        output.note(&format!("Planning this request has taken {spent} billable tokens.\n"));
    }
    let draft = Draft::parse(&read_text(&path, MEGABYTE)?, &analysis).map_err(|errors| {
        let cause = format!("{} is not a valid team:\n{}", path.display(), bullets(&errors));
        Exit::BadInput.because(cause, "Correct it, or delete it to plan anew.")
    })?;
    Ok((draft, analysis))
}

fn require_room(site: &Site, name: &str, files: &Edits, force: bool) -> Result<()> {
    let mut taken: indexmap::IndexSet<String> = files.keys().filter(|path| site.has(path)).cloned().collect();
    taken.extend(site.manifest_path(name));
    if force || taken.is_empty() {
        return Ok(());
    }
    let cause = format!("these files exist already:\n{}", bullets(&Vec::from_iter(taken)));
    Err(Exit::BadInput.because(cause, "Nothing was written, and the plan is kept. Give another --name, or --force."))
}

fn describe(manifest: &Manifest) -> String {
    let members = manifest.members.iter().map(|member| {
        let isolation = spelling(&ISOLATIONS, member.is_isolated);
        let (primitive, effort, model) = (
            spelling(&PRIMITIVES, member.primitive),
            spelling(&EFFORTS, member.effort),
            spelling(&MODELS, member.model),
        );
        [member.role.as_str(), primitive, isolation, effort, model, &member.description].map(one_line)
    });
    let dimensions = manifest.contract.iter().map(|own| {
        let how = own.command.as_ref().map_or_else(
            || format!("reviewer: {}", own.criterion.as_deref().unwrap_or_default()),
            |command| format!("$ {command}"),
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
        table(["role", "primitive", "isolation", "effort", "model", "field"], members),
        goals.collect::<String>(),
        table(["dimension", ">threshold", "must pass", "scored by"], dimensions),
    )
}
