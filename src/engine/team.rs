//! Planning a specialist team for a project, and having it do a task.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexSet;
use serde::Serialize;

use super::locate::under_the_home;
use super::{Engine, Progress, Task};
use crate::config::{Effort, Flags, Role, Route, Settings};
use crate::gates::team_commands::{self, FirstTrial};
use crate::git::Store;
use crate::harness::analysis::{self, ProjectAnalysis};
use crate::harness::design::{self, Draft};
use crate::harness::doctor::{self, Severity};
use crate::harness::findings::FindingNews;
use crate::harness::flow::{Duty, Flow};
use crate::harness::manifest::Member;
use crate::harness::run::{self, TeamForecast, TeamRun, TeamTask};
use crate::harness::snapshot::Edits;
use crate::harness::{Harness, ProjectDir, learning};
use crate::journal::{Account, Journal, Score, Snapshot, Status, TaskRegistry, now_ms};
use crate::sandbox::keep_awake;
use crate::util::ModuleId;
use crate::util::error::Exit;
use crate::util::fs::{MEGABYTE, read_text};
use crate::util::task_dir::TaskDir;
use crate::util::text::{bullets, clip};

/// A team that is planned, and waits for approval.
pub struct TeamDraft {
    pub draft: Draft,
    pub analysis: ProjectAnalysis,
    /// The file that holds it, which the user may edit.
    pub path: PathBuf,
    /// The model that each specialist will get under the present settings, and the one that scores their work.
    pub routes: Vec<Route>,
    pub scorer: Route,
    /// What planning it has cost, if that was done just now.
    pub spent: Option<Account>,
}

impl TeamDraft {
    /// What would be written to the project.
    pub fn files(&self) -> Result<Edits> {
        self.draft.files(&self.analysis)
    }

    /// Fails if any of those is there already, unless it may be replaced.
    pub fn require_room(&self, project_dir: &ProjectDir, may_replace: bool) -> Result<()> {
        let mut taken: IndexSet<String> = self.files()?.into_keys().filter(|path| project_dir.has(path)).collect();
        taken.extend(project_dir.manifest_path(&self.draft.manifest.name));
        if may_replace || taken.is_empty() {
            return Ok(());
        }
        let cause = format!("these files exist already:\n{}", bullets(&Vec::from_iter(taken)));
        Err(Exit::BadInput
            .because(cause, "Nothing was written, and the plan is kept. Give another --name, or --force."))
    }

    /// Writes the team, and makes it the active one. Returns the snapshot of what was there, and the team that was active.
    pub fn activate(&self, project_dir: &ProjectDir, may_replace: bool) -> Result<(String, Option<String>)> {
        let name = &self.draft.manifest.name;
        let outcome = project_dir.update(|records| {
            self.require_room(project_dir, may_replace)?;
            let snapshot = project_dir.change(&self.files()?)?;
            if let Some(error) =
                doctor::examine(project_dir, name).iter().find(|finding| finding.severity == Severity::Error)
            {
                project_dir.restore(&snapshot, true)?;
                let next_step =
                    format!("Nothing was written. Correct that or {}, and run the command again.", self.path.display());
                return Err(Exit::BadInput.because(error.message.clone(), next_step));
            }
            Ok((snapshot, records.active.replace(name.clone()).filter(|former| former != name)))
        })?;
        std::fs::rename(&self.path, self.path.with_file_name("approved-team.yaml"))?;
        Ok(outcome)
    }
}

/// What a team would do, and how the commands of its contract fare on the project as it is.
#[derive(Serialize)]
pub struct TeamPreview {
    pub steps: Vec<PlannedStep>,
    #[serde(flatten)]
    pub forecast: TeamForecast,
    /// The project's own, which a run sets up and holds the work to.
    pub commands: Vec<String>,
    /// Of the dimensions that need no model, as the project is.
    pub scores: Vec<Score>,
    /// The dimensions that a model will judge.
    pub judged: Vec<String>,
    /// What fails already, and what that means for a run.
    pub notes: Vec<String>,
    /// Why a run would stop before its first call.
    pub obstacles: Vec<String>,
}

/// A step of a team's run, before it is taken.
#[derive(Serialize)]
pub struct PlannedStep {
    pub id: ModuleId,
    pub duty: Duty,
    pub after: Vec<ModuleId>,
    pub works: &'static str,
    pub model: String,
    pub effort: Effort,
}

/// How a team's run ended.
#[derive(Serialize)]
pub struct TeamOutcome {
    #[serde(flatten)]
    pub snapshot: Snapshot,
    pub task_dir: PathBuf,
    /// Paths in the project.
    pub changed: Vec<String>,
    #[serde(flatten)]
    pub findings: FindingNews,
    #[serde(skip)]
    pub exit: Exit,
    #[serde(skip)]
    pub order: TeamTask,
    #[serde(skip)]
    pub overdue_proposals: usize,
}

impl Engine {
    /// One planner call. Its answer is kept, so the same request costs nothing more.
    pub async fn draft_team(&self, project_dir: &ProjectDir, request: &str, flags: Flags) -> Result<TeamDraft> {
        let path = under_the_home(&project_dir.root, &format!("team {request}"), "new team");
        std::fs::create_dir_all(&path)?;
        let mut task = self.open_with(&project_dir.root, TaskDir::open(&path)?, None, flags)?;
        let (journal, scratch) = (task.journal()?, task.dir.scratch()?);
        // There is nothing to build here.
        TaskRegistry::of_this_machine().remove(&task.dir);
        let store = Store::open_bare(scratch.path())?;
        let files = project_dir.checkout()?.files(&store)?;
        let analysis = analysis::analyse(project_dir, &store, &files)?;
        self.publish(Progress::Analysed(&project_dir.root, &analysis));
        let (path, mut spent) = (design::draft_path(&task.dir), None);
        if !path.exists() {
            let pool = task.pool()?;
            task.planning(design::plan(&task.dir, &pool, (&store, &files), &analysis, request)).await?;
            spent = Some(journal.view(|state| state.tokens.total));
        }
        let draft = Draft::parse(&read_text(&path, MEGABYTE)?, &analysis).map_err(|errors| {
            let cause = format!("{} is not a valid team:\n{}", path.display(), bullets(&errors));
            Exit::BadInput.because(cause, "Correct it, or delete it to plan anew.")
        })?;
        let route = |member: &Member| task.settings.specialist_route(member.model, member.effort);
        let (routes, scorer) =
            (draft.manifest.members.iter().map(route).collect(), task.settings.models.route(Role::Auditor));
        Ok(TeamDraft { draft, analysis, path, routes, scorer, spent })
    }

    /// Calls no model.
    pub async fn preview_team(&self, harness: &Harness, order: &TeamTask, flags: &Flags) -> Result<TeamPreview> {
        let settings = Settings::at(&harness.project_dir.root, flags)?;
        let team = harness.team(&settings)?;
        let flow = Flow::new(&harness.manifest, &team, order.discovery);
        let steps = flow.steps().into_iter().map(|step| {
            let route = team.specialists[step.member].route.clone();
            let works = match (flow.writes(&step), flow.member(&step).is_isolated) {
                _ if matches!(step.duty, Duty::Lead | Duty::FanOut) => "through others",
                (false, _) => "read-only",
                (true, false) => "in place",
                (true, true) => "in a worktree",
            };
            let (id, duty, after) = (step.id, step.duty, step.dependencies);
            PlannedStep { id, duty, after, works, model: route.model, effort: route.effort }
        });
        let (steps, folder) = (steps.collect(), tempfile::tempdir()?);
        let (dir, sandbox) = (TaskDir::open(folder.path())?, self.sandbox(&settings).await?);
        let project = run::project(&dir, harness, settings, Arc::new(Journal::open(&dir)?), sandbox)?;
        let first = team_commands::try_first(&project, &flow.own_goals()).await?;
        let (mut obstacles, mut judged) = (first.obstacles(), Vec::new());
        let FirstTrial { mut scores, mut notes, .. } = first;
        if let Some(existing) = project.existing.as_ref().filter(|_| !scores.is_empty() || !obstacles.is_empty())
            && let Some(said) = &project.prepared(existing).await?.fault
        {
            // The setup agent may yet supply what they lack.
            obstacles.clear();
            notes.push(format!(
                "the project's set-up fails, so a run first asks the setup agent:\n{}",
                clip(said, 1000)
            ));
        }
        let mut commands = project.commands().lines();
        // It has nothing to pass.
        if order.discovery {
            [&mut commands, &mut notes, &mut obstacles].into_iter().for_each(Vec::clear);
        }
        for dimension in team.contract.iter().filter(|own| own.command.is_none() && !order.discovery) {
            match team_commands::own_commands_for(&project, dimension) {
                None => judged.push(dimension.name.clone()),
                Some(_) => scores.extend(team_commands::score_by_name(&project, dimension).await?),
            }
        }
        let forecast = TeamForecast::of(&project, &flow, &order.task)?;
        Ok(TeamPreview { steps, forecast, commands, scores, judged, notes, obstacles })
    }

    /// Carries on the latest unfinished run of the same order, unless `is_fresh`.
    pub async fn run_team(
        &self,
        harness: &Harness,
        order: TeamTask,
        flags: Flags,
        is_fresh: bool,
    ) -> Result<TeamOutcome> {
        let settings = Settings::at(&harness.project_dir.root, &flags)?;
        let nodes = run::nodes(&Flow::new(&harness.manifest, &harness.team(&settings)?, order.discovery), &settings);
        let dir = match order.unfinished(&nodes)? {
            Some(dir) if !is_fresh => dir,
            _ => {
                let label = format!("{} {}", harness.name, order.task);
                order.begin(&under_the_home(&harness.project_dir.root, &now_ms().to_string(), &label))?
            }
        };
        let outcome = self.resume_team(dir.clone(), order, flags).await;
        // A run that could not start leaves nothing behind.
        let is_empty = || Journal::read(&dir).is_ok_and(|state| state.modules.is_empty()) && !Journal::is_in_use(&dir);
        if outcome.is_err() && is_empty() {
            let _ = std::fs::remove_dir_all(dir.root());
        }
        outcome
    }

    pub async fn resume_team(&self, dir: TaskDir, order: TeamTask, flags: Flags) -> Result<TeamOutcome> {
        let project_dir = ProjectDir::at(&order.project)?;
        let harness = project_dir.load(&order.team)?;
        let mut task = self.open_with(&project_dir.root, dir, None, flags)?;
        let outcome = task.work_as_team(harness, order).await;
        task.notify_of_the_end(outcome.as_ref().map(|outcome| (outcome.exit, &outcome.snapshot))).await;
        outcome
    }
}

impl Task {
    async fn work_as_team(&mut self, harness: Harness, order: TeamTask) -> Result<TeamOutcome> {
        self.agent()?;
        let sandbox = self.engine.sandbox(&self.settings).await?;
        let (pool, journal) = (self.pool()?, self.journal()?);
        let (mut exit, queued_before) = (Exit::Done, harness.project_dir.findings()?);
        // Otherwise the project has moved on since, and that is not this run's to judge.
        if journal.view(|state| state.status != Status::Complete) {
            let _awake = keep_awake();
            // A discovery changes no file. Prompts follow the manifest in any case, so a failure here stops nothing.
            if !order.discovery
                && let Some(synced) = harness.sync().transpose()
            {
                let text = synced.map_or_else(
                    |error| format!("the team's stale files are not updated: {error}"),
                    |it| it.to_string(),
                );
                self.engine.publish(Progress::Caveat(&text));
            }
            let project = run::project(&self.dir, &harness, self.settings.clone(), Arc::clone(&journal), sandbox)?;
            let run = TeamRun::open(harness.clone(), order.clone(), project, pool)?;
            self.engine.publish(Progress::TeamRunPlaced(self.dir.root()));
            exit = self.schedule(Arc::new(run)).await?;
        }
        Ok(TeamOutcome {
            snapshot: journal.snapshot(),
            task_dir: self.dir.root().to_owned(),
            changed: serde_json::from_slice(&std::fs::read(self.dir.merge_output().join("changed.json"))?)?,
            findings: harness.project_dir.finding_news(&harness.name, &queued_before)?,
            exit,
            order,
            overdue_proposals: learning::overdue(&harness, &self.settings),
        })
    }
}
