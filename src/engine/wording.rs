//! A team's run is stored as modules and their roles. People know it as steps and specialists.

use std::path::Path;

use crate::config::Role;
use crate::harness::run::TeamTask;
use crate::util::task_dir::TaskDir;

/// Which words a run is told in. JSON has those of a plan for both.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Wording {
    #[default]
    Plan,
    Team,
}

impl Wording {
    /// For the run in this task directory.
    pub fn of(dir: &Path) -> Self {
        let is_a_teams = TaskDir::open(dir).is_ok_and(|dir| dir.internal(TeamTask::FILE).exists());
        if is_a_teams { Self::Team } else { Self::Plan }
    }

    pub fn either(self, plan: &'static str, team: &'static str) -> &'static str {
        if self == Self::Team { team } else { plan }
    }

    /// What the work is cut into.
    pub fn unit(self) -> &'static str {
        self.either("module", "step")
    }

    pub fn role(self, role: Role) -> &'static str {
        match (self, role) {
            (Self::Team, Role::Executor) => "specialist",
            (Self::Team, Role::Auditor) => "reviewer",
            (Self::Team, Role::Splitter) => "coordinator",
            _ => role.name(),
        }
    }

    /// For a module's label.
    pub fn state(self, label: &str) -> &str {
        match (self, label) {
            (_, "needs_human") => "stuck",
            (Self::Team, "drafting") => "working",
            // Its reviews, if it has any, and its merge.
            (Self::Team, "auditing") => "finishing",
            (Self::Team, "splitting") => "delegating",
            (Self::Team, "split") => "delegated",
            _ => label,
        }
    }
}
