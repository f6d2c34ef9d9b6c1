use std::time::Duration;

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
        [("planner", "", 3900), ("splitter", "core", 1700), ("executor", "core", 2900), ("auditor", "core", 1500)]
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
fn an_auditors_refusal_goes_back_with_its_reason() {
    let mut audits = 0;
    let task = Task::scripted(pair(), move |request| match (request.role.as_str(), request.module.as_str()) {
        ("auditor", "core") if std::mem::replace(&mut audits, 1) == 0 => {
            Some(refuse_a2("zero is never tried", "delivery"))
        }
        _ if asks(request, "core") && request.turns > 0 => Some(rewrite("core", "return n + n")),
        _ => None,
    });
    task.run("run").exits(0);
    has(&task.prompts("executor", "core")[1].latest, "A2: zero is never tried");
    has(&task.read("merged/src/core.py"), "n + n");
    assert_eq!([task.prompts("executor", "user").len(), task.prompts("auditor", "user").len()], [1, 1]);
}

#[test]
#[ignore = "slow"]
fn a_draft_hears_only_what_is_new_upstream_and_cost_first_gets_it_at_once() {
    let recording = || {
        let extra = format!(
            "{}\n\ndef halve(n: int) -> int:\n    \"\"\"Rounds down.\"\"\"\n    return n // 2\n",
            code("core", "return n * 2")
        );
        project([part("core").source(&extra), part("user").after("core").body(HALF_RIGHT)])
    };
    let script =
        |request: &Request| (asks(request, "user") && request.turns > 2).then(|| rewrite("user", "return n * 2"));
    let task = Task::scripted(recording(), script);
    task.run("run").exits(0);
    let told: Vec<bool> = task
        .prompts("executor", "user")
        .iter()
        .map(|request| request.latest.contains("def halve(n: int) -> int — Rounds down."))
        .collect();
    assert_eq!(told, [false, true, false]);
    lacks(&task.prompts("executor", "user")[1].latest, "def core");

    let task = Task::scripted(recording(), script);
    task.run("run --mode cost_first").exits(0);
    has(&task.prompts("executor", "user")[0].latest, "def halve");
}

#[test]
#[ignore = "slow"]
fn max_parallel_bounds_the_agents() {
    let most_at_once = |flags: &str| {
        let slow = |request: &Request| {
            (request.role == "executor" && request.answers_tools)
                .then(|| Reply { pause: Duration::from_millis(300), ..Reply::text("Done.") })
        };
        let task = Task::scripted(project(["a", "b", "c"].map(part)), slow);
        task.run(&format!("run{flags}")).exits(0);
        let first_end = task.events("executor.round")[0]["seq"].as_u64();
        task.events("job.start").iter().filter(|start| start["seq"].as_u64() < first_end).count()
    };
    assert_eq!([most_at_once(""), most_at_once(" --max-parallel 2")], [3, 2]);
}

#[test]
fn a_plan_of_the_python_autoknit_runs_with_its_blocks_in_one_session() {
    let plan = "\
task: {name: old, goal: g, created: '2027-01-01', grade: B, owner: Owner, source_prd: gone.md, prediction_baseline: {will_have: [a], will_not_have: [a GUI]}, data_contract: {stores: [{name: cache_file}]}}
modules:
- {id: m01, name: core, layer: 1, objective: o, acceptance: [a, {text: b, check: auto}], boundaries: [], round_estimate: 2, max_rounds_override: 5,
   interfaces: [{path: old.core, method: [get], direction: F→R}], environment: {python_packages: [], system_tools: []},
   first_block: {scope: the code, estimate_lines: 40, acceptance: [a]}, remaining_estimate: {scope: the tests, estimate_lines: 30}}
- {id: m02, name: user, layer: 2, objective: o, acceptance: [a, b], dependencies: [m01]}
budget: {max_tokens: 200000, warn_at: 0.7, stop_at: 1.0, per_module_max_tokens: 60000}
runtime: {models: {planner: old-flash, executor: old-flash, auditor: old-flash}, max_parallel: 2, executor_max_rounds: 5, end_gate: auto}
integration: {contract_file: contracts/api.yaml, check: {dependency_cycle: true}}
";
    let task = Task::scripted(Recording::new("# Old".into(), plan.into(), Default::default()).unwrap(), |request| {
        let files = |name: &str| {
            [
                (format!("src/{name}/__init__.py"), code(name, "return n * 2")),
                (format!("tests/{name}/test_it.py"), tests(name)),
            ]
        };
        let core = files("core").into_iter().skip(request.turns / 2).take(1);
        (asks(request, "m01").then(|| Reply::write(core)))
            .or_else(|| asks(request, "m02").then(|| Reply::write(files("user"))))
    });
    task.run("run").exits(0).says("4 tests passed");
    let prompts = task.prompts("executor", "m01");
    for words in [
        "first block now; you will be asked for the rest: the code",
        "old.core",
        "Out of scope: a GUI",
        "cache_file",
        "src/core/",
    ] {
        has(&prompts[0].latest, words);
    }
    assert_eq!(
        (prompts[1].latest.trim(), prompts[1].turns, prompts[1].model.as_str()),
        ("Now write the rest: the tests", 2, "old-flash")
    );
    has(&task.prompts("executor", "m02")[0].latest, "from core import core");
    assert_eq!((task.events("module.final_block").len(), task.module("m01")["rounds"].as_u64()), (1, Some(1)));
}

#[test]
#[ignore = "slow"]
fn declared_packages_are_installed_once_and_a_missing_tool_is_a_known_risk() {
    let needing = |needs: Value| part("core").with("environment", needs);
    let with_six = needing(json!({"python_packages": ["six"]}))
        .source(&format!("import six\n\n\n{}", code("core", "return n * 2 * six.PY3")));
    let uv = installed("uv", "uv");
    let task = Task::new(project([with_six]));
    task.script("../bin/uv", &format!("echo \"$1\" >> \"${{UV_CACHE_DIR%/*}}/calls\"; exec {} \"$@\"", uv.display()));
    let (home, bin) = (task.path("../fresh"), task.path("../bin"));
    let task = task.env("AUTOKNIT_HOME", home).first_on_path(&bin);
    task.run("run").exits(0);
    task.run("verify").exits(0);
    assert_eq!(task.read("../fresh/cache/calls"), "venv\npip\n");
    has(&task.prompts("executor", "core")[0].latest, "Installed packages: six.");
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
