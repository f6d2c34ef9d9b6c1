//! What discovery runs have found, and what has become of each finding. docs/findings.md is the manual.

mod fix;
mod queue;

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use fix::request_to_fix;
pub use queue::{Discovery, Sighting};

use super::ProjectDir;
use super::records::Records;
use crate::journal::now_ms;
use crate::util::error::Exit;

/// Something that a discovery run found, as records.json holds it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct QueuedFinding {
    /// F1, F2… None is given twice in a project.
    #[serde(default)]
    pub id: String,
    pub team: String,
    /// A step, or the dimension whose command failed.
    pub found_by: String,
    pub at: u64,
    pub text: String,
    /// What that command printed. None for a specialist's finding.
    pub output: Option<String>,
    /// The project as it was when this was last seen to hold.
    pub seen_in: Option<SeenIn>,
    /// The task directory of the change that is to mend it.
    pub fix: Option<PathBuf>,
    pub closed: Option<Closure>,
}

/// Fingerprints of a project, and of the file that a finding is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeenIn {
    project: String,
    path: Option<String>,
    file: Option<String>,
}

/// How a finding ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Closure {
    state: FindingStatus,
    reason: String,
    at: u64,
}

/// Where a finding stands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingStatus {
    Open,
    /// A change is planned for it, and is not yet in the checkout.
    Fixing,
    Fixed,
    Gone,
    Dismissed,
}

/// A finding as people and scripts read it.
#[derive(Clone, Serialize)]
pub struct ListedFinding {
    pub id: String,
    pub state: FindingStatus,
    pub team: String,
    pub found_by: String,
    pub at: u64,
    pub text: String,
    /// Why it is closed.
    pub reason: Option<String>,
    pub task_dir: Option<PathBuf>,
    #[serde(skip)]
    pub stored: QueuedFinding,
}

/// What a run has changed in the list.
#[derive(Default, Serialize)]
pub struct FindingNews {
    /// The texts of those that it has queued or opened again.
    pub findings: Vec<String>,
    /// Their ids, in the same order.
    pub finding_ids: Vec<String>,
    /// The ids of those that it has closed.
    pub closed_findings: Vec<String>,
}

impl QueuedFinding {
    pub fn path(&self) -> Option<&str> {
        self.seen_in.as_ref()?.path.as_deref()
    }

    fn close(&mut self, state: FindingStatus, reason: impl Into<String>) {
        self.closed = Some(Closure { state, reason: reason.into(), at: now_ms() });
    }

    fn reopen(&mut self) {
        (self.closed, self.fix) = (None, None);
    }

    fn is_dismissed(&self) -> bool {
        self.closed.as_ref().is_some_and(|closed| closed.state == FindingStatus::Dismissed)
    }
}

impl ListedFinding {
    pub fn is_open(&self) -> bool {
        matches!(self.state, FindingStatus::Open | FindingStatus::Fixing)
    }
}

impl Records {
    /// Those of an earlier release have no id, and only their words say that a command found them.
    pub(super) fn complete_old_findings(&mut self) {
        for index in 0..self.findings.len() {
            if self.findings[index].id.is_empty() {
                let (id, old) = (self.next_finding_id(), &mut self.findings[index]);
                let rest = old.text.strip_prefix(&old.found_by).unwrap_or_default();
                let is_a_score = rest.starts_with(" scores ") || rest.starts_with(" has no readable score");
                (old.id, old.output) = (id, is_a_score.then(String::new));
            }
        }
    }

    fn next_finding_id(&mut self) -> String {
        self.findings_numbered += 1;
        format!("F{}", self.findings_numbered)
    }
}

impl ProjectDir {
    /// All of them, oldest first. Those whose fix has reached the checkout are closed first.
    pub fn findings(&self) -> Result<Vec<ListedFinding>> {
        self.close_merged_fixes()?;
        Ok(self.records()?.findings.iter().map(|finding| self.listed(finding)).collect())
    }

    /// Those that a user has named, each once.
    pub fn named_findings(&self, typed: &[String]) -> Result<Vec<ListedFinding>> {
        let (all, mut named) = (self.findings()?, Vec::<ListedFinding>::new());
        for id in typed.iter().map(|id| id.trim()) {
            let found = all.iter().find(|finding| finding.id.eq_ignore_ascii_case(id)).ok_or_else(|| {
                let next_step = "`autoknit harness findings --all` lists them, with ids such as F1.";
                Exit::BadInput.because(format!("there is no finding {id}"), next_step)
            })?;
            if named.iter().all(|earlier| earlier.id != found.id) {
                named.push(found.clone());
            }
        }
        Ok(named)
    }

    /// No discovery queues them again.
    pub fn dismiss_findings(&self, typed: &[String], reason: &str) -> Result<Vec<ListedFinding>> {
        self.edit_findings(typed, |finding| finding.close(FindingStatus::Dismissed, reason))
    }

    /// Also forgets any change that was planned for them.
    pub fn reopen_findings(&self, typed: &[String]) -> Result<Vec<ListedFinding>> {
        self.edit_findings(typed, |finding| {
            // Its file may be gone for good, and the user knows better.
            finding.seen_in.take_if(|seen| seen.path.as_ref().is_some_and(|path| !self.has(path)));
            finding.reopen();
        })
    }

    /// Forgets all but the dismissed ones, which would otherwise come back. Returns the list as it was.
    pub fn clear_findings(&self) -> Result<Vec<ListedFinding>> {
        let listed = self.findings()?;
        self.update(|records| {
            records.findings.retain(|own| own.is_dismissed() || listed.iter().all(|seen| seen.id != own.id));
            Ok(listed)
        })
    }

    /// What has happened to a team's findings since the list was `earlier`.
    pub fn finding_news(&self, team: &str, earlier: &[ListedFinding]) -> Result<FindingNews> {
        let mut news = FindingNews::default();
        for finding in self.findings()?.into_iter().filter(|finding| finding.team == team) {
            match (earlier.iter().any(|old| old.id == finding.id && old.is_open()), finding.is_open()) {
                (false, true) => {
                    news.findings.push(finding.text);
                    news.finding_ids.push(finding.id);
                }
                (true, false) => news.closed_findings.push(finding.id),
                _ => {}
            }
        }
        Ok(news)
    }

    /// All or none.
    fn edit_findings(&self, typed: &[String], edit: impl Fn(&mut QueuedFinding)) -> Result<Vec<ListedFinding>> {
        let named = self.named_findings(typed)?;
        self.update(|records| {
            records.findings.iter_mut().filter(|own| named.iter().any(|named| named.id == own.id)).for_each(edit);
            Ok(())
        })?;
        self.named_findings(typed)
    }

    /// A missing file closes a finding only while it is missing, since the user may just be on another branch.
    fn listed(&self, finding: &QueuedFinding) -> ListedFinding {
        let QueuedFinding { id, team, found_by, at, text, fix, .. } = finding.clone();
        let task_dir = fix.filter(|dir| dir.join("task.yaml").exists());
        let (state, reason) = match (&finding.closed, finding.path().filter(|path| !self.has(path))) {
            (Some(closed), _) => (closed.state, Some(closed.reason.clone()).filter(|reason| !reason.is_empty())),
            (None, Some(path)) => (FindingStatus::Gone, Some(format!("{path} is no longer there"))),
            (None, None) if task_dir.is_some() => (FindingStatus::Fixing, None),
            (None, None) => (FindingStatus::Open, None),
        };
        ListedFinding { id, state, team, found_by, at, text, reason, task_dir, stored: finding.clone() }
    }
}
