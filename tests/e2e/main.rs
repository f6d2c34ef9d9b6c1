//! The built binary, driving the real dsh against a scripted model on loopback.

mod agents;
mod browser;
mod budget;
mod building;
mod changing;
mod confinement;
mod conflicts;
mod cost;
mod crashes;
mod dashboard;
mod decisions;
mod escalation;
mod evidence;
mod existing;
mod fixture;
mod harness;
mod health;
mod interfaces;
mod languages;
mod mcp;
mod merging;
mod outages;
mod parsers;
mod planning;
mod pull_requests;
mod replanning;
mod replies;
mod settings;
mod setup;
#[path = "../shared/mod.rs"]
mod shared;
mod specifications;
mod splitting;
mod stored;
mod tasks;
mod terminal;
mod watching;

use fixture::{Recording, Reply, Request, Task};

fn scripted(recording: Recording, script: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> Task {
    Task::scripted(recording, script)
}
