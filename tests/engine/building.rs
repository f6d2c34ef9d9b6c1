use std::num::NonZeroUsize;
use std::time::Duration;

use crate::*;

#[test]
fn an_auditors_refusal_goes_back_with_its_reason() {
    let mut audits = 0;
    let task = scripted(pair(), move |request| match (request.role.as_str(), request.module.as_str()) {
        ("auditor", "core") if std::mem::replace(&mut audits, 1) == 0 => {
            Some(refuse_a2("zero is never tried", "delivery"))
        }
        _ if asks(request, "core") && request.turns > 0 => Some(rewrite("core", "return n + n")),
        _ => None,
    });
    task.build().exits(0);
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
    let task = scripted(recording(), script);
    task.build().exits(0);
    let told: Vec<bool> = task
        .prompts("executor", "user")
        .iter()
        .map(|request| request.latest.contains("def halve(n: int) -> int — Rounds down."))
        .collect();
    assert_eq!(told, [false, true, false]);
    lacks(&task.prompts("executor", "user")[1].latest, "def core");

    let task = scripted(recording(), script);
    task.build_with(Flags { mode: Some("cost_first".into()), ..Flags::default() }).exits(0);
    has(&task.prompts("executor", "user")[0].latest, "def halve");
}

#[test]
fn max_parallel_bounds_the_agents() {
    let most_at_once = |max_parallel| {
        let slow = |request: &Request| {
            (request.role == "executor" && request.answers_tools)
                .then(|| Reply { pause: Duration::from_millis(300), ..Reply::text("Done.") })
        };
        let task = scripted(project(["a", "b", "c"].map(part)), slow);
        task.build_with(Flags { max_parallel, ..Flags::default() }).exits(0);
        let first_end = task.events("executor.round")[0]["seq"].as_u64();
        task.events("job.start").iter().filter(|start| start["seq"].as_u64() < first_end).count()
    };
    assert_eq!([None, NonZeroUsize::new(2)].map(most_at_once), [3, 2]);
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
    let task = scripted(Recording::new("# Old".into(), plan.into(), Default::default()).unwrap(), |request| {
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
    task.build().exits(0).says("4 tests passed");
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
