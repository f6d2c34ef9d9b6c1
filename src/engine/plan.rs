//! Making a plan from a PRD, and amending it for an edit of the PRD or a request.

use std::sync::Arc;

use anyhow::Result;

use super::{Progress, Task};
use crate::config::Role;
use crate::git::Store;
use crate::harness::Harness;
use crate::journal::{Change, Journal, State};
use crate::merge::description::AS_THE_PRD_ASKS;
use crate::planner::amend::{self, Amendment, Reason};
use crate::planner::planned_prd::{self, PrdEdit};
use crate::planner::radius::{self, Pending};
use crate::planner::{self, PlanRequest, Summary};
use crate::project::requirements::MAX_PICTURES;
use crate::project::{Spec, Team};
use crate::spec::{Origin, Plan, Prd, ReadAs, TaskHeader};
use crate::util::error::Exit;
use crate::util::task_dir::TaskDir;

/// Each module that a change reworks is told all of it.
const MAX_CHANGE_BYTES: usize = 200_000;

/// Once anything is built, it takes a change.
pub fn can_be_revised(state: &State) -> bool {
    state.modules.values().all(|module| module.commit.is_none())
}

/// The plan for review. It is shown even if the project's team cannot be used, which a run then says.
pub fn summary(dir: &TaskDir) -> Result<Summary> {
    Summary::load(dir, |task, settings| Harness::active(dir, Some(task)).ok()??.team(settings).ok())
}

impl Task {
    /// A request to plan this specification, or else the task directory's own.
    pub fn plan_request(&self, origin: Option<&Origin>) -> Result<PlanRequest> {
        let task = self.plan.as_ref().map_or_else(TaskHeader::default, |plan| plan.task.clone());
        Ok(PlanRequest {
            repo: task.repository(&self.dir),
            earlier: self.plan.clone(),
            ..PlanRequest::new(Prd::for_planning(&self.dir, &task, origin)?)
        })
    }

    /// Writes task.yaml and contracts/. The settings and the user's decisions in an earlier plan are carried over.
    pub async fn make_plan(&mut self, request: PlanRequest) -> Result<Summary> {
        let (team, pool) = (self.team_to_plan_for()?, self.pool()?);
        // If planning fails, `plan-only` can then try again from the task directory alone.
        if !self.dir.plan().exists() {
            request.prd.keep(&self.dir, |_| false)?;
        }
        self.tell_of_unseen_pictures(&request.prd);
        let sandbox = if request.repo.is_some() { self.engine.sandbox(&self.settings).await.ok() } else { None };
        let mended = self
            .planning(planner::plan(&self.dir, &request, &self.plan_settings, &pool, sandbox, team.as_ref()))
            .await?;
        mended.iter().for_each(|note| self.engine.publish(Progress::Mended(note)));
        (self.plan, self.spec) = (Some(Plan::read(&self.dir)?), None);
        self.ask_open_questions().await?;
        self.follow_the_prd().await
    }

    fn team_to_plan_for(&self) -> Result<Option<Team>> {
        let team = self.active_team()?;
        team.iter().for_each(|team| self.engine.publish(Progress::PlanningForTeam(team)));
        Ok(team)
    }

    fn tell_of_unseen_pictures(&self, prd: &Prd) {
        let pictures = prd.attachments.iter().filter(|attachment| attachment.can_be_seen()).count();
        for role in [Role::Planner, Role::Executor] {
            let route = self.settings.models.route(role);
            let unseen = pictures.saturating_sub(if route.can_see() { MAX_PICTURES } else { 0 });
            if unseen > 0 && (role == Role::Planner || !route.can_see()) {
                self.engine.publish(Progress::PicturesUnseen(unseen, role, &route));
            }
        }
    }

    /// Whether the PRD, an attachment or an answer has changed since the plan was made.
    pub fn is_behind_its_prd(&self) -> Result<bool> {
        Ok(self.prd_edit()?.is_some())
    }

    fn prd_edit(&self) -> Result<Option<PrdEdit>> {
        let plan = self.plan()?;
        Ok(planned_prd::edit(&self.dir, plan, &Prd::of_task(&self.dir, &plan.task)?))
    }

    /// Amends the plan until it is in line with the PRD, which may be edited again meanwhile.
    pub async fn follow_the_prd(&mut self) -> Result<Summary> {
        while let Some(edit) = self.prd_edit()? {
            self.engine.publish(if edit.is_only_in_answers { Progress::AnswersChanged } else { Progress::PrdChanged });
            let amendment = self.amend(Reason::Edit).await?;
            self.save(amendment)?;
        }
        let (spec, team) = (self.spec()?, self.active_team()?);
        planner::write_contracts(&spec).map(|()| Summary::of(&spec, &self.settings, team.as_ref()))
    }

    /// Changes a plan of which nothing is built yet.
    pub async fn revise(&mut self, sentence: &str) -> Result<Summary> {
        self.plan()?;
        if !can_be_revised(&Journal::read(&self.dir)?) {
            return Err(
                Exit::BadInput.because("this plan is built, or partly so", "Ask for it with `autoknit change`.")
            );
        }
        if self.is_behind_its_prd()? {
            self.follow_the_prd().await?;
        }
        let amendment = self.amend(Reason::Revision(sentence)).await?;
        self.save(amendment)?;
        self.follow_the_prd().await
    }

    /// Plans a change, and leaves it for the next build. Returns its forecast.
    pub async fn plan_change(&mut self, origin: impl Into<Origin>) -> Result<Change> {
        let origin = origin.into();
        let is_first_plan = self.plan.is_none() && self.dir.linked_repository().is_some();
        let task = if is_first_plan { TaskHeader::default() } else { self.plan()?.task.clone() };
        let asked = origin.read(task.repository(&self.dir).as_deref())?;
        if asked.text.len() > MAX_CHANGE_BYTES && !is_first_plan {
            let cause = format!("a change to a planned task is described in at most {MAX_CHANGE_BYTES} bytes");
            return Err(Exit::BadInput.because(cause, "Add it to the PRD, then `autoknit run`."));
        }
        let pool = self.pool()?;
        let spent_before = pool.journal.view(|state| state.tokens.total);
        if asked.sources.files.iter().any(|file| file.read_as != ReadAs::InRepository) {
            self.engine.publish(Progress::SourcesRead(&asked.sources.files));
        }
        self.catch_up()?;
        let (amendment, request) = if is_first_plan {
            // The modules get their own sections of a long one as their PRD.
            let is_short = asked.text.len() < 2000 && !asked.has_several_files();
            let request = if is_short { asked.text.trim().to_owned() } else { AS_THE_PRD_ASKS.into() };
            (self.plan_from_request(origin).await?, request)
        } else {
            if self.is_behind_its_prd()? {
                self.follow_the_prd().await?;
            }
            self.tell_of_unseen_pictures(&asked);
            (self.amend(Reason::Change(&asked)).await?, asked.text.trim().to_owned())
        };
        let (store, state, team) = (Store::open_bare(&self.dir.store())?, pool.journal.state(), self.active_team()?);
        let change =
            radius::forecast(&request, &amendment, &state, &store, &self.settings, team.as_ref(), &spent_before)?;
        Pending::add(&amendment, &change)?;
        self.save(amendment).map(|()| change)
    }

    /// In an existing repository, the first request is the PRD.
    async fn plan_from_request(&mut self, mut origin: Origin) -> Result<Amendment> {
        if let Origin::Text { text, .. } = &mut origin
            && !text.starts_with('#')
        {
            *text = format!("# Change\n\n{text}\n");
        }
        let request = self.plan_request(Some(&origin))?;
        if Prd::find(&self.dir).is_some_and(|path| !Prd::read(&path).is_ok_and(|known| known.text == request.prd.text))
        {
            return Err(Exit::BadInput.because(
                "this task's PRD has no plan yet",
                "Plan it with `autoknit plan-only`, or make the change in another folder.",
            ));
        }
        self.make_plan(request).await?;
        Ok(Amendment { before: self.spec()?, after: self.spec()?, expected: Default::default() })
    }

    async fn amend(&mut self, reason: Reason<'_>) -> Result<Amendment> {
        let (team, pool) = (self.team_to_plan_for()?, self.pool()?);
        let amendment =
            self.planning(amend::amend(&self.dir, self.plan()?.clone(), reason, &pool, team.as_ref())).await?;
        self.engine.publish(Progress::Amended(&amendment.difference()));
        Ok(amendment)
    }

    fn save(&mut self, amendment: Amendment) -> Result<()> {
        amendment.save()?;
        let spec: Arc<Spec> = amendment.after;
        (self.plan, self.spec) = (Some(spec.plan.clone()), Some(spec));
        Ok(())
    }
}
