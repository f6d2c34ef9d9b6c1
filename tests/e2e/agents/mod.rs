//! Agents over the Agent Client Protocol, and services other than DeepSeek.

mod custom;
mod keys;
mod network;
pub mod presets;
mod services;
mod trust;

use crate::fixture::*;

/// Its first draft fails A2, and its repair is right.
fn with_a_repair(mut script: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> Task {
    let repair =
        |request: &Request| (asks(request, "core") && request.turns > 0).then(|| rewrite("core", "return n * 2"));
    Task::scripted(project([part("core").body(HALF_RIGHT)]), move |request| script(request).or_else(|| repair(request)))
        .own_home()
}

fn billed(requests: impl IntoIterator<Item = Request>) -> u64 {
    requests.into_iter().map(|request| request.usage.input + request.usage.output).sum()
}

/// Agents work in their homes, and so do their children.
fn agents_have_gone(task: &Task) -> bool {
    let homes = task.outside.path().canonicalize().unwrap();
    let mut all = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    !all.any(|entry| entry.path().join("cwd").read_link().is_ok_and(|cwd| cwd.starts_with(&homes)))
}
