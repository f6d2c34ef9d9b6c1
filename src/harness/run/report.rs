//! What a run leaves for its user: a report, and a patch of its changes.

use anyhow::Result;
use serde_json::json;

use super::TeamRun;
use crate::git::{Blob, Files, changed_paths};
use crate::journal::{Status, name};
use crate::util::fs::{write_atomic, write_json};
use crate::util::template::render;

impl TeamRun {
    pub(super) fn write_report(&self, status: Status) -> Result<()> {
        let (project, rounds) = (&self.project, self.rounds()?);
        let (present, out) = (self.present()?, project.spec.dir.merge_output());
        let before = self.without_deliveries(&present)?;
        let changed = changed_paths(&before, &present);
        let reports: Vec<_> = rounds.iter().map(|(id, round)| (id, &round.report)).collect();
        let scores = project.journal.snapshot().scores;
        let values = json!({
            "order": self.order,
            "status": name(status).replace('_', " "),
            "scores": Vec::from_iter(scores.iter().map(|score| (score, score.how.to_string(), score.result()))),
            "spent": project.journal.view(|state| state.tokens.total.to_string()),
            "changed": changed,
            "reports": reports,
        });
        // Git reads a patch's paths from the top of the repository.
        let from_top =
            |(path, blob): (String, Blob)| (self.checkout.way.join(path).to_string_lossy().into_owned(), blob);
        let [old, new]: [Files; 2] = [before, present].map(|files| files.into_iter().map(from_top).collect());
        write_atomic(&out.join("changes.diff"), project.store.patch(&old, &new, &changed_paths(&old, &new), true)?)?;
        write_json(&out.join("changed.json"), &changed)?;
        write_atomic(&out.join("MERGE.md"), render(include_str!("report.md"), values)?)
    }
}
