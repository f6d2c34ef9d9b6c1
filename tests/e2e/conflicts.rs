//! What a merge says of the modules.

use crate::fixture::*;
use crate::shared::TALLY;
use crate::shared::dialects::{GO, RUST, TYPESCRIPT};

fn output(task: &Task, name: &str) -> Value {
    serde_json::from_str(&task.read(&format!("merge-output/{name}"))).unwrap()
}

/// Each as `kind file:line other side's file`.
fn conflicts(task: &Task) -> Vec<String> {
    let report = task.json("merge --dry-run");
    let line = |conflict: &Value| {
        assert_eq!(conflict["status"], "needs human decision");
        format!("{} {}:{} {}", conflict["kind"], conflict["file"], conflict["line"], conflict["sides"][1]["file"])
            .replace('"', "")
    };
    report["conflicts"].as_array().unwrap_or_else(|| panic!("{report}")).iter().map(line).collect()
}

#[test]
fn a_merge_gives_the_skeleton_interfaces_and_wiring() {
    let task = Task::new(project([part("user").after("core"), part("core")]));
    task.run("run").exits(0);
    let skeleton = output(&task, "skeleton.json");
    let paths: Vec<_> =
        skeleton.as_array().unwrap().iter().map(|entry| entry["target_path"].as_str().unwrap()).collect();
    assert_eq!(paths[3..], ["src", "src/core.py", "tests", "tests/test_core.py", "src/user.py", "tests/test_user.py"]);
    assert_eq!(
        output(&task, "interfaces/user/interface.json")["exports"],
        json!([{"name": "user", "file": "src/user.py", "line": 4, "signature": "def user(n: int) -> int", "purpose": "Doubles."}])
    );
    assert_eq!(output(&task, "wiring.json")[1]["requires"], json!(["core"]));
    let page = task.read("merge-output/MERGE.md");
    has(&page, "| user | src/user.py:1 | core | src/core.py | core |");
    assert_eq!(page.matches("\nNone.\n").count(), 4, "{page}");
}

#[test]
fn every_kind_of_conflict_is_found_in_hand_edits() {
    let task = Task::landed(project([
        part("a")
            .file("src/shared.py", "X = 1\n")
            .source(&(code("a", "return n * 2") + TALLY + "def load_rows(): return []\n")),
        part("b").with("owns", json!(["src/b.py", "tests/test_b.py", "src/shared/"])),
        part("c"),
        part("d"),
    ]));
    assert_eq!(conflicts(&task), [""; 0]);
    task.write("modules/b/src/shared/__init__.py", "Y = 1\n");
    let imports =
        "from a import a, loadRows, gone\nimport nowhere\ntry:\n    import perhaps\nexcept ImportError:\n    pass\n";
    task.write(
        "modules/b/src/b.py",
        format!(
            "{imports}def b(n: str) -> int:\n    return 1\n{}",
            TALLY.replace("row", "item").replace("tally", "sums")
        ),
    );
    task.edit("modules/c/src/c.py", "def c(", "def C(");
    task.edit("modules/d/src/d.py", "n * 2", "n *");
    assert_eq!(
        conflicts(&task),
        [
            "same_name src/shared/__init__.py:1 src/shared.py",
            "naming_conflict src/b.py:1 src/a.py",
            "naming_conflict src/c.py:1 task.yaml, the contract for src/c.py",
            "naming_conflict tests/test_c.py:2 src/c.py",
            "signature_mismatch src/b.py:7 task.yaml, the contract for src/b.py",
            "semantic_merge src/b.py:9 src/a.py",
            "undeclared_dependency src/b.py:1 src/a.py",
            "unresolved_import src/b.py:1 src/a.py",
            "unresolved_import src/b.py:2 task.yaml",
            "syntax_error src/d.py:3 src/d.py",
        ]
    );
    task.run("merge --dry-run").exits(3).says("Name clashes (needs human decision)").says("b (edited by hand)");
    task.run("merge").exits(3);
    has(&task.read("merge-output/MERGE.md"), "src/a.py:10 (a)\n```\ndef load_rows()\n```");
    assert_eq!(output(&task, "conflicts.json").as_array().unwrap().len(), 10);
}

#[test]
fn imports_are_followed_in_every_language() {
    let task = Task::landed(project([
        TYPESCRIPT.right("a"),
        TYPESCRIPT.right("b").on("a"),
        RUST.right("c"),
        RUST.right("d").on("c"),
        GO.right("e"),
        GO.right("f").on("e").file("e/more.go", "package e\n"),
    ]));
    assert_eq!(conflicts(&task), [""; 0]);
    task.edit("modules/b/src/b.ts", "export", "import { a, A } from './a.js';\nimport './none.js';\nimport fs from 'fs';\nimport pad from 'left-pad';\nexport");
    task.edit(
        "modules/d/src/d.rs",
        "pub fn",
        "use crate::c::{self, c as twice, C};\nuse super::none::*;\nuse std::fs;\npub fn",
    );
    task.edit(
        "modules/f/f/f.go",
        "func",
        "import (\n\"doubler/e\"\n\"doubler/none\"\n\"os\"\n)\nvar X = e.DOUBLE\nfunc",
    );
    task.write("modules/f/e/more.go", "package e\n\nfunc init() {}\nfunc Double() { init() }\n");
    assert_eq!(
        conflicts(&task),
        [
            "same_name e/more.go:4 e/e.go",
            "naming_conflict f/f.go:8 e/e.go",
            "naming_conflict src/b.ts:1 src/a.ts",
            "naming_conflict src/d.rs:1 src/c.rs",
            "unresolved_import f/f.go:5 none",
            "unresolved_import src/b.ts:2 src/none",
            "unresolved_import src/b.ts:4 task.yaml",
            "unresolved_import src/d.rs:2 src/lib.rs",
        ]
    );
}
