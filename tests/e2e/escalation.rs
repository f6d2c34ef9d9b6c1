use crate::fixture::*;

#[test]
fn the_whole_ladder_is_seen_on_the_wire() {
    let task = Task::scripted(project([part("core").body(HALF_RIGHT)]), |request| {
        (asks(request, "core") && request.effort == "max").then(|| rewrite("core", "return n * 2"))
    });
    task.run("run").exits(0);
    let prompts = task.model.requests().into_iter().filter(|request| !request.answers_tools).collect::<Vec<_>>();
    let seen: Vec<String> =
        prompts.iter().map(|request| format!("{} {} {}", request.role, request.turns, request.effort)).collect();
    assert_eq!(
        seen,
        [
            "executor 0 low",
            "executor 2 low",
            "executor 4 low",
            "executor 0 low",
            "splitter 0 high",
            "executor 0 max",
            "auditor 0 low"
        ]
    );
    assert!(prompts.iter().all(|request| request.model == "deepseek-flash"));
    for handover in [&prompts[3].latest, &prompts[5].latest] {
        has(handover, &format!("### src/core.py (3 lines)\n```\n{}```", code("core", HALF_RIGHT)));
        has(handover, "test_a2_negative failed");
    }
}

#[test]
fn a_stuck_module_holds_back_only_its_dependants() {
    let task = Task::new(project([part("core").body(HALF_RIGHT), part("free"), part("user").after("core")]));
    task.run("run").exits(3).says("Root cause: stall").says("still refused after 5 rounds");
    assert_eq!(task.states(), ["needs_human", "done", "waiting"]);
    let requests = task.model.requests().len();
    task.run("run").exits(3);
    assert_eq!((task.model.requests().len(), task.has("merged")), (requests, false));
}

#[test]
fn a_round_that_makes_things_worse_is_undone() {
    let task = Task::scripted(project([part("core").body(HALF_RIGHT)]), |request| match request.turns {
        2 if asks(request, "core") => Some(rewrite("core", "return 0")),
        4 if asks(request, "core") => {
            Some(Reply::call("edit", json!({"file_path": "src/core.py", "old_string": "abs(n)", "new_string": "n"})))
        }
        _ => None,
    });
    task.run("run").exits(0);
    has(&task.prompts("executor", "core")[2].latest, "were undone");
    has(&task.git("modules/core", "log -p"), "+    return 0");
}

#[test]
fn faults_in_the_contract_or_upstream_burn_no_round() {
    let task = Task::scripted(project([part("a"), part("b")]), |request| {
        match (request.role.as_str(), request.module.as_str()) {
            ("executor", "a") if request.answers_tools => {
                Some(Reply::text("I stopped.\nFAULT contract: it must return a float\u{1b}[2J"))
            }
            ("auditor", "b") => Some(refuse_a2("upstream drops the sign", "upstream")),
            _ => None,
        }
    });
    lacks(&task.run("run").exits(3).says("it must return a float").text, "\u{1b}");
    assert_eq!(
        [&task.module("a")["problem"]["cause"], &task.module("b")["problem"]["cause"]],
        ["contract", "upstream"]
    );
    assert!(task.events("module.escalated").is_empty());
}

#[test]
fn a_bad_key_or_an_empty_balance_stops_the_run_at_once_and_it_resumes() {
    for (status, cure) in [(401, "DEEPSEEK_API_KEY"), (402, "balance")] {
        let mut fault = Some(Reply::error(status));
        let task = Task::scripted(project([part("a"), part("b")]), move |_| fault.take());
        task.run("run --max-parallel 1").exits(2).says(cure);
        assert_eq!(task.model.requests().len(), 1);
        task.run("run").exits(0);
    }
    let task = Task::scripted(pair(), |_| Some(Reply::error(401))).unplanned();
    task.run("plan-only").exits(2).says("DEEPSEEK_API_KEY");
    assert!(!task.has("task.yaml"));
}

#[test]
fn a_turn_that_does_not_end_is_cut_and_its_files_are_judged() {
    let task = Task::scripted(project([part("core")]), |request| {
        (request.role == "executor" && request.turns > 0).then(|| bash(&format!("echo {}", request.turns)))
    });
    let task = task.settings("runtime: {max_steps_per_turn: 3}");
    task.run("run").exits(0);
    assert_eq!(task.json("token")["by_role"]["executor"]["calls"], 6);

    let task = Task::scripted(project([part("core")]), |request| (request.answers_tools).then(never));
    let task = task.settings("runtime: {turn_timeout_s: 8}");
    task.run("run").exits(0);
    has(&task.prompts("executor", "core")[1].latest, "cut off");
}

fn child(name: &str, items: &[&str], lines: u64, paths: &[&str]) -> Value {
    json!({"name": name, "objective": "A part.", "estimate_lines": lines, "items": items, "owns": paths})
}

fn division(children: Vec<Value>) -> Option<Reply> {
    Some(Reply::text(format!("```yaml\n{}\n```", json!({"children": children}))))
}

/// `big`, of three files that each prove one item, and a module that uses it.
pub fn divisible(lines: u64, third_body: &str) -> Recording {
    let test = |name: &str, item: u8| {
        format!("from {name} import {name}\ndef test_a{item}_x():\n    assert {name}(-1) == -2\n")
    };
    let big = (part("big")
        .tests(|_| test("big", 1))
        .with("estimate_lines", json!(lines))
        .with("acceptance", json!(["one", "two", "three"])))
    .file("src/two.py", &code("two", "return n * 2"))
    .file("tests/test_two.py", &test("two", 2))
    .file("src/three.py", &code("three", third_body))
    .file("tests/test_three.py", &test("three", 3));
    project([big, part("user").after("big")])
}

/// Splits `big` in two, and `bigb` in two again. The first answer drops an item and a path.
pub fn dividing(recording: &Recording, second_lines: u64) -> impl FnMut(&Request) -> Option<Reply> + use<> {
    let files = recording.files.clone();
    move |request| {
        let [big, two, three] =
            ["big", "two", "three"].map(|name| [format!("src/{name}.py"), format!("tests/test_{name}.py")]);
        let one = |name: &str, item: &str, paths: &[String; 2]| child(name, &[item], 500, &[&paths[0], &paths[1]]);
        match (request.role.as_str(), request.module.as_str()) {
            ("splitter", "big") if request.turns == 0 => division(vec![one("x", "A1", &big), one("y", "A2", &two)]),
            ("splitter", "big") => division(vec![
                one("x", "A1", &big),
                child("y", &["A2", "A3"], second_lines, &[&two[0], &two[1], &three[0], &three[1]]),
            ]),
            ("splitter", "bigb") => division(vec![one("y", "A2", &two), one("z", "A3", &three)]),
            (_, "big" | "user" | "") => None,
            ("auditor", _) => Some(Reply::text(
                json!({"items": (["A1", "A2", "A3"].map(|id| json!({"id": id, "pass": true})))}).to_string(),
            )),
            _ if request.answers_tools => Some(Reply::text("Done.")),
            _ if request.prompt.contains("was part of a larger module") => Some(match request.module.as_str() {
                "bigb" => rewrite("three", "return n * 2"),
                _ => Reply::text("Nothing to change."),
            }),
            _ => Some(Reply::write(files.iter().filter(|(path, _)| {
                request.prompt.lines().any(|line| line.starts_with("Write only") && line.contains(*path))
            }))),
        }
    }
}

#[test]
fn a_large_module_is_split_recursively_with_nothing_dropped() {
    let recording = divisible(3000, "return n * 2");
    let task = Task::scripted(recording.clone(), dividing(&recording, 2500));
    task.run("run").exits(0).says("split into biga, bigb").says("split into bigba, bigbb").says("5 tests passed");
    let complaint = &task.prompts("splitter", "big")[1].latest;
    has(complaint, "A3 must go to one child");
    has(complaint, "no child owns src/three.py");
    has(&task.prompts("executor", "biga")[0].latest, "def big(n: int) -> int");
    has(&task.review("bigbb"), "| A3 | three | proven |");
    assert!(task.prompts("executor", "big").is_empty() && task.states() == ["done"; 6]);
    task.run("verify").exits(0);
}

#[test]
fn a_remainder_within_the_threshold_is_not_split() {
    let task = Task::new(divisible(3000, "return n * 2")).settings("runtime: {split_exit_threshold: 2000}");
    task.run("run").exits(0);
    assert!(task.prompts("splitter", "big").is_empty());
}

#[test]
fn the_children_of_a_failing_module_start_from_its_files() {
    let recording = divisible(900, HALF_RIGHT);
    let task = Task::scripted(recording.clone(), dividing(&recording, 600))
        .settings("runtime: {retry_before_switch: 0, max_executor_switches: 0}");
    task.run("run").exits(0).says("5 tests passed");
    has(&task.prompts("splitter", "big")[0].latest, "test_a3_x failed");
    assert_eq!(task.read("merged/src/big.py"), recording.files["src/big.py"]);
}
