//! Making a plan from a PRD, and amending it for an edit of the PRD or a request.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::{Progress, Task};
use crate::git::Store;
use crate::journal::Change;
use crate::planner::amend::{self, Amendment, prd_edit};
use crate::planner::radius::{self, Pending};
use crate::planner::{self, PlanRequest, Summary};
use crate::project::Spec;
use crate::spec::{Plan, Prd};
use crate::util::error::Exit;
use crate::util::fs::write_atomic;

impl Task {
    /// A request to plan the PRD at this path, or else the task directory's own.
    pub fn plan_request(&self, prd: Option<&Path>) -> Result<PlanRequest> {
        let prd_path = Prd::locate(&self.dir, prd)?;
        let repo = self.plan.as_ref().and_then(|plan| plan.task.repo.clone()).or_else(|| self.dir.linked_repository());
        let repo = repo.map(|repo| self.dir.root().join(repo));
        Ok(PlanRequest { prd: Prd::read(&prd_path)?, prd_path, name: None, owner: None, repo })
    }

    /// Writes task.yaml and contracts/. The settings of an earlier plan are carried over.
    pub async fn make_plan(&mut self, mut request: PlanRequest) -> Result<Summary> {
        let pool = self.pool()?;
        // A task directory stands alone, so a PRD from elsewhere is copied in where there is room for it.
        if !request.prd_path.starts_with(self.dir.root()) && Prd::find(&self.dir).is_none() {
            request.prd_path = self.dir.root().join("PRD.md");
            write_atomic(&request.prd_path, &request.prd.text)?;
        }
        let sandbox = if request.repo.is_some() { self.engine.sandbox(&self.settings).await.ok() } else { None };
        self.planning(planner::plan(&self.dir, &request, &self.plan_settings, &pool, sandbox)).await?;
        (self.plan, self.spec) = (Some(Plan::read(&self.dir)?), None);
        self.follow_the_prd().await
    }

    /// Whether the PRD has been edited since the plan was made.
    pub fn is_behind_its_prd(&self) -> Result<bool> {
        Ok(prd_edit(&self.dir, self.plan()?)?.is_some())
    }

    /// Amends the plan until it is in line with the PRD, which may be edited again meanwhile.
    pub async fn follow_the_prd(&mut self) -> Result<Summary> {
        while self.is_behind_its_prd()? {
            self.engine.publish(Progress::PrdChanged);
            let amendment = self.amend(None).await?;
            self.save(amendment)?;
        }
        let spec = self.spec()?;
        planner::write_contracts(&spec).map(|()| Summary::of(&spec))
    }

    /// Plans a change, and leaves it for the next build. Returns its forecast.
    pub async fn plan_change(&mut self, request: &str) -> Result<Change> {
        let is_first_plan = self.plan.is_none() && self.dir.linked_repository().is_some();
        if !is_first_plan {
            self.plan()?;
        }
        let pool = self.pool()?;
        let amendment = if is_first_plan {
            self.plan_from_request(request).await?
        } else {
            if self.is_behind_its_prd()? {
                self.follow_the_prd().await?;
            }
            self.amend(Some(request)).await?
        };
        let store = Store::open_bare(&self.dir.store())?;
        let change = radius::forecast(request, &amendment, &pool.journal.state(), &store, &self.settings)?;
        Pending::add(&amendment, &change)?;
        self.save(amendment).map(|()| change)
    }

    /// In an existing repository, the first request is the PRD.
    async fn plan_from_request(&mut self, request: &str) -> Result<Amendment> {
        let prd = format!("# Change\n\n{request}\n");
        if Prd::find(&self.dir).is_some_and(|path| !Prd::read(&path).is_ok_and(|known| known.text == prd)) {
            return Err(Exit::BadInput.because(
                "this task's PRD has no plan yet",
                "Plan it with `autoknit plan-only`, or make the change in another folder.",
            ));
        }
        write_atomic(&self.dir.root().join("PRD.md"), prd)?;
        self.make_plan(self.plan_request(None)?).await?;
        Ok(Amendment { before: self.spec()?, after: self.spec()?, expected: Default::default() })
    }

    async fn amend(&mut self, request: Option<&str>) -> Result<Amendment> {
        let pool = self.pool()?;
        let amendment = self.planning(amend::amend(&self.dir, self.plan()?.clone(), request, &pool)).await?;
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
