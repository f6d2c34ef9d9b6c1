//! Before any step is paid for: the set-up and baseline that a change gets, and a trial of the team's own commands.

use anyhow::Result;

use super::TeamRun;
use crate::agent::outside_a_module;
use crate::gates::{Baseline, team_commands};
use crate::setup;
use crate::util::text::clip;

impl TeamRun {
    pub(super) async fn get_ready(&self) -> Result<()> {
        // It has nothing to pass, and what its commands fail becomes a finding.
        if self.order.discovery {
            return Ok(());
        }
        let (project, goals) = (&*self.project, self.flow.own_goals());
        project.reconsider_after_edits(&goals)?;
        if !self.has_checks() {
            return team_commands::try_first(project, &goals).await?.require_runnable(project);
        }
        setup::get_ready(&self.gates, &self.pool, &goals).await.map_err(outside_a_module)?;
        self.has_baseline().await.map(drop)
    }

    /// A folder of notes has no command of its own.
    pub(super) fn has_checks(&self) -> bool {
        !self.project.commands().lines().is_empty()
    }

    /// Whether the project's own checks showed anything before the task. Fails if they must, and do not.
    pub(super) async fn has_baseline(&self) -> Result<bool> {
        let find_out = async || {
            if !self.has_checks() {
                return Ok(false);
            }
            let baseline = Baseline::take(&self.project).await?;
            if baseline.is_left_to_the_team(&self.project)? {
                let why = clip(&baseline.fault.unwrap_or_default(), 2500);
                let text = "the repository's own tests do not run here, or none passes, so the reviewer decides whether the task is to mend them";
                return self.risk(format!("{text}:\n{why}")).map(|()| false);
            }
            self.gates.keep_baseline(baseline).await?;
            self.gates.announce_baseline().await?;
            self.gates.require_own_tools().await.map(|()| true)
        };
        self.has_baseline.get_or_try_init(find_out).await.copied()
    }
}
