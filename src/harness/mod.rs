//! Specialist teams in MoAI's format: making, keeping, running and improving them. docs/harness.md is the manual.

pub mod analysis;
mod briefing;
pub mod design;
pub mod doctor;
pub mod findings;
pub mod flow;
mod generate;
pub mod learning;
pub mod manifest;
mod project_dir;
pub mod records;
pub mod run;
pub mod schedule;
pub mod snapshot;
mod sync;

pub use project_dir::{Harness, ProjectDir};
