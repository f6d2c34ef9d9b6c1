//! autoknit turns a PRD into a merged, tested repository. docs/architecture.md explains the layers.

pub mod agent;
pub mod auditor;
pub mod browser;
pub mod cli;
pub mod config;
pub mod dashboard;
pub mod engine;
pub mod executor;
pub mod gates;
pub mod git;
pub mod harness;
pub mod health;
pub mod journal;
pub mod mcp;
pub mod merge;
pub mod planner;
pub mod project;
pub mod replay;
pub mod sandbox;
pub mod scheduler;
pub mod setup;
pub mod spec;
pub mod syntax;
pub mod toolchain;
pub mod util;
