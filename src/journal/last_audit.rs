//! The last audit's part of the fold.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Choice, Event};
use crate::util::ModuleId;

/// Something that the last auditor has found by using the product, and that the program has seen too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UseFinding {
    pub requirement: String,
    pub command: String,
    pub expected: String,
    pub got: String,
    pub module: ModuleId,
    pub state: FindingState,
}

/// What has become of a finding.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingState {
    Stands,
    /// Its command prints what was expected.
    Mended,
    /// The auditor has seen what its command prints now, and no longer objects.
    Withdrawn,
}

impl UseFinding {
    pub fn stands(&self) -> bool {
        self.state == FindingState::Stands
    }
}

/// Where the last audit stands.
#[derive(Clone, Debug, Default)]
pub struct LastAudit {
    pub is_due: bool,
    /// How often the whole product has been tried since it fell due.
    pub tries: usize,
    pub findings: Vec<UseFinding>,
    /// What the auditor has noticed, and no command shows.
    pub remarks: Vec<String>,
    /// The PRD, the plan or a person has said something new, which may have made a finding wrong.
    pub is_in_doubt: bool,
    /// It has been held at all.
    pub was_held: bool,
    /// The modules that have landed since the product last passed. None if it never has.
    pub landed_since: Option<BTreeSet<ModuleId>>,
}

impl LastAudit {
    pub(super) fn apply(&mut self, module: Option<&ModuleId>, event: &Event) {
        match event {
            Event::LastAuditDue => (self.is_due, self.tries) = (true, 0),
            Event::LastAudited { findings, remarks, has_tried_all } => {
                self.remarks.clone_from(remarks);
                self.findings.clone_from(findings);
                self.tries += usize::from(*has_tried_all);
                (self.is_due, self.is_in_doubt, self.was_held) = (self.standing().next().is_some(), false, true);
                if !self.is_due {
                    self.landed_since = Some(BTreeSet::new());
                }
            }
            Event::Landed => self.landed_since.iter_mut().for_each(|landed| landed.extend(module.cloned())),
            Event::PlanAdopted { .. } | Event::ChangeBegun(_) => (self.is_in_doubt, self.tries) = (true, 0),
            Event::Decided { choice: Choice::Custom | Choice::ChangeApproach, .. } => self.is_in_doubt = true,
            _ => {}
        }
    }

    pub fn standing(&self) -> impl Iterator<Item = &UseFinding> {
        self.findings.iter().filter(|finding| finding.stands())
    }
}

impl std::fmt::Display for UseFinding {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { requirement, command, expected, got, .. } = self;
        write!(formatter, "{requirement}\ncommand: {command}\nexpected: {expected}\ngot: {got}")
    }
}
