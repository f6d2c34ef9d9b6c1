//! The plan's questions, `revise`, and the faults that the program mends or has edited.

use autoknit::engine::Interviewer;
use autoknit::spec::AskedQuestion;

use crate::*;

const QUESTIONS: &str = "questions:\n\
    - {question: Are floats taken?, assumption: Only integers., answer: The planner cannot say this.}\n\
    - {question: Is zero allowed?, assumption: It gives zero.}\n";

fn with_questions() -> Task {
    let mut recording = project([part("core")]);
    recording.plan += QUESTIONS;
    recorded(recording).unplanned()
}

struct Person;

#[async_trait::async_trait]
impl Interviewer for Person {
    async fn ask(&self, asked: &AskedQuestion) -> Result<Option<String>> {
        Ok(Some(if asked.id == "Q1" { "Floats: yes # always" } else { "" }.into()))
    }
}

#[test]
fn answers_amend_the_plan_reach_every_session_and_outlast_a_new_plan() {
    let task = with_questions();
    let mut opened = task.open(&task.engine().with_interviewer(Arc::new(Person)));
    opened.settings.notify = Some(r#"echo "$AUTOKNIT_EVENT $AUTOKNIT_MESSAGE" >> "$AUTOKNIT_DIR/../told""#.into());
    task.after(opened.build()).exits(0);
    has(&task.read("../told"), "question autoknit: doubler has a question: Are floats taken?\nended ");
    let amending = task.prompts("planner", "").pop().unwrap().prompt;
    has(&amending, "+- Are floats taken? Floats: yes # always");
    lacks(&amending, "+- Is zero");
    for role in ["executor", "auditor"] {
        has(
            &task.prompts(role, "core")[0].prompt,
            "- Are floats taken? Floats: yes # always\n- Is zero allowed? It gives zero.",
        );
    }
    task.plan().exits(0).says("You said: Floats: yes # always");
    has(&task.prompts("planner", "").pop().unwrap().prompt, "Floats: yes");
    assert_eq!(task.json("summary")["questions"].as_array().unwrap().len(), 2);
}

#[test]
fn unattended_it_assumes_and_only_a_different_answer_costs_anything() {
    let task = with_questions();
    let outcome = block_on(task.open(&task.engine()).build());
    assert!(outcome.questions.len() == 2 && outcome.questions.iter().all(|asked| asked.answer.is_none()));
    task.run("decide").says("Assumed: Only integers.").says("--question Q1");
    task.write("task.yaml", format!("# mine\n{}", task.read("task.yaml")));
    let requests = task.model.requests().len();

    task.run("decide --question q2").exits(0);
    task.run("decide --question Q3").exits(1).says("no question Q3");
    task.build().exits(0);
    assert_eq!(
        (task.model.requests().len(), &task.json("decide")["questions"][1]["answer"]),
        (requests, &json!("It gives zero."))
    );

    task.run("decide --question Q1 --text Floats.").exits(0).says("autoknit run");
    task.run("summary").says("brings it into line");
    task.build().exits(0);
    has(&task.prompts("executor", "core").pop().unwrap().prompt, "+- Are floats taken? Floats.");
    assert!(task.read("task.yaml").starts_with("# mine\n"));
}

#[test]
fn a_revision_edits_an_unbuilt_plan_outranks_the_prd_and_sets_no_setting() {
    let task = scripted(project([part("core")]), |request| match (request.role.as_str(), request.turns) {
        ("planner", 0) => Some(edits(&[
            ("task.yaml", "Provide core.", "Provide less."),
            ("task.yaml", "modules:", "budget: {max_tokens: 9}\nmodules:"),
        ])),
        ("planner", 2) => Some(edits(&[("task.yaml", "budget: {max_tokens: 9}\n", "")])),
        ("planner", _) => Some(Reply::text("Done")),
        _ => None,
    });
    let revise =
        || ended(try_block_on(task.open(&task.engine()).revise("Leave out the shell.")), |_| task.run("summary"));
    revise().exits(0).says("Provide less.").says("- Leave out the shell.");
    has(&task.prompts("planner", "")[0].prompt, "Shell words.");
    lacks(&task.read("task.yaml"), "budget");
    task.build().exits(0);
    has(&task.prompts("executor", "core")[0].prompt, "this holds:\n- Leave out the shell.");
    revise().exits(1).says("autoknit change");
}

#[test]
fn trivial_faults_cost_no_second_answer() {
    let mut recording = project([part("core")]);
    let faulty = "task: {name: doubler, will_not_have: [Floats]}\nmodules:\n\
        - {id: m1, name: core, objective: o, estimate_lines: '~1,200', covers: Cor, dependencies: [m1],\n   \
           owns: [tests/test_core.py, src/__pycache__/], acceptance: [Doubles: all], contract: {src/core.py: 'def core(): ...'}}\n\
        - {id: m2, name: user, objective: o, dependencies: [Core, M1], acceptance: [Works.]}\n";
    recording.plan = faulty.into();
    let task = recorded(recording).unplanned();
    task.plan().exits(0).says("What will not be built\n  - Floats");
    let modules = &task.json("summary")["modules"];
    let [core, user] = [&modules[0], &modules[1]];
    assert_eq!(
        json!([
            core["estimate_lines"],
            core["covers"],
            core["dependencies"],
            core["owns"],
            core["acceptance"][0]["text"],
            user["dependencies"]
        ]),
        json!([1200, ["Core"], [], ["tests/test_core.py", "src/core.py"], "Doubles: all", ["m1"]])
    );
    assert_eq!(task.model.requests().len(), 1);
}

#[test]
fn other_faults_are_put_right_by_edits() {
    let bad = pair().plan.replace("- core", "- ghost");
    let answers = [bad, "<<<<<<< SEARCH\n- ghost\n=======\n- core\n>>>>>>> REPLACE".into()];
    let task = scripted(pair(), move |request| Some(Reply::text(&answers[request.turns]))).unplanned();
    task.plan().exits(0);
    has(&task.model.requests()[1].latest, "only the edits");
    assert_eq!(task.read("task.yaml"), pair().plan);
}
