//! What a team would do, and how the contract's commands fare now. No model is called.

use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use crate::base::task_dir::TaskDir;
use crate::checks::measure;
use crate::cli::output::table;
use crate::cli::setup;
use crate::cli::status::scores;
use crate::config::{Effort, Settings};
use crate::harness::flow::{Duty, Flow};
use crate::harness::{Harness, run};
use crate::journal::{Journal, Score, name};

#[derive(Serialize)]
pub struct DryRun {
    steps: Vec<PlannedStep>,
    /// Of the contract's commands, on the project as it is.
    scores: Vec<Score>,
}

#[derive(Serialize)]
struct PlannedStep {
    id: String,
    duty: Duty,
    after: Vec<String>,
    works: &'static str,
    model: String,
    effort: Effort,
}

pub async fn dry_run(harness: &Harness, settings: &Settings, is_discovery: bool) -> Result<DryRun> {
    let team = harness.team(settings)?;
    let flow = Flow::new(&harness.manifest, &team, is_discovery);
    let steps = flow.steps().into_iter().map(|step| {
        let route = team.specialists[step.member].route.clone();
        let works = match (flow.writes(&step), flow.member(&step).is_isolated) {
            _ if matches!(step.duty, Duty::Lead | Duty::FanOut) => "through others",
            (false, _) => "read-only",
            (true, false) => "in place",
            (true, true) => "in a worktree",
        };
        PlannedStep {
            id: step.id,
            duty: step.duty,
            after: step.dependencies,
            works,
            model: route.model,
            effort: route.effort,
        }
    });
    let mut trial = DryRun { steps: steps.collect(), scores: Vec::new() };
    if team.contract.iter().any(|dimension| dimension.command.is_some()) {
        let folder = tempfile::tempdir()?;
        let dir = TaskDir::open(folder.path())?;
        let project = run::project(
            &dir,
            harness,
            settings.clone(),
            Arc::new(Journal::open(&dir)?),
            setup::sandbox(settings).await?,
        )?;
        trial.scores = measure::by_commands(&project, &project.base.files, &team.contract).await?;
    }
    Ok(trial)
}

impl DryRun {
    pub fn describe(&self) -> String {
        let row = |step: &PlannedStep| {
            [
                step.id.clone(),
                name(step.duty).replace('_', " "),
                step.works.into(),
                step.model.clone(),
                name(step.effort),
                step.after.join(", "),
            ]
        };
        let warning = "A must-pass command fails already, so every task would have to mend that. If the command is at fault, correct it in the manifest.\n";
        table(["step", "duty", "works", "model", "effort", "after"], self.steps.iter().map(row))
            + &scores(&self.scores)
            + if self.scores.iter().any(Score::refuses) { warning } else { "" }
    }
}
