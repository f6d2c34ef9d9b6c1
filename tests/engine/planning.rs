use crate::*;

fn planned_with(answers: Vec<String>) -> Task {
    scripted(pair(), move |request| answers.get(request.turns).map(Reply::text)).unplanned()
}

#[test]
fn every_problem_goes_back_in_the_same_session() {
    let bad = project([
        part("a").with("dependencies", json!(["c"])),
        part("b").with("dependencies", json!(["a", "ghost"])).with("covers", json!(["Nowhere"])),
        part("c").with("dependencies", json!(["b"])).file("src/*.py", "").file("../out.py", ""),
        part("d")
            .with("contract", json!({"src/d.py": "def d(a b): ...", "src/other.py": ""}))
            .with("environment", json!({"python_packages": ["-e ."]})),
    ]);
    let task = planned_with(vec![bad.plan, "I would rather chat.".into()]);
    task.plan().exits(0);
    let requests = task.model.requests();
    assert_eq!(requests.iter().map(|request| request.turns).collect::<Vec<_>>(), [0, 1, 2]);
    for problem in [
        "a → c → b → a",
        "`ghost`",
        "\"Nowhere\"",
        "\"Shell\"",
        "which overlap",
        "leaves the repository",
        "does not parse",
        "src/other.py is not in `owns`",
        "`-e .`",
    ] {
        has(&requests[1].latest, problem);
    }
}

#[test]
fn no_plan_is_ever_invented() {
    let task = planned_with(vec!["No.".into(); 9]);
    task.build().exits(3).says("no valid plan");
    assert_eq!((task.model.requests().len(), task.has("task.yaml")), (3, false));
    planned_with(vec!["CANNOT PLAN: it demands COBOL".into()]).plan().exits(1).says("it demands COBOL");
}

#[test]
fn a_planners_answer_sets_no_setting_and_the_users_outlast_a_new_plan() {
    let mut recording = project([part("core").with("max_rounds_override", json!(99))]);
    recording.plan += "budget: {max_tokens: 900000000}\nruntime: {max_parallel: 77, test_network: true}\n";
    let task = recorded(recording).unplanned();
    task.plan().exits(0);
    for word in ["budget", "runtime", "max_rounds_override"] {
        lacks(&task.read("task.yaml"), word);
    }
    task.write("task.yaml", task.read("task.yaml") + "budget: {max_tokens: 50000}\n");
    task.plan().exits(0);
    task.build().exits(0);
    assert!(task.prompts("planner", "")[1].max_tokens < 50_000);
    assert_eq!(task.events("run.start")[0]["max_tokens"], 50_000);
}
