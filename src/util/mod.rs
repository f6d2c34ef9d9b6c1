//! What every other layer needs: errors, text, files, YAML, templates and the task directory's layout.

mod blocking;
pub mod clock;
pub mod error;
pub mod failure_text;
pub mod fs;
mod id;
pub mod money;
pub mod secret;
pub mod sweeper;
pub mod task_dir;
pub mod template;
pub mod terminal_text;
pub mod text;
pub mod yaml;

pub use blocking::blocking;
pub use id::{CommitId, ModuleId};
