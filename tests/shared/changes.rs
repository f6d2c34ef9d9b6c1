//! A project of three modules, and a model that changes it once it is built.

use crate::fixture::*;

pub const THIRD_TEST: &str = "def test_a3_zero():\n    assert core(0) == 0\n\n\ndef test_a2";

fn trio() -> Recording {
    let core = part("core")
        .with("covers", json!(["Core"]))
        .with("acceptance", json!(["Positive numbers are doubled.", "Negatives double."]));
    let core =
        core.with("contract", json!({"src/core.py": "def core(n: int) -> int: ...\ndef half(n: int) -> int: ...\n"}));
    let core = core.source(&(code("core", "return n * 2") + &code("half", "return n // 2")));
    let mut recording = project([core, part("user").after("core").with("covers", json!(["Shell"])), part("apart")]);
    recording.plan = recording.plan.replace("modules:", "# Mine.\nmodules:");
    recording
}

/// After the first build, `script` plays the planner and the executors, who otherwise change nothing.
pub fn changeable(mut script: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> Task {
    crate::scripted(trio(), move |request| match request.role.as_str() {
        "auditor" => Some(pass_all(request)),
        "executor" if request.turns < 2 && !request.prompt.contains("## Handover") => None,
        "executor" if request.answers_tools => None,
        "executor" => script(request).or(Some(Reply::text("Nothing to change."))),
        _ => script(request),
    })
}

/// `role module` for each turn after the first build.
pub fn later_turns(task: &Task) -> Vec<String> {
    let turns = task.model.requests().into_iter().filter(|request| !request.answers_tools).skip(6);
    let mut turns: Vec<String> =
        turns.map(|request| format!("{} {}", request.role, request.module).trim().to_owned()).collect();
    turns.sort();
    turns
}

pub fn add_item(task: &str) -> Reply {
    let indent = task.lines().find_map(|line| line.strip_suffix("- Negatives double.")).unwrap();
    edits(&[("task.yaml", "Negatives double.", &format!("Negatives double.\n{indent}- Zero stays zero."))])
}

pub fn plans_a_third_item(request: &Request) -> Option<Reply> {
    (request.role == "planner").then(|| match request.turns {
        0 => add_item(&request.latest),
        _ => Reply::text("```yaml\nfiles: [src/core.py, tests/test_core.py]\nsymbols: [core]\n```"),
    })
}

/// Through the binary.
pub fn change(task: &Task, flags: &[&str]) -> Outcome {
    Outcome::of(task.command(BINARY).args(["change", "keep zero as it is"]).args(flags).spawn().unwrap())
}
