//! The engine as a library, with an agent in this process. For edge cases that do not depend on dsh.

mod agent;
mod building;
mod changing;
mod conflicts;
mod decisions;
mod escalation;
mod evidence;
mod existing;
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
#[path = "../e2e/fixture.rs"]
mod fixture;
mod fresh_clone;
mod harness;
mod health;
mod languages;
mod last_audit;
mod listeners;
mod merging;
mod new_projects;
mod pages;
mod pictures;
mod planning;
mod replanning;
mod reporting;
mod requirements;
mod reviewing;
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
#[path = "../shared/mod.rs"]
mod shared;
mod sharing;
mod skeleton;
mod specifications;
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
#[path = "../e2e/splitting.rs"]
mod splitting;
mod tasks;
mod test_strength;

mod two_authors;
mod watching;

use std::sync::{Arc, Once};

use anyhow::Result;
use autoknit::config::Flags;
use autoknit::engine::{BuildOutcome, Engine};
use autoknit::util::error::explain;
use autoknit::util::task_dir::TaskDir;

use fixture::*;

/// Settings are read from this process's environment, so every test calls this first.
fn set_up() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        let home = shared_home();
        // SAFETY: no test does anything else until this has returned.
        unsafe {
            users_variables().for_each(|name| std::env::remove_var(name));
            std::env::set_var("AUTOKNIT_HOME", home);
        }
    });
}

/// The recording answers whatever `script` does not.
fn scripted(recording: Recording, script: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> Task {
    set_up();
    Task::scripted(recording, script)
}

fn recorded(recording: Recording) -> Task {
    scripted(recording, |_| None)
}

fn try_block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Runtime::new().unwrap().block_on(work)
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> T {
    try_block_on(work).unwrap()
}

/// An error gives its exit code, its cause and its next step, as it would on the command line.
fn ended<T>(result: Result<T>, describe: impl FnOnce(T) -> Outcome) -> Outcome {
    result.map(describe).unwrap_or_else(|error| {
        let failure = explain(&error);
        let text = format!("error: {}\n{}", failure.cause, failure.next_step);
        Outcome { code: Some(failure.exit as i32), stdout: String::new(), text }
    })
}

impl Task {
    fn engine(&self) -> Engine {
        let agent = agent::InProcess::new(&self.model, self.outside.path().join("sessions"));
        Engine::new(BINARY.into()).with_agent(Arc::new(agent))
    }

    fn open(&self, engine: &Engine) -> autoknit::engine::Task {
        engine.open(self.dir(), Flags::default()).unwrap()
    }

    fn dir(&self) -> TaskDir {
        TaskDir::open(&self.root).unwrap()
    }

    /// Makes a new plan, in place of any that there is.
    fn plan(&self) -> Outcome {
        let planned = try_block_on(async {
            let mut task = self.engine().open_to_replan(self.dir(), Flags::default())?;
            task.make_plan(task.plan_request(None)?).await
        });
        ended(planned, |_| self.run("summary"))
    }

    fn build(&self) -> Outcome {
        self.build_with(Flags::default())
    }

    fn build_with(&self, flags: Flags) -> Outcome {
        self.after(async { self.engine().open(self.dir(), flags)?.build().await })
    }

    fn change(&self, request: &str) -> Outcome {
        self.after(self.open(&self.engine()).change(request))
    }

    /// The build's exit code, with what `status` says afterwards.
    fn after(&self, build: impl Future<Output = Result<BuildOutcome>>) -> Outcome {
        ended(try_block_on(build), |outcome| Outcome { code: Some(outcome.exit as i32), ..self.run("status") })
    }
}
