//! Remembers what a plan was made for, to tell when the PRD, an attachment or one of the user's answers has changed.

use anyhow::Result;

use super::describe_attachments;
use crate::project::Spec;
use crate::spec::{Numbering, OpenQuestion, Plan, Prd};
use crate::util::fs::write_atomic;
use crate::util::secret::redact;
use crate::util::task_dir::TaskDir;
use crate::util::text::{diff, one_line};

pub const FILE: &str = "planned-prd.md";
const ANSWERS: &str = "\n\nThe user's answers to the plan's `questions`, in place of what was assumed:\n";

/// How what a plan was made for has changed.
pub struct PrdEdit {
    pub lines: String,
    pub is_only_in_answers: bool,
}

fn text(plan: &Plan, prd: &Prd) -> String {
    let line = |open: &OpenQuestion| Some(format!("- {} {}\n", open.question, open.correction()?));
    let answers: String = plan.questions.iter().filter_map(line).collect();
    let heading = if answers.is_empty() { "" } else { ANSWERS };
    redact(&[&prd.text, &describe_attachments(prd), heading, &answers].concat()).into_owned()
}

/// Notes that the plan is in line with its PRD.
pub fn remember(spec: &Spec) -> Result<()> {
    spec.prd.keep(&spec.dir, |path| spec.plan.modules.iter().any(|module| module.owns_path(path)))?;
    if spec.cites_statements() {
        let mut numbering = Numbering::load(&spec.dir).unwrap_or_default();
        numbering.statements.clone_from(&spec.numbering.statements);
        numbering.save(&spec.dir)?;
    }
    write_atomic(&spec.dir.internal(FILE), text(&spec.plan, &spec.prd))
}

/// None unless more than the spacing differs.
pub fn edit(dir: &TaskDir, plan: &Plan, prd: &Prd) -> Option<PrdEdit> {
    let (planned, now) = (std::fs::read_to_string(dir.internal(FILE)).ok()?, text(plan, prd));
    let without_answers = |text: &str| one_line(text.split(ANSWERS).next().unwrap_or(text));
    (!prd.text.is_empty() && one_line(&now) != one_line(&planned)).then(|| PrdEdit {
        lines: diff(&planned, &now, 3),
        is_only_in_answers: without_answers(&now) == without_answers(&planned),
    })
}
