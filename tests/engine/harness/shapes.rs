//! Each pattern and primitive, by what tells it from the others.

use super::*;

fn trio() -> [Value; 3] {
    ["a", "b", "c"].map(|role| with(member(role), json!({"isolation": "worktree"})))
}

#[test]
fn a_fan_out_works_at_once_and_one_step_joins_it() {
    let task = notes(manifest(&["Fan-out/Fan-in"], &trio()), |_| None);
    let result = tidy(&task, 0);
    assert!(overlapped(&result, "a", "c") && overlapped(&result, "a", "b"));
    lacks(&first_prompt(&task, "specialist", "c"), "Report of");
    has(&first_prompt(&task, "specialist", "c"), "at the same time");
    lacks(&first_prompt(&task, "specialist", "fan_in"), "at the same time");
    ["a", "b", "c"]
        .iter()
        .for_each(|step| has(&first_prompt(&task, "specialist", "fan_in"), &format!("Report of {step}.")));

    install(&task, &manifest(&["Pipeline", "Fan-out/Fan-in"], &trio()));
    let steps = task.json("harness run crew --dry-run")["steps"].clone();
    let after: Vec<_> = steps.as_array().unwrap().iter().map(|step| step["after"].clone()).collect();
    assert_eq!(json!(after), json!([[], ["a"], ["a"], ["b", "c"]]));
}

#[test]
fn an_expert_pool_advises_at_once_without_writing_and_one_step_acts() {
    let task = notes(manifest(&["Expert Pool"], &["a", "b", "c"].map(member)), |_| None);
    let result = tidy(&task, 0);
    assert!(overlapped(&result, "a_advice", "c_advice"));
    assert_eq!(task.prompts("specialist", "b_advice")[0].tools, ["read", "search"]);
    has(&first_prompt(&task, "specialist", "on_advice"), "Report of c_advice.");
    assert_eq!(result["changed"], json!(["on_advice.txt"]));

    // Whoever acts is held to its goal, and its advice is not.
    let goal = with(member("x"), json!({"primitive": "/moai goal", "goal": "grep -q 'turn 2' on_advice.txt"}));
    install(&task, &manifest(&["Expert Pool"], &[goal]));
    tidy(&task, 0);
    assert_eq!((task.prompts("specialist", "x_advice").len(), task.read("on_advice.txt")), (1, "turn 2\n".into()));
}

#[test]
fn a_reviewer_who_did_not_make_the_work_sends_it_back_before_it_goes_on() {
    let mut refusals = 1;
    let task = notes(manifest(&["Producer-Reviewer"], &["a", "b", "code-reviewer"].map(member)), move |request| {
        (opens(request, "reviewer", "a") && std::mem::take(&mut refusals) == 1)
            .then(|| verdict(false, 0.1, "too terse"))
    });
    tidy(&task, 0);
    assert_eq!(
        turns(&task),
        ["specialist a", "reviewer a", "specialist a", "reviewer a", "specialist b", "reviewer b", "scorer"]
    );
    let review = task.prompts("reviewer", "a").remove(0);
    assert_eq!(review.tools, ["read", "search"]);
    ["Prompt of code-reviewer.", "+turn 0"].iter().for_each(|words| has(&review.prompt, words));
    let repair = task.prompts("specialist", "a").remove(1);
    has(&repair.latest, "too terse");
    lacks(&repair.latest, "Prompt of a.");

    install(&task, &manifest(&["Producer-Reviewer"], &["x", "y"].map(member)));
    tidy(&task, 0);
    has(&first_prompt(&task, "reviewer", "x"), "Prompt of y.");
    has(&first_prompt(&task, "reviewer", "y"), "Prompt of x.");
}

#[test]
fn a_supervisor_chooses_who_works() {
    let task = notes(manifest(&["Supervisor"], &["boss", "b", "c", "idle"].map(member)), |request| {
        match (request.role.as_str(), request.turns) {
            ("coordinator", 0) => Some(assignments(json!([{"role": "stranger", "task": "x"}]))),
            ("coordinator", _) => Some(assignments(
                json!([{"role": "C", "task": "Number the lines."}, {"role": "b", "task": "Add a title.", "after": [1]}]),
            )),
            _ => None,
        }
    });
    tidy(&task, 0);
    assert_eq!(
        turns(&task),
        ["coordinator boss", "coordinator boss", "specialist boss.1", "specialist boss.2", "scorer"]
    );
    has(&task.prompts("coordinator", "boss")[1].latest, "`stranger` is not one of the roles");
    ["Prompt of b.", "Add a title.", "Report of boss.1."]
        .iter()
        .for_each(|words| has(&first_prompt(&task, "specialist", "boss.2"), words));
}

#[test]
fn a_hierarchy_delegates_by_its_declared_levels_and_no_further() {
    let below = |role, lead| with(member(role), json!({"reports_to": lead}));
    let members = [member("chief"), below("lead", "chief"), below("hand", "lead")];
    let task = notes(manifest(&["Hierarchical Delegation"], &members), |request| {
        match (request.role.as_str(), request.module.as_str(), request.turns) {
            ("coordinator", "chief", 0) => Some(assignments(json!([{"role": "hand", "task": "Skip a level."}]))),
            ("coordinator", "chief", _) => Some(assignments(json!([{"role": "lead", "task": "See to it."}]))),
            ("coordinator", ..) => Some(assignments(
                json!([{"role": "hand", "task": "Do it."}, {"role": "lead", "task": "Keep this.", "after": [1]}]),
            )),
            _ => None,
        }
    });
    tidy(&task, 0);
    assert_eq!(
        turns(&task)[1..],
        ["coordinator chief", "coordinator chief.1", "specialist chief.1.1", "specialist chief.1.2", "scorer"]
    );
    has(&first_prompt(&task, "coordinator", "chief.1"), "See to it.");
    has(&first_prompt(&task, "specialist", "chief.1.1"), "Prompt of hand.");
}

fn two_items(request: &Request) -> Option<Reply> {
    let item = |number| json!({"task": format!("Item {number}."), "paths": [format!("many.{number}.txt")]});
    (request.role == "coordinator").then(|| assignments(json!([item(1), item(2)])))
}

#[test]
fn a_dynamic_workflow_does_its_items_at_once_each_within_its_paths() {
    let members = [member("first"), with(member("many"), json!({"primitive": "dynamic-workflow"}))];
    let task = notes(manifest(&["Pipeline"], &members), |request| {
        two_items(request)
            .or(opens(request, "specialist", "many.2").then(|| bash("echo x > many.2.txt; echo x > notes.txt")))
    });
    let result = tidy(&task, 0);
    assert!(overlapped(&result, "many.1", "many.2"));
    has(&first_prompt(&task, "coordinator", "many"), "Report of first.");
    assert_eq!(result["changed"], json!(["first.txt", "many.1.txt", "many.2.txt"]));
    has(&task.read("notes.txt"), "three");
    assert!(turns(&task).iter().all(|turn| !turn.starts_with("sceptic")));
}

#[test]
fn an_adversarial_fan_out_is_stopped_only_by_a_confident_sceptic() {
    let mut refusals = 1;
    let task = notes(
        manifest(&["Pipeline"], &[with(member("many"), json!({"primitive": "adversarial-fan-out"}))]),
        move |request| match (request.role.as_str(), request.module.as_str()) {
            ("sceptic", "many.1") if request.prompt.contains("is missing") => Some(verdict(false, 0.4, "perhaps thin")),
            ("sceptic", "many.2") if std::mem::take(&mut refusals) == 1 => Some(verdict(false, 0.9, "plainly wrong")),
            _ => two_items(request),
        },
    );
    let result = tidy(&task, 0);
    let count = |role, step| task.prompts(role, step).len();
    assert_eq!(
        [
            count("specialist", "many.1"),
            count("sceptic", "many.1"),
            count("specialist", "many.2"),
            count("sceptic", "many.2")
        ],
        [1, 2, 2, 3]
    );
    has(&result["risks"].to_string(), "confidence 0.4: perhaps thin");

    // To write the same again would change nothing, and not be judged.
    task.git(".", "clean -fq many.1.txt");
    install(
        &task,
        &with(serde_json::from_str(&task.read(MANIFEST)).unwrap(), json!({"learning": {"confidence_floor": 0.3}})),
    );
    has(&tidy(&task, 3)["modules"].to_string(), "perhaps thin");
}

#[test]
fn a_goal_is_worked_at_until_its_command_holds_beyond_the_usual_rounds() {
    let goal =
        with(member("a"), json!({"primitive": "/moai goal", "goal": "wc -l < count; test $(wc -l < count) -ge 6"}));
    let task = notes(manifest(&["Pipeline"], &[goal]), |request| {
        opens(request, "specialist", "a").then(|| bash("echo >> count"))
    });
    tidy(&task, 0);
    assert_eq!((task.prompts("specialist", "a").len(), task.read("count").len()), (6, 6));
    has(&task.prompts("specialist", "a")[1].latest, "gave exit code 1");

    // With no command at all, a reviewer says whether it is reached.
    install(&task, &manifest(&["Pipeline"], &[with(member("b"), json!({"primitive": "/moai goal"}))]));
    tidy(&task, 0);
    has(&first_prompt(&task, "reviewer", "b"), "wholly reached");
}
