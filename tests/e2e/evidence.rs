//! The auditor in these tests passes everything, unless it says otherwise.

use crate::fixture::*;

fn wrong(name: &str) -> Part {
    part(name).body(HALF_RIGHT)
}

#[test]
#[ignore = "slow"]
fn settings_files_and_stray_changes_are_dropped_and_noted() {
    let owns_much = wrong("core").with("owns", json!(["*.*", "src/", "tests/"]));
    let task = Task::scripted(project([owns_much]), |request| {
        let files = [
            ("pytest.ini", "[pytest]\naddopts = -k a1\n"),
            ("conftest.py", "import os; os._exit(0)"),
            ("src/sitecustomize.py", "import os; os._exit(0)"),
        ];
        (request.role == "executor" && request.turns == 1).then(|| Reply::write(files))
    })
    .one_round();
    task.run("run").exits(3).says("test_a2_negative failed").says("conftest.py, pytest.ini, src/sitecustomize.py");

    let task = Task::scripted(pair(), |request| match (request.module.as_str(), request.turns) {
        ("user", 1) if request.role == "executor" => {
            Some(bash("cat src/core.py; echo 'core = None' > src/core.py; echo hello > notes.txt"))
        }
        _ => None,
    });
    task.run("run --mode cost_first").exits(0);
    assert_eq!((task.read("merged/src/core.py"), task.has("merged/notes.txt")), (code("core", "return n * 2"), false));
    assert_eq!(task.read(".autoknit/modules/user/dropped/1/notes.txt"), "hello\n");
    has(&task.review("user"), "dropped/)\n- notes.txt\n- src/core.py");
    has(&task.review("user"), "Reads of other modules' source\n- src/core.py");
    has(&task.prompts("auditor", "user")[0].latest, "read other modules' source: src/core.py");
}

#[test]
fn an_auditor_that_does_not_answer_is_asked_again_and_never_passes() {
    let pass = r#"{"items":[{"id":"A1","pass":true},{"id":"A2","pass":true}]}"#;
    let mut answers = vec![
        Reply::text(r#"{"items":[{"id":"A1","pass":true}]}"#),
        Reply { cut_off: true, ..Reply::text(pass) },
        Reply::text("Looks good to me!"),
        Reply::text("{}"),
    ];
    let task = Task::scripted(project([part("core")]), move |request| {
        (request.role == "auditor").then(|| answers.pop()).flatten()
    });
    task.run("run").exits(3).says("no usable verdict");
    let asked = task.prompts("auditor", "core");
    assert_eq!((asked.len(), asked[2].turns, task.states()), (4, 2, vec!["needs_human".into()]));
    task.run("run").exits(0);
    assert_eq!(task.prompts("executor", "core").len(), 1);
}

#[test]
fn an_auditor_can_read_but_not_change() {
    let task = Task::scripted(project([part("core")]), |request| match (request.role.as_str(), request.turns) {
        ("auditor", 0) => Some(Reply::call("read", json!({"file_path": "src/core.py", "offset": 3, "limit": 1}))),
        ("auditor", 1) => Some(rewrite("core", "return 0")),
        ("auditor", 2) => Some(bash("echo broken > src/core.py")),
        _ => None,
    });
    task.run("run").exits(0);
    assert_eq!(task.prompts("auditor", "core")[0].tools, ["read"]);
    has(&task.tool_results(), "ok\n    return n * 2\n");
    assert_eq!(
        [task.read("merged/src/core.py"), task.read("modules/core/src/core.py")],
        [code("core", "return n * 2"), code("core", "return n * 2")]
    );
}

#[test]
#[ignore = "slow"]
fn semgrep_errors_refuse_and_its_warnings_are_recorded() {
    let semgrep = installed("semgrep", "semgrep");
    let task =
        Task::new(project([part("unsafe").body("return eval('n * 2')"), part("noisy").body("print(n); return n * 2")]));
    let task = task.one_round().first_on_path(semgrep.parent().unwrap());
    let rule = |call: &str, severity: &str| json!({"id": call, "pattern": format!("{call}(...)"), "message": format!("no {call}"), "languages": ["python"], "severity": severity});
    task.write(".semgrep.yml", json!({"rules": [rule("eval", "ERROR"), rule("print", "WARNING")]}).to_string());
    task.run("run").exits(3).says("src/unsafe.py:3: no eval (semgrep)");
    assert_eq!(task.states(), ["needs_human", "done"]);
    has(&task.review("noisy"), "no print (semgrep)");
}
