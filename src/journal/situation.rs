//! Where a run stands, and so what a person should do next. The command line and the dashboard each word it.

use super::{Merge, Snapshot, Status, Stop};

/// A task's status, with what a front end needs to explain it.
pub enum Situation<'a> {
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
    pub fn situation(&self) -> Situation<'_> {
        match (self.status, &self.stop, &self.merge) {
            (Status::NotStarted, ..) => Situation::NotStarted,
            (Status::Running, ..) => Situation::Running,
            (Status::Complete, _, merge) => Situation::Complete(merge.as_ref()),
            (Status::NeedsConfirmation, _, Some(merge)) => Situation::NeedsApproval(merge),
            (Status::IntegrationFailed, _, merge) => Situation::NotRight(merge.as_ref()),
            (Status::Stopped, Some(stop), _) => Situation::Stopped(stop),
            _ if self.pending().any(|(_, problem)| !problem.cause.passes_by_itself()) => Situation::NeedsAnswer,
            (Status::Incomplete, ..) if self.modules.iter().any(|module| module.state == "abandoned") => {
                Situation::LeftOut
            }
            _ => Situation::Unfinished,
        }
    }
}
