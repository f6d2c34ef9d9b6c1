//! Keeps a planned change until a run begins it.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::journal::{Change, Event, FORMAT_VERSION};
use crate::planner::amend::Amendment;
use crate::project::Project;
use crate::spec::Plan;
use crate::util::error::Exit;
use crate::util::fs::write_json;
use crate::util::task_dir::TaskDir;
use crate::util::text::fingerprint;

/// Changes that are planned and not yet begun, each with the fingerprint of the task.yaml that it replaced.
#[derive(Serialize, Deserialize)]
pub struct Pending {
    /// The journal's, whose events these become.
    v: u32,
    changes: Vec<(Option<String>, Change)>,
}

impl Pending {
    fn load(dir: &TaskDir) -> Result<Vec<(Option<String>, Change)>> {
        let path = dir.internal("changes.json");
        let Ok(json) = std::fs::read(&path) else { return Ok(Vec::new()) };
        let pending = serde_json::from_slice(&json).ok().filter(|pending: &Self| pending.v <= FORMAT_VERSION);
        let cause = format!("{} is damaged, or a newer autoknit wrote it", path.display());
        Ok(pending
            .ok_or_else(|| {
                Exit::BadInput.because(cause, "Upgrade autoknit, or delete it and ask for the change again.")
            })?
            .changes)
    }

    /// The latest change that waits for a run.
    pub fn latest(dir: &TaskDir) -> Result<Option<Change>> {
        Ok(Self::standing(dir, || Plan::read_text(dir))?.pop())
    }

    /// One whose task.yaml the user has put back is dropped, with all after it.
    fn standing(dir: &TaskDir, plan: impl FnOnce() -> Result<String>) -> Result<Vec<Change>> {
        let all = Self::load(dir)?;
        let present = if all.is_empty() { None } else { Some(fingerprint(&plan()?)) };
        Ok(all.into_iter().take_while(|(replaced, _)| *replaced != present).map(|(_, change)| change).collect())
    }

    pub fn add(amendment: &Amendment, change: &Change) -> Result<()> {
        let Amendment { before, after, .. } = amendment;
        let replaced = (before.plan.text != after.plan.text).then(|| fingerprint(&before.plan.text));
        let changes = [Self::load(&after.dir)?, vec![(replaced, change.clone())]].concat();
        write_json(&after.dir.internal("changes.json"), &Self { v: FORMAT_VERSION, changes })
    }

    /// Tells the journal of them.
    pub fn begin(project: &Project) -> Result<()> {
        let dir = &project.spec.dir;
        for change in Self::standing(dir, || Ok(project.spec.plan.text.clone()))? {
            project.journal.record(None, Event::ChangeBegun(Box::new(change)))?;
        }
        let _ = std::fs::remove_file(dir.internal("changes.json"));
        Ok(())
    }
}
