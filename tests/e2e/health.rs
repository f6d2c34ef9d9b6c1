use crate::fixture::*;
use crate::shared::star;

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
