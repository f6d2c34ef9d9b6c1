//! Changing what was built: by task.yaml, by the PRD, and from a sentence.

use crate::fixture::*;

const THIRD_TEST: &str = "def test_a3_zero():\n    assert core(0) == 0\n\n\ndef test_a2";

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

/// Built once. After that `script` plays the planner and the executors, who otherwise change nothing.
fn built(mut script: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> Task {
    let task = Task::scripted(trio(), move |request| match request.role.as_str() {
        "auditor" => Some(pass_all(request)),
        "executor" if request.turns < 2 && !request.prompt.contains("## Handover") => None,
        "executor" if request.answers_tools => None,
        "executor" => script(request).or(Some(Reply::text("Nothing to change."))),
        _ => script(request),
    });
    task.run("run").exits(0);
    task
}

/// `role module` for each turn after the first build.
fn later_turns(task: &Task) -> Vec<String> {
    let turns = task.model.requests().into_iter().filter(|request| !request.answers_tools).skip(6);
    let mut turns: Vec<String> =
        turns.map(|request| format!("{} {}", request.role, request.module).trim().to_owned()).collect();
    turns.sort();
    turns
}

fn add_item(task: &str) -> Reply {
    let indent = task.lines().find_map(|line| line.strip_suffix("- Negatives double.")).unwrap();
    edits(&[("task.yaml", "Negatives double.", &format!("Negatives double.\n{indent}- Zero stays zero."))])
}

#[test]
#[ignore = "slow"]
fn an_unchanged_task_asks_no_model() {
    let task = built(|_| None);
    task.edit("task.yaml", "# Mine.", "# Still mine.");
    task.write("PRD.md", task.read("PRD.md").replace("\n\n", "\r\n\r\n\r\n"));
    task.run("run").exits(0);
    assert_eq!(later_turns(&task), [""; 0]);
}

#[test]
#[ignore = "slow"]
fn a_module_is_told_only_what_changed_and_only_that_is_audited() {
    let task = built(|request| {
        asks(request, "core")
            .then(|| edits(&[("tests/test_core.py", "def test_a2", THIRD_TEST), ("src/core.py", "n * 2", "n + n")]))
    });
    let edit = add_item(&task.read("task.yaml")).calls.remove(0).1;
    task.edit("task.yaml", "Negatives double.", edit["new_string"].as_str().unwrap());
    task.run("run").exits(0).says("7 tests passed");
    assert_eq!(later_turns(&task), ["auditor core", "executor core"]);
    let (told, audit) = (&task.prompts("executor", "core")[1].latest, &task.prompts("auditor", "core")[1].latest);
    has(told, "Acceptance:\n```\n+A3. Zero stays zero.\n```");
    assert!(told.len() < 200 && audit.contains("## A3") && !audit.contains("## A1"), "{told}{audit}");
    assert_eq!(task.events("checks.round").iter().filter(|event| event["module"] == "user").count(), 2);
}

#[test]
#[ignore = "slow"]
fn without_its_session_or_worktree_a_module_still_starts_from_its_code() {
    let task = built(|_| None);
    ["modules", ".autoknit/dsh"].iter().for_each(|folder| std::fs::remove_dir_all(task.path(folder)).unwrap());
    task.edit("task.yaml", "Provide core.", "Provide it fast.");
    task.run("run").exits(0);
    let book = &task.prompts("executor", "core")[1].latest;
    has(book, "return n // 2");
    has(book, "-Provide core.\n+Provide it fast.");
    assert_eq!(later_turns(&task), ["executor core"]);
}

#[test]
#[ignore = "slow"]
fn a_dependant_reaches_a_model_only_for_an_interface_that_it_uses() {
    for (function, expected) in [("half", &["executor core"][..]), ("core", &["executor core", "executor user"])] {
        let task = built(|_| None);
        task.edit(
            "task.yaml",
            &format!("def {function}(n: int) -> int: ..."),
            &format!("def {function}(n: int) -> int: 'Never fails.'"),
        );
        task.run("run").exits(0);
        assert_eq!(later_turns(&task), expected);
        task.prompts("executor", "user")
            .iter()
            .skip(1)
            .for_each(|turn| has(&turn.latest, "+def core(n: int) -> int: 'Never fails.'"));
    }
}

#[test]
#[ignore = "slow"]
fn an_edit_of_the_prd_amends_the_plan_and_keeps_the_users_edits() {
    let task = built(|request| {
        (request.role == "planner" && request.turns == 0).then(|| edits(&[("task.yaml", "- Core", "- Kernel")]))
    });
    task.edit("task.yaml", "Double numbers.", "Double them all.");
    task.edit("PRD.md", "## Core", "## Kernel");
    let shown = task.run("plan-only").exits(0).says("The PRD has changed").stdout;
    assert!(shown.lines().any(|line| line.trim().starts_with('+') && line.ends_with("- Kernel")), "{shown}");
    has(&task.prompts("planner", "")[0].latest, "-## Core\n+## Kernel");
    ["# Mine.", "Double them all."].iter().for_each(|mine| has(&task.read("task.yaml"), mine));
    task.run("run").exits(0);
    assert_eq!(later_turns(&task), ["executor core", "planner"]);

    task.edit("PRD.md", "Shell words.", "Other words.");
    task.run("run").exits(0).says("task.yaml needs no edit");
    has(&task.prompts("executor", "user")[1].latest, "-Shell words.\n+Other words.");
}

fn plans_a_third_item(request: &Request) -> Option<Reply> {
    (request.role == "planner").then(|| match request.turns {
        0 => add_item(&request.latest),
        _ => Reply::text("```yaml\nfiles: [src/core.py, tests/test_core.py]\nsymbols: [core]\n```"),
    })
}

fn change(task: &Task, flags: &[&str]) -> Outcome {
    Outcome::of(task.command(BINARY).args(["change", "keep zero as it is"]).args(flags).spawn().unwrap())
}

#[test]
fn a_sentence_becomes_a_change_with_its_forecast_beside_the_actual() {
    let task = built(|request| {
        plans_a_third_item(request).or_else(|| Some(edits(&[("tests/test_core.py", "def test_a2", THIRD_TEST)])))
    });
    task.edit("merged/src/core.py", "n // 2", "n >> 1");
    task.git("merged", "commit -am mine");
    let shown = change(&task, &[]).exits(0).says("re-tested  user").says("not touched   src/core.py").stdout;
    assert!(shown.find("Blast radius") < shown.find("drafting"), "{shown}");
    has(&task.prompts("executor", "core")[1].latest, "From the user: keep zero as it is");
    has(&task.read("merged/src/core.py"), "n >> 1");
    assert_eq!(later_turns(&task), ["auditor core", "executor core", "planner"]);
    let outcome = &task.json("status")["change"];
    assert_eq!(
        (&outcome["forecast"]["tests"], &outcome["actual"]["tests"]),
        (&json!(["for core A3"]), &json!(["tests/test_core.py::test_a3_zero"]))
    );
    lacks(&task.run("run").exits(0).text, "forecast");
}

#[test]
#[ignore = "slow"]
fn a_change_that_is_only_planned_waits_for_a_run_and_can_be_taken_back() {
    let task = built(plans_a_third_item);
    let plan = task.read("task.yaml");
    change(&task, &["--plan-only"]).exits(0).says("- Zero stays zero.").says("Blast radius");
    task.write("task.yaml", plan);
    task.run("run").exits(0);
    assert_eq!(later_turns(&task), ["planner"]);
}

#[test]
#[ignore = "slow"]
fn a_change_that_reworks_no_module_is_forecast_to_cost_nothing() {
    let task = built(|request| {
        Some(match request.turns {
            0 => edits(&[("task.yaml", "# Mine.", "# Still mine.")]),
            _ => Reply::text("files: []"),
        })
    });
    change(&task, &["--plan-only"]).exits(0).says("up to about 0 tokens");
}

#[test]
#[ignore = "slow"]
fn earlier_tests_stay_unless_the_change_names_them() {
    for (may_break, code) in [("", 3), ("test_a2_negative", 0)] {
        let task = built(move |request| {
            Some(match request.role.as_str() {
                "planner" => Reply::text(format!("files: [src/core.py]\nmay_break: [{may_break}]")),
                _ => edits(&[("tests/test_core.py", "core(-3) == -6", "core(-4) == -8")]),
            })
        });
        let task = task.one_round();
        let outcome = change(&task, &[]).exits(code);
        assert_eq!(outcome.text.contains("test_a2_negative passed before and was not to be changed"), code == 3);
    }
}

#[test]
#[ignore = "slow"]
fn a_planner_cannot_leave_a_broken_plan_or_touch_the_settings() {
    let task = built(|request| {
        Some(match request.turns {
            0 => edits(&[("task.yaml", "# Mine.", "runtime: {sandbox: off}"), ("src/core.py", "n * 2", "0")]),
            2 => edits(&[("task.yaml", "runtime: {sandbox: off}", "oops: 1")]),
            _ => Reply::text("files: [src/core.py]"),
        })
    });
    let plan = task.read("task.yaml");
    change(&task, &[]).exits(3).says("no valid plan");
    has(&task.tool_results(), "only task.yaml can be edited");
    has(&task.prompts("planner", "")[1].latest, "Leave `runtime`");
    assert_eq!(task.read("task.yaml"), plan);
}

#[test]
#[ignore = "slow"]
fn a_whole_plan_is_an_amendment_too() {
    let smaller = project([part("core"), part("user").after("core")]).plan;
    let task = built(move |request| (request.role == "planner").then(|| Reply::text(format!("```yaml\n{smaller}```"))));
    change(&task, &[]).exits(0).says("apart, core, user");
    assert!(!task.has("merged/src/apart.py"));
}
