//! Statements of the PRD, the items that cite them, and an auditor who sees both beside the code.

use crate::*;

const PRD: &str = "# Doubler\n\nPeople like big numbers.\n\n## Core\n\n- Two gives four.\n- FR-7: Minus three gives minus six.\n\n\
                   ## Later\n\nIt could triple.\n\nIt exports a SPREADSHEET.\n";

fn citing() -> Recording {
    let core =
        part("core").with("covers", json!(["Core"])).with("acceptance", json!([["R2"], "Negatives too. [FR-7]"]));
    let mut recording = project([core]);
    recording.prd = PRD.into();
    recording.plan += "background: [R1]\nout_of_scope: [R3]\n";
    recording
}

fn results(task: &Task) -> String {
    let requirements = task.json("health")["delivery"]["requirements"].clone();
    let each =
        requirements.as_array().unwrap().iter().map(|it| format!("{} {}", it["id"], it["result"]).replace('"', ""));
    Vec::from_iter(each).join(", ")
}

#[test]
fn each_statement_is_traced_to_its_tests_and_what_is_not_shown_comes_first() {
    let task = recorded(citing()).unplanned();
    task.plan().exits(0).says("- Two gives four. [R2]").says("R3: It could triple.").says("R4: It exports");
    has(&task.prompts("planner", "")[0].prompt, "- [R2] Two gives four.\n- FR-7: Minus");
    task.build().exits(0).says("No test shows 2 statements");
    for role in ["executor", "auditor"] {
        ["- [R2] Two gives four.", "A1. [R2]"].iter().for_each(|told| has(&task.prompts(role, "core")[0].prompt, told));
    }
    assert_eq!(results(&task), "R3 out_of_scope, R4 uncited, R1 background, R2 proven, FR-7 proven");
    task.run("health").says("R4 (uncited) It exports a SPREADSHEET.").says("core A1 test_a1_positive");
    let notes = task.read("merge-output/MERGE.md");
    assert!(
        notes.find("| R4 | It exports").unwrap() < notes.find("core A1: tests/test_core.py::test_a1_positive").unwrap()
    );

    task.edit("task.yaml", "R2", "R9");
    task.run("summary").exits(1).says("core: the PRD has no statement R9");
}

#[test]
fn an_item_that_cites_nothing_has_its_evidence_in_the_notes_too() {
    let mut recording = citing();
    recording.plan = recording.plan.replace(" [FR-7]", "");
    let task = recorded(recording);
    task.build().exits(0);
    has(
        &task.read("merge-output/MERGE.md"),
        "| core A2 | Negatives too. | tests/test_core.py::test_a2_negative | proven |",
    );
}

#[test]
fn ids_outlast_edits_of_the_prd_and_the_plan() {
    let script = |request: &Request| (request.role == "auditor").then(|| pass_all(request));
    let task = scripted(citing(), script);
    task.build().exits(0);
    task.edit("PRD.md", "People like", "It is free.\n\nMany people like");
    task.write("task.yaml", task.read("task.yaml").replace("- - R2", "").replace("[FR-7]", "[FR-7, R2]"));
    task.build().exits(0);
    has(&task.prompts("planner", "")[0].prompt, "[R5] (new) It is free.\n[R1] (reworded) Many people");
    assert_eq!(results(&task), "R5 uncited, R3 out_of_scope, R4 uncited, R1 background, R2 proven, FR-7 proven");
    has(
        &task.review("core"),
        "| A2 | Negatives too. [FR-7, R2] | proven | passed | `tests/test_core.py::test_a2_negative`",
    );

    task.write("task.ids.yaml", "v: 99");
    task.build().exits(1).says("task.ids.yaml is damaged, or a newer autoknit");
}

#[test]
fn the_auditor_sees_the_prd_the_code_and_the_mocks_and_may_refuse_beyond_the_items() {
    let mocked = "\n\n@pytest.fixture\ndef other(monkeypatch):\n    monkeypatch.setattr('os.sep', '|')\n";
    let core = part("core").with("covers", json!(["Core"])).tests(|tests| tests + mocked);
    let script = |request: &Request| {
        let verdict = json!({"items": [{"id": "A1", "pass": true}, {"id": "A2", "pass": true}], "findings": [{"reason": "no detail"}]});
        (request.role == "auditor").then(|| Reply::text(verdict.to_string()))
    };
    let task = scripted(project([core]), script).one_round();
    task.build().exits(3).says("no detail");
    for shown in ["Detail words.", "Shell words.", "return n * 2", "assert core(2) == 4", "setattr('os.sep', '|')"] {
        has(&task.prompts("auditor", "core")[0].prompt, shown);
    }
    has(&task.review("core"), "no detail");
}
