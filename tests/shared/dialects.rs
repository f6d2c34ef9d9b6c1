//! The doubling module in each language.

use crate::fixture::*;

/// How a language writes the doubling module. NAME, CALL and BODY are filled in.
pub struct Dialect {
    language: &'static str,
    paths: [&'static str; 2],
    contract: &'static str,
    source: &'static str,
    tests: &'static str,
    half_right: &'static str,
}

pub const TYPESCRIPT: Dialect = Dialect {
    language: "typescript",
    paths: ["src/NAME.ts", "tests/NAME.test.ts"],
    contract: "export function NAME(n: number): number;",
    source: "export function NAME(n: number): number {\n  BODY;\n}\n",
    tests: "import { test } from 'node:test';\nimport assert from 'node:assert/strict';\nimport { NAME } from '../src/NAME.js';\n\n\
            test('A1 positive', () => { assert.equal(NAME(2), 4); });\ntest('A2 negative', () => { assert.equal(NAME(-3), -6); });\n",
    half_right: "return Math.abs(n) * 2",
};

pub const JAVASCRIPT: Dialect = Dialect {
    language: "javascript",
    paths: ["src/NAME.js", "tests/NAME.test.js"],
    contract: "export function NAME(n)",
    source: "export function NAME(n) {\n  BODY;\n}\n",
    ..TYPESCRIPT
};

pub const RUST: Dialect = Dialect {
    language: "rust",
    paths: ["src/NAME.rs", "tests/NAME.rs"],
    contract: "pub fn NAME(n: i32) -> i32;",
    source: "pub fn NAME(n: i32) -> i32 {\n    BODY;\n}\n",
    tests: "use doubler::NAME::NAME;\n\n#[test]\nfn a1_positive() { assert_eq!(NAME(2), 4); }\n\n#[test]\nfn a2_negative() { assert_eq!(NAME(-3), -6); }\n",
    half_right: "return n.abs() * 2",
};

pub const GO: Dialect = Dialect {
    language: "go",
    paths: ["NAME/NAME.go", "NAME/NAME_test.go"],
    contract: "func Double(n int) int",
    source: "package NAME\n\nfunc Double(n int) int {\n\tBODY\n}\n",
    tests: "package NAME\n\nimport \"testing\"\n\nfunc TestA1Positive(t *testing.T) {\n\tif got := Double(2); got != 4 {\n\t\tt.Errorf(\"got %d\", got)\n\t}\n}\n\n\
            func TestA2Negative(t *testing.T) {\n\tif got := Double(-3); got != -6 {\n\t\tt.Errorf(\"got %d\", got)\n\t}\n}\n",
    half_right: "return max(n, -n) * 2",
};

impl Dialect {
    pub fn part(&self, name: &str, body: &str) -> Part {
        let fill = |text: &str| text.replace("NAME", name).replace("BODY", body);
        let mut part = part(name).with("language", json!(self.language)).with("owns", json!(self.paths.map(fill)));
        part.files = self
            .paths
            .into_iter()
            .zip([self.source, self.tests])
            .map(|(path, text)| (fill(path), fill(text)))
            .collect();
        part.with("contract", json!({fill(self.paths[0]): fill(self.contract)}))
    }

    pub fn right(&self, name: &str) -> Part {
        self.part(name, "return n * 2")
    }

    pub fn wrong(&self, name: &str) -> Part {
        self.part(name, self.half_right)
    }
}

impl Part {
    pub fn test_with(self, old: &str, new: &str) -> Self {
        has(&self.files[1].1, old);
        self.tests(|tests| tests.replace(old, new))
    }

    pub fn source_with(mut self, old: &str, new: &str) -> Self {
        has(&self.files[0].1, old);
        self.files[0].1 = self.files[0].1.replacen(old, new, 1);
        self
    }

    pub fn on(self, upstream: &str) -> Self {
        self.with("dependencies", json!([upstream]))
    }

    pub fn needing(self, packages: &[&str]) -> Self {
        self.with("environment", json!({"packages": packages}))
    }
}

pub fn shell_part(name: &str, body: &str) -> Part {
    let paths = [format!("{name}.sh"), format!("tests/{name}.txt")];
    let test = |item: &str, n: i32| format!("test_{item}_{name} [ \"$(sh {name}.sh {n})\" = {} ]\n", n * 2);
    let mut part = part(name)
        .with("language", json!("shell"))
        .with("owns", json!(paths))
        .with("contract", json!({&paths[0]: "prints twice $1"}));
    part.files = paths.into_iter().zip([body.to_owned(), test("a1", 2) + &test("a2", -3)]).collect();
    part
}

pub fn with_commands(task: Task, commands: Value) -> Task {
    task.edit("task.yaml", "task:\n", &format!("task:\n  commands: {commands}\n"));
    task
}

/// `build` is the outcome of the task's run.
pub fn lands_proven(task: &Task, build: Outcome, tests: usize) {
    build.exits(0).says(&format!("{tests} tests passed"));
    let verified = task.json("verify");
    for module in verified["modules"].as_array().unwrap() {
        assert_eq!(
            (&module["levels"], &module["changed_since_audit"]),
            (&json!({"A1": "proven", "A2": "proven"}), &json!(false)),
            "{module}"
        );
    }
    assert_eq!((&verified["ok"], task.read("merge-output/conflicts.json").as_str()), (&json!(true), "[]\n"));
}
