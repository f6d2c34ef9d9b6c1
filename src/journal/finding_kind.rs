//! The kinds of fault that the gates find.

use serde::{Deserialize, Serialize};

/// What is wrong with some work. Each kind belongs to one gate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    NothingDelivered,
    /// Files outside the module's own paths were left out.
    Dropped,
    /// Others have changed the same lines.
    EditConflict,

    ContractBreach,
    SyntaxError,
    Stub,
    /// Code that steers the test runner, or asks whether it is under test.
    Steering,
    Lint,
    /// The code imports a package that its manifest does not list.
    UndeclaredPackage,

    BuildError,
    /// The test run's results cannot be believed.
    BrokenRun,
    FileDoesNotLoad,
    TestFailed,
    TestSkipped,
    TestNeverRan,
    TestDefinedTwice,
    TestAssertsNothing,
    ItemWithoutTest,
    NoTestRan,

    /// A test that passed before the task or change is not as it was.
    EarlierTestChanged,
    EarlierTestRemoved,
    /// The tests do not notice when the code is emptied.
    Hollow,
    /// The tests notice no planted fault, or the auditor finds that they show too little.
    WeakTests,
    /// A test has both passed and failed on the same code.
    UnsteadyTest,
    /// An item's tests pass without the change.
    PassesOnBase,
    /// A test or check that cannot pass in the sandbox, and that the change could reach.
    Unprotected,
    /// The project does not work from a fresh clone, or once it is installed.
    FreshClone,
    /// A command of the last auditor's shows that the product does not do what the PRD says.
    FailsInUse,
    /// A dimension of a team's contract falls short.
    LowScore,
    /// A command of a team's contract fails as it did before the task, which may or may not be the task's to mend.
    FailedBefore,
    #[default]
    Other,
}
