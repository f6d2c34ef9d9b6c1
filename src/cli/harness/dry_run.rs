//! Shows what a team would do, and how the contract's commands fare now.

use crate::cli::output::table;
use crate::cli::status::scores;
use crate::engine::{PlannedStep, TeamPreview};
use crate::journal::{Score, name};

pub fn describe(preview: &TeamPreview) -> String {
    let row = |step: &PlannedStep| {
        [
            step.id.to_string(),
            name(step.duty).replace('_', " "),
            step.works.into(),
            step.model.clone(),
            name(step.effort),
            step.after.join(", "),
        ]
    };
    let warning = "A must-pass command fails already, so every task would have to mend that. If the command is at fault, correct it in the manifest.\n";
    table(["step", "duty", "where", "model", "effort", "after"], preview.steps.iter().map(row))
        + &scores(&preview.scores)
        + if preview.scores.iter().any(Score::refuses) { warning } else { "" }
}
