//! Specialist teams in MoAI's format: making, keeping, running and improving them. docs/harness.md is the manual.

pub mod analysis;
mod briefing;
pub mod design;
pub mod doctor;
pub mod flow;
mod generate;
pub mod learning;
pub mod manifest;
pub mod records;
pub mod run;
pub mod schedule;
mod site;
pub mod snapshot;

pub use site::{Harness, Site};
