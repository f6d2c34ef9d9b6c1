use crate::fixture::*;

fn star() -> Recording {
    let core = part("core")
        .with("covers", json!(["Core"]))
        .source(&(code("core", "return n * 2") + "def spare(n):\n    return n\n"));
    let idle = part("idle").with("dependencies", json!(["core"])).with("estimate_lines", json!(1800));
    project([core, part("a").after("core"), part("b").after("core"), idle, part("top").after("a")])
}

#[test]
fn a_plan_has_a_shape_before_anything_is_built() {
    let task = Task::new(star());
    task.run("health")
        .exits(0)
        .says("5 modules, 3 deep and 3 wide")
        .says("core (3 dependants)")
        .says("Nothing is built");
    let plan = &task.json("health")["plan"];
    assert_eq!(
        (&plan["too_large"], &plan["too_small"][0], &plan["uncovered_sections"]),
        (&json!(["idle"]), &json!("core"), &json!(["Doubler", "Shell"]))
    );
    assert!(!task.has(".autoknit"));
}

#[test]
fn a_delivery_is_measured_and_traced_and_a_change_is_forecast() {
    let task = Task::new(star());
    task.run("run").exits(0);
    let requests = task.model.requests().len();
    task.run("health").exits(0).says("declared, not imported  core").says("Shell: no module covers it");
    let delivery = &task.json("health")["delivery"];
    let core = &delivery["modules"][0];
    assert_eq!(
        (&core["unused_exports"], &core["doc_density"], &core["test_density"]),
        (&json!(["spare"]), &json!(0.5), &json!(1.2))
    );
    assert_eq!(
        (&delivery["trace"][1]["section"], &delivery["trace"][1]["items"][1]),
        (
            &json!("Core"),
            &json!({"module": "core", "id": "A2", "text": "Negative numbers are doubled.", "tests": ["tests/test_core.py::test_a2_negative"], "result": "proven"})
        )
    );

    for target in ["core", "src/core.py"] {
        let impact = task.json(&format!("health --impact {target}"));
        assert_eq!(
            json!([impact["direct"], impact["indirect"], impact["symbols"], impact["modules"], impact["retested"]]),
            json!([["src/a.py", "src/b.py"], ["src/top.py"], ["a", "b"], ["a", "b", "core"], ["idle", "top"]])
        );
    }
    assert_eq!(task.json("health --impact spare")["modules"], json!(["core"]));
    task.run("health --impact Spare").exits(1).says("Did you mean spare?");
    assert_eq!(task.model.requests().len(), requests);
}
