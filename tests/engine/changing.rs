use crate::shared::changes::*;
use crate::*;

fn built(script: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> Task {
    let task = changeable(script);
    task.build().exits(0);
    task
}

#[test]
fn the_planner_of_a_change_does_not_see_a_file_that_a_module_deleted() {
    let core = part("core").with("owns", json!(["src/core.py", "tests/test_core.py", "src/old.py"]));
    let task = scripted(project([core]), |request| match (request.role.as_str(), request.turns) {
        ("executor", 1) => Some(bash("rm src/old.py")),
        ("planner", 0) => Some(Reply::call("search", json!({"text": "MARK"}))),
        ("planner", _) => Some(Reply::text("files: [src/core.py]")),
        _ => None,
    });
    task.write("../repo/src/old.py", "MARK = 'deleted'\n");
    task.write("../repo/src/kept.py", "MARK = 'kept'\n");
    ["init -b main", "add .", "commit -m first"].iter().for_each(|command| _ = task.git("../repo", command));
    task.edit("task.yaml", "task:\n", "task:\n  repo: ../repo\n");
    task.build().exits(0);

    block_on(task.open(&task.engine()).plan_change("tidy"));
    has(&task.tool_results(), "src/kept.py:1");
    lacks(&task.tool_results(), "deleted");
}

#[test]
fn an_unchanged_task_asks_no_model() {
    let task = built(|_| None);
    task.edit("task.yaml", "# Mine.", "# Still mine.");
    task.write("PRD.md", task.read("PRD.md").replace("\n\n", "\r\n\r\n\r\n"));
    task.build().exits(0);
    assert_eq!(later_turns(&task), [""; 0]);
}

#[test]
fn a_module_is_told_only_what_changed_and_only_that_is_audited() {
    let task = built(|request| {
        asks(request, "core")
            .then(|| edits(&[("tests/test_core.py", "def test_a2", THIRD_TEST), ("src/core.py", "n * 2", "n + n")]))
    });
    let edit = add_item(&task.read("task.yaml")).calls.remove(0).1;
    task.edit("task.yaml", "Negatives double.", edit["new_string"].as_str().unwrap());
    task.build().exits(0).says("7 tests passed");
    assert_eq!(later_turns(&task), ["auditor core", "executor core"]);
    let (told, audit) = (&task.prompts("executor", "core")[1].latest, &task.prompts("auditor", "core")[1].latest);
    has(told, "Acceptance:\n```\n+A3. Zero stays zero.\n```");
    assert!(told.len() < 200 && audit.contains("## A3") && !audit.contains("## A1"), "{told}{audit}");
    assert_eq!(task.events("checks.round").iter().filter(|event| event["module"] == "user").count(), 2);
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
        task.build().exits(0);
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
    task.build().exits(0);
    assert_eq!(later_turns(&task), ["auditor core", "executor core", "planner"]);

    task.edit("PRD.md", "Shell words.", "Other words.");
    task.run("run").exits(0).says("task.yaml needs no edit");
    has(&task.prompts("executor", "user")[1].latest, "-Shell words.\n+Other words.");
}

#[test]
fn a_change_that_is_only_planned_waits_for_a_run_and_can_be_taken_back() {
    let task = built(plans_a_third_item);
    let plan = task.read("task.yaml");
    change(&task, &["--plan-only"]).exits(0).says("- Zero stays zero.").says("Blast radius");
    task.write("task.yaml", plan);
    task.build().exits(0);
    assert_eq!(later_turns(&task), ["planner"]);
}

#[test]
fn a_change_that_reworks_no_module_is_forecast_to_cost_only_its_planner() {
    let task = built(|request| {
        Some(match request.turns {
            0 => edits(&[("task.yaml", "# Mine.", "# Still mine.")]),
            _ => Reply::text("files: []"),
        })
    });
    let outcome = change(&task, &["--plan-only"]).exits(0);
    let planned = task.json("token")["by_role"]["planner"]["billable_tokens"].as_u64().unwrap();
    outcome.says(&format!("up to about {} tokens", autoknit::util::text::thousands(planned)));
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
        let outcome = task.change("keep zero as it is").exits(code);
        assert_eq!(outcome.text.contains("test_a2_negative passed before and was not to be changed"), code == 3);
    }
}

#[test]
fn a_planner_cannot_leave_a_broken_plan_or_touch_the_settings() {
    let task = built(|request| {
        Some(match request.turns {
            0 => edits(&[("task.yaml", "# Mine.", "runtime: {sandbox: off}"), ("src/core.py", "n * 2", "0")]),
            2 => edits(&[("task.yaml", "runtime: {sandbox: off}", "oops: 1")]),
            _ => Reply::text("files: [src/core.py]"),
        })
    });
    let plan = task.read("task.yaml");
    task.change("keep zero as it is").exits(3).says("no valid plan");
    has(&task.tool_results(), "only task.yaml can be edited");
    has(&task.prompts("planner", "")[1].latest, "Leave `runtime`");
    assert_eq!(task.read("task.yaml"), plan);
}

#[test]
fn a_whole_plan_is_an_amendment_too() {
    let smaller = project([part("core"), part("user").after("core")]).plan;
    let task = built(move |request| (request.role == "planner").then(|| Reply::text(format!("```yaml\n{smaller}```"))));
    task.change("keep zero as it is").exits(0);
    assert_eq!(task.json("status")["change"]["forecast"]["modules"], json!(["apart", "core", "user"]));
    assert!(!task.has("merged/src/apart.py"));
}

#[test]
fn a_new_session_for_a_change_is_shown_only_the_files_and_tests_that_it_concerns() {
    let filler = |number: u32| format!("\n\ndef test_a1_of_{number}():\n    assert core({number}) == {}\n", number * 2);
    let long = |tests: &str| {
        let [first, second] = [1..60, 60..120].map(|numbers| numbers.map(filler).collect::<String>());
        format!("{tests}{first}\n\ndef twice(n):\n    return 2 * n\n{second}")
    };
    let core = part("core").tests(|_| long(&tests("core"))).file("src/aside.py", "ASIDE = 'unconcerned'\n");
    let task = scripted(project([core]), |request| match request.role.as_str() {
        "planner" => Some(Reply::text("files: [src/core.py, tests/test_core.py]\nmay_break: [test_a1_of_90]")),
        "executor" if request.prompt.contains("## Handover") => Some(Reply::text("Nothing to change.")),
        _ => None,
    });
    task.build().exits(0);
    std::fs::remove_dir_all(task.outside.path().join("sessions")).unwrap();
    task.change("keep zero as it is").exits(0);
    let book = &task.prompts("executor", "core")[1].latest;
    ["return n * 2", "return 2 * n", "core(90) == 180", "test_a1_of_40:", "### src/aside.py"]
        .iter()
        .for_each(|shown| has(book, shown));
    ["unconcerned", "core(40)"].iter().for_each(|hidden| lacks(book, hidden));
}
