//! What an active team does to `run` and `change`.

use super::*;

fn reader(role: &str) -> Value {
    with(member(role), json!({"read_only": true}))
}

fn active(
    patterns: &[&str],
    members: &[Value],
    script: impl FnMut(&Request) -> Option<Reply> + Send + 'static,
) -> Task {
    let task = scripted(project([part("core").with("specialist", json!("Back"))]), script);
    install(&task, &manifest(patterns, members));
    task.run("harness activate crew").exits(0);
    task
}

fn refusal(standard: &str) -> Reply {
    Reply::text(json!({"pass": false, "standard": standard, "reason": "Say why in src/core.py."}).to_string())
}

#[test]
fn the_planner_is_told_of_the_team_and_its_patterns_in_one_section_and_of_nothing_else() {
    let members = [with(member("front"), json!({"paths": ["web/**"]})), member("back")];
    let task = active(&["Pipeline"], &members, |_| None).unplanned();
    let prompt = || {
        task.plan().exits(0);
        task.prompts("planner", "").pop().unwrap().prompt
    };
    let with_the_team = prompt();
    has(&with_the_team, "- front: The field of front. (usually in web/**)\n- back: The field of back.\n");
    has(&with_the_team, "- clarity\n");
    for (patterns, words) in [
        (&["Pipeline"][..], "in the order listed"),
        (&["Fan-out/Fan-in"], "They work side by side"),
        (&["Pipeline", "Fan-out/Fan-in"], "The first lays the ground"),
        (&["Supervisor"], "in place of the team's front"),
        (&["Hierarchical Delegation"], "Prompt of front."),
    ] {
        install(&task, &manifest(patterns, &members));
        has(&prompt(), words);
    }
    assert!(turns(&task).iter().all(|turn| !turn.starts_with("adviser")));

    task.write(MANIFEST, "{");
    let asked = turns(&task).len();
    task.plan().exits(1).says("harness deactivate");
    assert_eq!(turns(&task).len(), asked);
    task.run("harness deactivate").exits(0);
    let (before, section) = with_the_team.split_once("## The project's team").unwrap();
    assert_eq!(prompt(), before.to_owned() + &section[section.find("Assignment: planner").unwrap()..]);
}

#[test]
fn experts_advise_the_planner_once_for_each_request_and_the_plan_names_who_writes() {
    let mut has_declined = false;
    let members = [with(member("front"), json!({"paths": ["src/**"]})), member("back")];
    let task = active(&["Expert Pool"], &members, move |request| match (&*request.role, &*request.module) {
        ("adviser", "front") => Some(Reply::text("None.")),
        ("adviser", _) if request.prompt.contains("faster") => Some(Reply::text("Add, and do not multiply.")),
        ("adviser", _) => Some(Reply::text("Mind the sign.")),
        ("planner", _) if request.prompt.contains("faster") => Some(Reply::text("files: [src/core.py]")),
        ("planner", _) if !std::mem::replace(&mut has_declined, true) => Some(Reply::text("CANNOT PLAN: not now")),
        _ => None,
    })
    .unplanned();
    task.build().exits(1);
    task.build().exits(0);
    let (planner, advisers) = (task.prompts("planner", "").pop().unwrap().prompt, task.prompts("adviser", "back"));
    has(&planner, "From back:\n```\nMind the sign.");
    lacks(&planner, "From front");
    assert_eq!((advisers.len(), advisers[0].tools.len()), (1, 0));
    ["Prompt of back.", "Core words."].iter().for_each(|words| has(&advisers[0].prompt, words));
    assert_eq!(task.module("core")["specialist"], "back");

    task.change("faster").exits(0);
    let adviser = task.prompts("adviser", "back").pop().unwrap();
    has(&adviser.prompt, "def core(");
    assert_eq!(adviser.tools, ["read", "search"]);
    has(&task.prompts("planner", "").pop().unwrap().prompt, "Add, and do not multiply.");

    task.edit("task.yaml", "specialist: Back", "specialist: nobody");
    task.run("run").exits(0).says("crew has no writer nobody, so core goes to front");
}

#[test]
fn the_teams_reviewer_refuses_for_a_written_standard_and_cannot_overrule_the_auditor() {
    let members = [member("back"), with(member("critic"), json!({"effort": "max"}))];
    let mut audits = 0;
    let task = active(&["Producer-Reviewer"], &members, move |request| match &*request.role {
        "reviewer" if !request.prompt.contains("# why") => Some(refusal("every function says why it is there")),
        "executor" if asks(request, "core") && request.latest.contains("Say why") => {
            Some(rewrite("core", "return n * 2  # why"))
        }
        "executor" if asks(request, "core") && request.latest.contains("the sign") => {
            Some(rewrite("core", "return 2 * n  # why"))
        }
        "auditor" if std::mem::replace(&mut audits, 1) == 0 => Some(refuse_a2("the sign", "code")),
        _ => None,
    });
    task.write(&agent_file("critic"), "Every **function** says why\nit is there.");
    task.build().exits(0);
    let judges =
        Vec::from_iter(turns(&task).into_iter().filter(|turn| turn == "reviewer core" || turn == "auditor core"));
    assert_eq!(judges, ["reviewer core", "reviewer core", "auditor core", "reviewer core", "auditor core"]);
    let reviewer = task.prompts("reviewer", "core").remove(0);
    assert_eq!((&*reviewer.effort, reviewer.tools), ("max", vec!["read".to_owned(), "search".to_owned()]));
    has(&task.review("core"), "review by critic scores 1");
    task.run("logs").says("refused: review by critic").says("the auditor refused A2");
    has(&task.read("merged/src/core.py"), "2 * n  # why");
}

#[test]
fn the_estimate_of_a_plan_and_of_a_change_includes_the_teams_reviews() {
    let task = active(&["Producer-Reviewer"], &[member("back"), member("critic")], |request| {
        (request.role == "planner").then(|| Reply::text("files: [src/core.py]"))
    });
    let of_the_plan = || task.json("summary")["estimated_tokens"].as_u64().unwrap();
    let of_a_change = || crate::block_on(task.open(&task.engine()).plan_change("faster")).forecast.tokens.unwrap();
    task.build().exits(0);
    let (plan, change) = (of_the_plan(), of_a_change());
    task.write(&agent_file("critic"), "word ".repeat(8000));
    assert!(of_the_plan() > plan + 8000 && of_a_change() > change + 8000);
    task.run("harness deactivate").exits(0);
    assert!(of_the_plan() < plan - 2000);
}

#[test]
fn a_module_is_not_judged_on_what_belongs_in_anothers_files() {
    let task = scripted(project([part("core"), part("user").after("core")]), |_| None);
    install(&task, &manifest(&["Producer-Reviewer"], &[member("back"), member("critic")]));
    task.run("harness activate crew").exits(0);
    task.build().exits(0);
    for role in ["scorer", "reviewer"] {
        has(&first_prompt(&task, role, "core"), "not this one's to do: src/user.py");
    }
}

#[test]
fn a_matter_of_taste_is_only_a_remark_and_no_verdict_is_no_pass() {
    let mut answers = 0;
    let task = active(&["Pipeline"], &[reader("analyst"), member("back"), reader("checker")], move |request| {
        answers += usize::from(request.role == "reviewer");
        match &*request.role {
            "adviser" => Some(Reply::text("Mind the sign.")),
            "reviewer" if answers <= 3 => Some(Reply::text("Lovely.")),
            "reviewer" => Some(refusal("I like long comments.")),
            _ => None,
        }
    })
    .unplanned();
    task.build().exits(3).says("review by checker has no readable score");
    task.build().exits(0);
    has(&task.prompts("planner", "")[0].prompt, "From analyst:");
    has(&task.prompts("reviewer", "core").pop().unwrap().latest, "word for word");
    has(&task.review("core"), "a remark that rests on no written standard: Say why");
    assert_eq!((task.prompts("executor", "core").len(), task.prompts("adviser", "checker").len()), (1, 0));
}
