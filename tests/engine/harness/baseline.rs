//! A team gets the set-up, baseline and gates of a change, before anything is spent.

use super::*;

const NO_TODO: &str = "! grep -Hn TODO *.txt";

fn must_pass(command: &str) -> Value {
    let sprint = json!({"dimensions": ["lint"], "commands": {"lint": command}, "must_pass": ["lint"]});
    with(manifest(&["Pipeline"], &[member("a")]), json!({"sprint_contract": sprint}))
}

/// A Python project with two passing tests, whose team has these commands for it.
fn library(commands: Value, script: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> Task {
    let task = notes(with(manifest(&["Pipeline"], &[member("a")]), json!({"project": {"commands": commands}})), script);
    part("core").files.iter().for_each(|(path, text)| task.write(path, text));
    task
}

fn score<'a>(result: &'a Value, dimension: &str) -> &'a Value {
    result["scores"].as_array().unwrap().iter().find(|score| score["dimension"] == dimension).unwrap()
}

/// Waives what the latest run was stopped for.
fn waive(task: &Task) {
    let run = ProjectDir::at(&task.root).unwrap().records().unwrap().runs.pop().unwrap();
    task.engine().open(TaskDir::open(&run).unwrap(), Flags::default()).unwrap().waive(&[], false).unwrap();
}

fn lessons(task: &Task) -> String {
    task.json("harness status")["observations"].to_string()
}

#[test]
fn a_missing_tool_stops_the_run_before_any_call_unless_the_check_may_go_unrun() {
    let task = notes(must_pass("true"), |_| None);
    let goal = with(member("a"), json!({"primitive": "/moai goal", "goal": "no-such-linter ."}));
    let in_a_goal = manifest(&["Pipeline"], &[goal]);
    for team in [in_a_goal, must_pass("test -z \"$(no-such-linter)\""), must_pass("no-such-linter .")] {
        install(&task, &team);
        task.run_team("tidy").exits(3).says("a tool is missing").says("no-such-linter").says("autoknit waive");
    }
    task.run("harness run crew --dry-run").exits(0).says("A run would stop at once");
    assert!(task.model.requests().is_empty());

    waive(&task);
    let result = tidy(&task, 0);
    assert_eq!(
        (&score(&result, "lint")["how"], &score(&result, "lint")["score"]),
        (&json!("not_applicable"), &Value::Null)
    );
    let optional = json!({"dimensions": ["extra"], "commands": {"extra": "another-linter"}, "must_pass": []});
    install(&task, &contract(optional));
    task.run_team("tidy").exits(0).says("not checked: `another-linter` cannot run here");
    assert_eq!(lessons(&task), "[]");
}

#[test]
fn only_a_new_complaint_is_charged_to_a_specialist_or_becomes_a_lesson() {
    let task = notes(must_pass(NO_TODO), |request| match (request.prompt.contains("sloppy"), request.turns) {
        _ if request.role != "specialist" => None,
        (false, 0) => Some(bash("sed -i '1i a line that moves it' notes.txt")),
        (true, 0) => Some(bash("echo TODO mine > a.txt")),
        _ => None,
    });
    task.write("notes.txt", "TODO old\n");
    let result = with_events(&task, task.run_team("tidy").exits(0).says("no worse").says("only new complaints"));
    assert_eq!(turns(&task), ["specialist a", "scorer"]);
    assert_eq!(score(&result, "lint")["failed_before"], true);
    has(&first_prompt(&task, "scorer", ""), "counts only if the task is to mend it");
    assert_eq!(lessons(&task), "[]");

    task.run_team("be sloppy").exits(0);
    let repair = task.prompts("specialist", "a").pop().unwrap().latest;
    has(&repair, "a.txt:1:TODO mine");
    lacks(&repair, "TODO old");
    has(&lessons(&task), "grep -Hn TODO");
    // What a command said is forgotten with the command.
    install(&task, &must_pass("true"));
    assert_eq!(lessons(&task), "[]");
}

#[test]
fn an_old_failure_that_names_no_file_is_mentioned_once_and_then_left_to_a_person() {
    let task = notes(must_pass("! grep -q three notes.txt"), |_| None);
    for _ in 0..2 {
        task.run_team("tidy").exits(3).says("still fails as it did before the task").says("autoknit waive");
        assert_eq!(turns(&task), ["specialist a", "specialist a"]);
    }
    has(&task.prompts("specialist", "a")[1].latest, "Otherwise change nothing");
    assert_eq!(lessons(&task), "[]");
    waive(&task);
    assert_eq!(score(&tidy(&task, 0), "lint")["how"], "not_applicable");
}

#[test]
fn a_corrected_command_is_scored_again_although_its_specialist_had_given_up() {
    let task = notes(must_pass("! test -e a.txt"), |request| {
        request.latest.contains("sent back").then(|| Reply::text("CANNOT: that check forbids the task"))
    });
    let first = tidy(&task, 3);
    task.run_team("tidy").exits(3).says("that check forbids the task");
    install(&task, &must_pass("test -e a.txt"));
    let second = tidy(&task, 0);
    assert_eq!((&second["task_dir"], &score(&second, "lint")["score"]), (&first["task_dir"], &json!(1.0)));
    assert_eq!(turns(&task), ["specialist a", "specialist a", "scorer"]);
}

#[test]
#[ignore = "slow"]
fn a_module_that_the_contract_refused_is_scored_again_once_that_is_corrected() {
    let task = scripted(project([part("core")]), |_| None).one_round();
    install(&task, &must_pass("! grep -n return src/core.py"));
    task.run("harness activate crew").exits(0);
    task.build().exits(3).says("lint scores 0");
    install(&task, &must_pass("grep -n return src/core.py"));
    task.build().exits(0);
    has(&task.review("core"), "(run) lint scores 1");
    assert_eq!(task.events("module.reconsidered").len(), 1);
}

#[test]
#[ignore = "slow"]
fn the_projects_formatter_linter_history_and_files_serve_a_team_as_they_do_a_change() {
    let commands = json!({
        "format": "sed -i 's/ *$//' src/*.py",
        "lint": "! grep -n FIXME src/*.py",
        "build": "git log -1 && test -e .env && test -L latest",
    });
    let task = library(commands, |request| match (request.role.as_str(), request.turns) {
        ("specialist", 0) => Some(Reply::write([("src/new.py", "NEW = 1   \n# FIXME new\n")])),
        ("specialist", 2) => Some(bash("sed -i /FIXME/d src/new.py")),
        _ => None,
    })
    .settings("runtime: {test_files: [.env]}");
    task.write("src/old.py", "# FIXME old\n");
    task.write(".env", "A=1");
    std::os::unix::fs::symlink("notes.txt", task.path("latest")).unwrap();
    let result = tidy(&task, 0);
    let repair = task.prompts("specialist", "a").remove(1).latest;
    has(&repair, "src/new.py:2:# FIXME new");
    lacks(&repair, "FIXME old");
    assert_eq!(task.read("src/new.py"), "NEW = 1\n");
    assert_eq!(score(&result, "project-lint")["failed_before"], true);
    lacks(&result["risks"].to_string(), "git log");
    let at =
        |event: &str| result["events"].as_array().unwrap().iter().position(|entry| entry["event"] == event).unwrap();
    assert!(at("repository.baseline") < at("job.start"));
}

#[test]
#[ignore = "slow"]
fn no_specialist_is_paid_while_the_projects_checks_cannot_run_and_the_next_run_sees_them_mended() {
    let task = library(json!({"lint": "no-such-linter"}), |_| None);
    task.write("tests/conftest.py", "import not_installed\n");
    task.run_team("tidy").exits(3).says("own tests do not run here").says("`project.commands` in the team's manifest");
    std::fs::remove_file(task.path("tests/conftest.py")).unwrap();
    task.run_team("tidy").exits(3).says("a tool is missing").says("`no-such-linter`");
    assert_eq!(turns(&task), ["setup", "setup"]);
    waive(&task);
    let result = tidy(&task, 0);
    assert_eq!(
        [&score(&result, "project-tests")["how"], &score(&result, "project-lint")["how"]],
        ["run", "not_applicable"]
    );
}

#[test]
#[ignore = "slow"]
fn a_change_that_an_old_failing_test_could_reach_waits_for_a_waiver_and_is_nobodys_fault() {
    let task = library(json!({}), |request| {
        opens(request, "specialist", "a").then(|| edits(&[("src/core.py", "n * 2", "n + n")]))
    });
    task.write("tests/test_old.py", tests("core").replace("==", "!="));
    task.run_team("tidy").exits(3).says("tests/test_old.py::").says("it fails in the sandbox, as it did before");
    waive(&task);
    tidy(&task, 0);
    assert_eq!(turns(&task), ["specialist a", "scorer"]);
}
