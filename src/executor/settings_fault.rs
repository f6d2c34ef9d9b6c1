//! An executor cannot change a skeleton's settings. If they are what is wrong, it says so, and their owner is sent back.

use anyhow::Result;

use crate::gates::{Finding, finding};
use crate::journal::FindingKind;
use crate::project::Project;
use crate::project::skeleton::owners_around;
use crate::spec::Module;
use crate::util::text::{labelled_lines, says_nothing};

/// The reporter is checked again once the owner's checks pass. An owner that is at work already is left to finish.
pub fn pass_on(project: &Project, reporter: &Module, answer: &str) -> Result<()> {
    let mut reports = labelled_lines(answer, "FAULT settings").map(|line| line.trim_matches([':', ' ', '`', '*']));
    let Some(why) = reports.find(|why| !says_nothing(why)).filter(|_| project.spec.has_a_skeleton()) else {
        return Ok(());
    };
    let owners = owners_around(&project.spec.plan, reporter);
    let is_named = |id: &&&_| project.module(id).owns.iter().any(|path| why.contains(path.as_str()));
    let Some(owner) = owners.iter().find(is_named).or(owners.last()) else { return Ok(()) };
    let text = format!("module {} cannot pass with your settings, and asks: {why}", reporter.name);
    let state = project.state(owner);
    if state.is_done() && state.children.is_empty() {
        project
            .journal
            .record(Some(owner), finding::sent_back(&[Finding::new(FindingKind::Other, text)], Vec::new()))?;
    }
    Ok(())
}
