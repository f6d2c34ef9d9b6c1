//! When a team's checks are edited, what they said of the work no longer stands.

use anyhow::Result;
use serde_json::json;

use super::{Dimension, Project};
use crate::journal::{Cause, Event, FindingKind, ModuleState, Score};
use crate::util::ModuleId;
use crate::util::fs::write_atomic;
use crate::util::text::fingerprint;

/// A fingerprint of the checks that the last run began with.
const FILE: &str = "team-checks";

impl Project {
    /// If the contract, the `goals` or the project's commands are not those of the last run, whatever fell short of
    /// them is checked again, with a whole ladder.
    pub fn reconsider_after_edits(&self, goals: &[Dimension]) -> Result<()> {
        let Some(team) = &self.team else { return Ok(()) };
        let (path, task) = (self.spec.dir.internal(FILE), &self.spec.plan.task);
        let checks = fingerprint(&json!([team.contract, goals, task.commands, task.services]).to_string());
        if std::fs::read_to_string(&path).is_ok_and(|last| last == checks) {
            return Ok(());
        }
        let (ids, is_scored): (Vec<ModuleId>, _) = self.journal.view(|state| {
            let concerned = state.modules.values().filter(|module| self.fell_short(module));
            (concerned.map(|module| module.node.id.clone()).collect(), state.scored.is_some())
        });
        ids.iter().try_for_each(|id| self.journal.record(Some(id), Event::Reconsidered))?;
        if is_scored {
            self.journal.record(None, Event::Scored { of: String::new(), scores: Vec::new() })?;
        }
        write_atomic(&path, checks)
    }

    fn fell_short(&self, module: &ModuleState) -> bool {
        let (hold, refusal) = (module.hold.as_ref(), module.review.refusal.as_ref());
        if module.is_done() || !module.children.is_empty() || hold.is_some_and(|hold| hold.choice.is_some()) {
            return false;
        }
        // All of a step's checks are the team's. Its reviewers' refusals stand.
        if self.spec.is_in_the_working_tree() {
            let has_given_up = hold.is_some_and(|hold| hold.problem.cause == Cause::Contract);
            return refusal.map_or(has_given_up, |refusal| refusal.verdict.is_none());
        }
        let is_the_teams = |kind: &FindingKind| matches!(kind, FindingKind::LowScore | FindingKind::FailedBefore);
        let is_refused_for_scores = module.review.scores.iter().any(Score::refuses);
        refusal.is_some_and(|refusal| is_refused_for_scores || refusal.kinds.iter().any(is_the_teams))
    }
}
