//! What the engine tells its listeners while it works.

use std::path::Path;

use super::Notice;
use crate::config::{LastingFlags, Role, Route};
use crate::harness::Harness;
use crate::harness::analysis::ProjectAnalysis;
use crate::journal::{ActivityBoard, Change, Entry, State};
use crate::planner::Summary;
use crate::spec::SourceFile;

/// It is called on the thread that does the work, so it must be quick, and must not call the engine.
pub trait Listener: Send + Sync {
    fn hear(&self, progress: &Progress);
}

/// One thing that has happened.
pub enum Progress<'a> {
    /// An event has been added to the journal. The state includes it.
    Recorded(&'a Entry, &'a State),
    /// Work on a task has begun. The board can be kept, and says at any time what its agents and gates are doing.
    Opened(&'a ActivityBoard),
    /// The run has ended, or needs a person.
    Notice(&'a Notice),
    /// Why the user's `notify` command did not succeed.
    NotifyFailed(&'a str),

    /// The task directory was put under the home, to keep the user's checkout clean.
    TaskPlaced(&'a Path),
    /// The work starts from HEAD, without the changes in so many files.
    UncommittedFiles(usize),
    /// Flags of an earlier command are in force.
    FlagsRemembered(&'a LastingFlags),
    /// A setting of the Python AutoKnit's, which has no effect here.
    InertSetting(&'a str),

    /// Something that the work goes on without, or that a person should know of.
    Caveat(&'a str),
    CaughtUp(&'a crate::journal::CatchUp),
    /// So many review comments are the request.
    ReviewRead(usize),
    /// What the request for a change holds or names.
    SourcesRead(&'a [SourceFile]),
    /// So many of the PRD's pictures will not reach the model of this role.
    PicturesUnseen(usize, Role, &'a Route),
    Planning(&'a Route),
    PlanningEnded,
    /// A fault in the planner's answer that the program has put right.
    Mended(&'a str),
    /// A build has had to make the plan first.
    Planned(&'a Summary),
    PrdChanged,
    AnswersChanged,
    InstallingDsh,
    /// The lines of task.yaml that the planner has changed, if any.
    Amended(&'a str),
    /// What a change is expected to touch, before it is built.
    Forecast(&'a Change),

    /// The planner is about to be told of the project's active team.
    PlanningForTeam(&'a crate::project::Team),
    /// A build is done with the project's active team.
    TeamJoined(&'a Harness),
    /// The project has been read, so that a team can be planned for it.
    Analysed(&'a Path, &'a ProjectAnalysis),
    /// A team's run is about to start in this task directory.
    TeamRunPlaced(&'a Path),

    BuildStarted,
    BuildEnded,
}
