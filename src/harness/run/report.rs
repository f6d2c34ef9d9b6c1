//! What a run leaves for its user: a report, and a patch of its changes.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;

use super::TeamRun;
use super::deliveries::Changes;
use crate::git::{Blob, Files, changed_paths};
use crate::journal::{Status, name};
use crate::util::fs::{write_atomic, write_json};
use crate::util::template::render;

impl TeamRun {
    pub(super) fn write_report(&self, status: Status) -> Result<()> {
        let (project, rounds) = (&self.project, self.rounds()?);
        let (Changes { steps, tangled }, out) = (self.changes_in(&self.present()?)?, project.spec.dir.merge_output());
        let changed = BTreeSet::from_iter(steps.iter().flat_map(|[before, after]| changed_paths(before, after)));
        for path in tangled {
            self.risk(format!(
                "you have edited {path} at or beside the team's lines, so `git apply -R` may refuse changes.diff. To undo \
                 the rest, give it `--exclude`, and undo that file by hand"
            ))?;
        }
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
        let mut patch = Vec::new();
        for step in steps {
            let [old, new]: [Files; 2] = step.map(|files| files.into_iter().map(from_top).collect());
            patch.extend(project.store.patch(&old, &new, &changed_paths(&old, &new), true)?);
        }
        write_atomic(&out.join("changes.diff"), patch)?;
        write_json(&out.join("changed.json"), &changed)?;
        write_atomic(&out.join("MERGE.md"), render(include_str!("report.md"), values)?)
    }
}
