//! Work that is done side by side, in sessions that continue one conversation.

use crate::*;

fn long(mut recording: Recording) -> Recording {
    recording.prd += &"\nMany more words, which every session would otherwise be sent.\n".repeat(100);
    recording
}

#[test]
fn a_plan_is_made_in_steps_and_a_fault_in_its_details_is_mended() {
    let script = |request: &Request| match (request.role.as_str(), request.module.as_str(), request.turns) {
        ("planner", "core", 0) => Some(Reply::text("acceptance: [It works.]\ncontract: {src/core.py: 'def ('}")),
        ("planner", "user", 0) => Some(Reply::text("acceptance: [[R999]]\nbackground: [R1]")),
        ("planner", "", 1) => Some(Reply::text("<<<<<<< SEARCH\nR999\n=======\nR2\n>>>>>>> REPLACE")),
        _ => None,
    };
    let task = scripted(long(pair()), script).unplanned();
    task.plan().exits(0).says("Core words. [R2]").says("Negative numbers are doubled.");
    let [first, again] = &task.prompts("planner", "core")[..] else { panic!("the details are asked for twice") };
    assert!(first.prompt.contains("tests/test_user.py") && first.usage.input < 200, "{:?}", first.usage);
    has(&again.latest, "does not parse");
    has(&task.prompts("planner", "")[1].latest, "user: the PRD has no statement R999");

    let whole = recorded(long(pair())).unplanned().settings("runtime: {plan_in_steps_from_tokens: 9999}");
    whole.plan().exits(0);
    assert_eq!(Vec::from_iter(whole.model.requests().iter().map(|it| it.role.as_str())), ["briefing", "planner"]);
}

#[test]
fn every_session_has_the_whole_prd_and_plan_which_are_sent_once() {
    let script = |request: &Request| {
        (request.role == "auditor" && request.turns == 0).then(|| Reply::write([("src/core.py", "")]))
    };
    let task = scripted(long(pair()), script);
    task.build().exits(0);
    assert_eq!(task.prompts("briefing", "").len(), 2);
    for request in [task.prompts("executor", "core"), task.prompts("auditor", "core")].concat() {
        assert!(request.prompt.contains("def user(n: int)") && request.prompt.contains("[R104] Many"));
        assert!(request.usage.input < 400, "{}", request.latest);
    }
    has(&task.tool_results(), "there is no tool write");

    let apart = recorded(long(project([part("core")]))).settings("runtime: {max_briefing_tokens: 1000}");
    apart.build().exits(0);
    assert!(apart.prompts("briefing", "").is_empty() && apart.prompts("executor", "core")[0].latest.contains("Many"));
}

#[test]
fn the_prd_is_paid_for_once_from_the_planner_to_the_last_auditor() {
    let mut recording = project([part("core")]);
    recording.prd += &"\nMany more words, which every session would otherwise be sent.\n".repeat(400);
    let paid_for_it = |models: &str| {
        let task =
            recorded(recording.clone()).unplanned().settings(&format!("runtime: {{last_audit: true}}\n{models}"));
        task.plan().exits(0);
        task.build().exits(0);
        has(&task.prompts("auditor", "")[0].prompt, "You are the first user");
        let requests = task.model.requests();
        assert!(requests.iter().all(|request| request.prompt.matches("[R400] Many").count() == 1));
        Vec::from_iter(requests.iter().filter(|it| it.usage.input > 6000).map(|it| it.role.clone()))
    };
    assert_eq!(paid_for_it(""), ["briefing"]);
    assert_eq!(paid_for_it("models: {planner: deepseek-v4-pro}"), ["planner", "briefing"]);
}

#[test]
fn a_large_module_is_drafted_file_by_file_and_nobody_is_paid_to_say_done() {
    let contract =
        json!({"src/core.py": "def core(n: int) -> int: ...\n", "src/more.py": "def more(n: int) -> int: ...\n"});
    let core = part("core").body(HALF_RIGHT).with("estimate_lines", json!(300)).with("contract", contract);
    let core = core.file("src/more.py", &code("more", "return n * 2")).file("tests/test_more.py", &tests("more"));
    let script = |request: &Request| {
        (asks(request, "core") && request.latest.contains("## Handover")).then(|| rewrite("core", "return n * 2"))
    };
    let task = scripted(project([core]), script);
    task.build().exits(0).says("4 tests passed");
    let requests = task.model.requests();
    let mut drafts = Vec::from_iter(requests[..4].iter().map(|it| it.latest.lines().nth_back(1).unwrap()));
    drafts.sort();
    assert_eq!(
        drafts,
        ["src/core.py", "src/more.py", "tests/test_core.py", "tests/test_more.py"].map(|it| format!("Write: {it}"))
    );
    has(&requests[4].latest, "Write: src/core.py, src/more.py");
}
