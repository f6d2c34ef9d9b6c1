use crate::shared::star;
use crate::*;

#[test]
fn a_delivery_is_measured_and_traced_and_a_change_is_forecast() {
    let task = recorded(star());
    task.build().exits(0);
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
