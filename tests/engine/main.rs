//! The engine as a library, with an agent in this process. For edge cases that do not depend on dsh.

mod agent;
mod changing;
mod escalation;
mod evidence;
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
#[path = "../e2e/fixture.rs"]
mod fixture;
mod listeners;
mod merging;
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
#[path = "../e2e/splitting.rs"]
mod splitting;

use std::sync::{Arc, Once};

use autoknit::engine::Engine;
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

fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> T {
    tokio::runtime::Runtime::new().unwrap().block_on(work).unwrap()
}

impl Task {
    fn engine(&self) -> Engine {
        Engine::new(BINARY.into()).with_agent(Arc::new(agent::InProcess::new(&self.model)))
    }

    fn open(&self, engine: &Engine) -> autoknit::engine::Task {
        engine.open(TaskDir::open(&self.root).unwrap(), Default::default()).unwrap()
    }

    /// The build's exit code, with what `status` says afterwards.
    fn build(&self) -> Outcome {
        let exit = block_on(self.open(&self.engine()).build()).exit;
        Outcome { code: Some(exit as i32), ..self.run("status") }
    }
}
