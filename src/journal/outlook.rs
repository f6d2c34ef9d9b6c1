//! Where a run stands, and so what a person should do next. The command line and the dashboard each word it.

use super::{Merge, Snapshot, Status, Stop};

pub enum Outlook<'a> {
    NotStarted,
    Running,
    /// A team's run has no merge.
    Complete(Option<&'a Merge>),
    NeedsApproval(&'a Merge),
    /// Without a merge, it is a score that could not be read.
    NotRight(Option<&'a Merge>),
    Stopped(&'a Stop),
    NeedsAnswer,
    /// All is done that does not depend on what was abandoned.
    LeftOut,
    /// The next run simply carries on.
    Unfinished,
}

impl Snapshot {
    pub fn outlook(&self) -> Outlook<'_> {
        match (self.status, &self.stop, &self.merge) {
            (Status::NotStarted, ..) => Outlook::NotStarted,
            (Status::Running, ..) => Outlook::Running,
            (Status::Complete, _, merge) => Outlook::Complete(merge.as_ref()),
            (Status::NeedsConfirmation, _, Some(merge)) => Outlook::NeedsApproval(merge),
            (Status::IntegrationFailed, _, merge) => Outlook::NotRight(merge.as_ref()),
            (Status::Stopped, Some(stop), _) => Outlook::Stopped(stop),
            _ if self.pending().any(|(_, problem)| !problem.cause.passes_by_itself()) => Outlook::NeedsAnswer,
            (Status::Incomplete, ..) if self.modules.iter().any(|module| module.state == "abandoned") => {
                Outlook::LeftOut
            }
            _ => Outlook::Unfinished,
        }
    }
}
