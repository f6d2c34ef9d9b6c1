use crate::fixture::*;

#[test]
fn run_plans_builds_and_merges_and_counts_what_the_provider_counted() {
    let task = Task::new(pair()).unplanned();
    task.run("run").exits(0).says("] core: drafting").says("4 tests passed");
    assert_eq!(
        task.git("merged", "log --reverse --format=%s"),
        "Add the shared project files\nBuild core (core)\nBuild user (user)\n"
    );
    assert_eq!(task.git("merged", "status --porcelain") + &task.git("merged", "fsck --strict"), "");
    has(&task.git("modules/user", "log --format=%s"), "user: round 1");
    has(
        &task.read(".autoknit/modules/core/UPSTREAM.md"),
        "from core import core\n  def core(n: int) -> int — Doubles.",
    );
    has(
        &task.review("user"),
        "| A2 | Negative numbers are doubled. | proven | passed | `tests/test_user.py::test_a2_negative` |",
    );

    let (requests, tokens) = (task.model.requests(), task.json("token"));
    let sum = |count: &dyn Fn(&Request) -> u64| json!(requests.iter().map(count).sum::<u64>());
    assert_eq!(tokens["input_tokens"], sum(&|request| request.usage.input));
    assert_eq!(tokens["cache_read_tokens"], sum(&|request| request.usage.cached));
    assert_eq!(tokens["billable_tokens"], sum(&|request| request.usage.input + request.usage.output));
    assert_eq!(
        tokens["by_module"]["user"]["output_tokens"],
        sum(&|request| request.usage.output * u64::from(request.module == "user"))
    );
    assert_eq!(
        (&tokens["calls"], &tokens["sessions"], &tokens["by_role"]["auditor"]["calls"]),
        (&json!(7), &json!(5), &json!(2))
    );
    let last = &task.events("agent.usage")[6]["ts"];
    assert!((1..7).contains(&task.json(&format!("token --cwd . --since {last}"))["calls"].as_u64().unwrap()));
    // dsh would attach its session log to each request.
    assert!(
        requests.iter().all(|request| request.body_bytes < request.prompt.len() * 3 / 2 + 500 && request.key == KEY)
    );

    task.run("run --resume").exits(0);
    assert_eq!((task.model.requests().len(), task.git("merged", "rev-list --count HEAD")), (7, "3\n".into()));
}

#[test]
fn a_task_book_holds_what_its_module_needs_and_starts_like_the_others() {
    let types = "class Unit:\n    size: int = 1\nclass Unused:\n    size: int = 1\ndef base(n: int) -> int: ...\n";
    let base =
        part("base").with("contract", json!({"src/base.py": types})).source(&types.replace(" ...", " return n * 2"));
    let core = part("core")
        .after("base")
        .with("contract", json!({"src/core.py": "def core(n: int) -> int:\n    'As many as a Unit.'"}));
    let user = part("user").after("core").with("covers", json!(["Shell"])).with("boundaries", json!(["No printing."]));
    let task = Task::new(project([base, core.with("covers", json!(["Core"])), user]));
    task.run("run").exits(0);

    let [core, user] = ["core", "user"].map(|id| task.prompts("executor", id).remove(0));
    for words in [
        "For everyone.",
        "Shell words.",
        "Provide user.",
        "from core import core",
        "class Unit",
        "No printing.",
        "A2. Negative",
        "escape its folder",
        "not in your worktree yet",
    ] {
        has(&user.prompt, words);
    }
    for words in ["Core words.", "Unused", "def base", "Handover", "Known risk", "working directory"] {
        lacks(&user.prompt, words);
    }
    has(&core.prompt, "Core words.\n\n### Detail\n\nDetail words.");
    let shared = |request: &Request| request.prompt.split("# Contracts").next().unwrap().to_owned();
    assert_eq!(shared(&core), shared(&user));
    assert_eq!(task.read(".autoknit/modules/user/TASK_BOOK.md"), user.latest);
    assert!(user.latest.ends_with("\nAssignment: executor user\n") && user.prompt.matches("Assignment:").count() == 1);
}

#[test]
fn the_fixed_part_of_each_prompt_stays_small() {
    let task = Task::new(project([part("core").with("estimate_lines", json!(5000))])).unplanned();
    task.run("run").exits(0);
    for (role, module, most_bytes) in
        [("planner", "", 7200), ("splitter", "core", 1700), ("executor", "core", 4200), ("auditor", "core", 2800)]
    {
        let size = task.prompts(role, module)[0].prompt.len();
        assert!(size <= most_bytes, "the {role}'s prompt for a trivial module has {size} bytes");
    }
}

#[test]
fn a_failing_test_goes_back_to_the_same_session_briefly_and_no_auditor_is_paid() {
    let recording = project([part("core").body(HALF_RIGHT)]);
    let fix = json!({"file_path": "src/core.py", "old_string": "abs(n)", "new_string": "n"});
    let task = Task::scripted(recording, move |request| {
        (asks(request, "core") && request.turns > 0).then(|| Reply::call("edit", fix.clone()))
    });
    task.run("run").exits(0);
    let repair = &task.prompts("executor", "core")[1];
    has(
        &repair.latest,
        "tests/test_core.py::test_a2_negative failed:\n  tests/test_core.py:10: assert core(-3) == -6\n  assert 6 == -6",
    );
    assert!(repair.usage.input <= 600, "{:?}", repair.usage);
    assert_eq!((repair.turns, task.prompts("auditor", "core").len()), (2, 1));
}

#[test]
#[ignore = "slow"]
fn declared_packages_are_installed_once_and_a_missing_tool_is_a_known_risk() {
    let needing = |needs: Value| part("core").with("environment", needs);
    let with_six = needing(json!({"python_packages": ["six"]}))
        .source(&format!("import six\n\n\n{}", code("core", "return n * 2 * six.PY3")));
    let uv = installed("uv", "uv");
    let task = Task::new(project([with_six])).settings("runtime: {fresh_clone: false}");
    task.script("../bin/uv", &format!("echo \"$1\" >> \"${{UV_CACHE_DIR%/*}}/calls\"; exec {} \"$@\"", uv.display()));
    let (home, bin) = (task.path("../fresh"), task.path("../bin"));
    let task = task.env("AUTOKNIT_HOME", home).first_on_path(&bin);
    task.run("run").exits(0);
    task.run("verify").exits(0);
    assert_eq!(task.read("../fresh/cache/calls"), "venv\npip\n");
    has(&task.prompts("executor", "core")[0].latest, "Packages that you may use: six.");
    has(&task.read("merged/pyproject.toml"), r#"dependencies = ["six"]"#);

    let task = Task::new(project([needing(json!({"system_tools": ["no-such-tool"]}))]));
    task.run("run").exits(0).says("known risk: the program `no-such-tool`");
    has(&task.read("merge-output/MERGE.md"), "Known risks");
}

#[test]
fn the_machine_is_kept_awake_for_as_long_as_the_run() {
    let task = Task::new(project([part("core")]));
    task.script("../bin/caffeinate", "shift; echo held > ../awake; \"$@\"; echo released >> ../awake");
    let bin = task.path("../bin");
    let task = task.first_on_path(&bin);
    task.run("run").exits(0);
    wait_until(|| task.read("../awake") == "held\nreleased\n");
}
