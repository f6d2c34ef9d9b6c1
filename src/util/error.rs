//! Failures that a user can act on, and the exit code of every error.

use std::io::ErrorKind;

use super::task_dir::anchor;

/// The exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    BadInput = 1,
    NotReady = 2,
    NeedsPerson = 3,
    Internal = 4,
    Interrupted = 130,
}

/// An error for the user: its cause, the next step and the exit code.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Failure {
    pub exit: Exit,
    pub cause: String,
    pub next_step: String,
}

impl Exit {
    pub fn because(self, cause: impl Into<String>, next_step: impl Into<String>) -> anyhow::Error {
        Failure { exit: self, cause: cause.into(), next_step: next_step.into() }.into()
    }
}

/// Gives any error its exit code and next step.
pub fn explain(error: &anyhow::Error) -> Failure {
    // Whatever failed, that is why.
    let loss = anchor::require_in_place().err();
    let error = loss.as_ref().unwrap_or(error);
    let (exit, next_step) = match error.downcast_ref::<Failure>() {
        Some(failure) => (failure.exit, failure.next_step.as_str()),
        None if error.chain().any(is_storage_fault) => {
            (Exit::NotReady, "Check the free disk space and the folder's permissions, then run the command again.")
        }
        None => (Exit::Internal, "This is a fault in autoknit. Your work is kept; please report it."),
    };
    Failure { exit, cause: format!("{error:#}"), next_step: next_step.to_owned() }
}

fn is_storage_fault(error: &(dyn std::error::Error + 'static)) -> bool {
    use ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    let io = error.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
    let git = error.downcast_ref::<git2::Error>().map(git2::Error::class);
    matches!(io, Some(StorageFull | QuotaExceeded | PermissionDenied | ReadOnlyFilesystem))
        || matches!(git, Some(git2::ErrorClass::Os | git2::ErrorClass::Filesystem))
}
