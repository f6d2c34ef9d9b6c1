//! A module that is large enough to split, and a model that splits it.

use crate::fixture::*;

fn child(name: &str, items: &[&str], lines: u64, paths: &[&str]) -> Value {
    json!({"name": name, "objective": "A part.", "estimate_lines": lines, "items": items, "owns": paths})
}

fn division(children: Vec<Value>) -> Option<Reply> {
    Some(Reply::text(format!("```yaml\n{}\n```", json!({"children": children}))))
}

/// `big`, of three files that each prove one item, and a module that uses it.
pub fn divisible(lines: u64, third_body: &str) -> Recording {
    let test = |name: &str, item: u8| {
        format!("from {name} import {name}\ndef test_a{item}_x():\n    assert {name}(-1) == -2\n")
    };
    let big = (part("big")
        .tests(|_| test("big", 1))
        .with("estimate_lines", json!(lines))
        .with("acceptance", json!(["one", "two", "three"])))
    .file("src/two.py", &code("two", "return n * 2"))
    .file("tests/test_two.py", &test("two", 2))
    .file("src/three.py", &code("three", third_body))
    .file("tests/test_three.py", &test("three", 3));
    project([big, part("user").after("big")])
}

/// Splits `big` in two, and `bigb` in two again. The first answer drops an item and a path.
pub fn dividing(recording: &Recording, second_lines: u64) -> impl FnMut(&Request) -> Option<Reply> + use<> {
    let files = recording.files.clone();
    move |request| {
        let [big, two, three] =
            ["big", "two", "three"].map(|name| [format!("src/{name}.py"), format!("tests/test_{name}.py")]);
        let one = |name: &str, item: &str, paths: &[String; 2]| child(name, &[item], 500, &[&paths[0], &paths[1]]);
        match (request.role.as_str(), request.module.as_str()) {
            ("splitter", "big") if request.turns == 0 => division(vec![one("x", "A1", &big), one("y", "A2", &two)]),
            ("splitter", "big") => division(vec![
                one("x", "A1", &big),
                child("y", &["A2", "A3"], second_lines, &[&two[0], &two[1], &three[0], &three[1]]),
            ]),
            ("splitter", "bigb") => division(vec![one("y", "A2", &two), one("z", "A3", &three)]),
            (_, "big" | "user" | "") => None,
            ("auditor", _) => Some(Reply::text(
                json!({"items": (["A1", "A2", "A3"].map(|id| json!({"id": id, "pass": true})))}).to_string(),
            )),
            _ if request.answers_tools => Some(Reply::text("Done.")),
            _ if request.prompt.contains("was part of a larger module") => Some(match request.module.as_str() {
                "bigb" if request.is_to_write("src/three.py") => rewrite("three", "return n * 2"),
                _ => Reply::text("Nothing to change."),
            }),
            _ => Some(Reply::write(files.iter().filter(|(path, _)| {
                request.prompt.lines().any(|line| line.starts_with("Write") && line.contains(*path))
            }))),
        }
    }
}
