//! Lets slow work that cannot be awaited share a thread pool with the agents' pipes.

use tokio::runtime::{Handle, RuntimeFlavor};

/// For exporting, walking or parsing many files, and for sleeping. The thread's other tasks move to another meanwhile.
pub fn blocking<T>(work: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        _ => work(),
    }
}
