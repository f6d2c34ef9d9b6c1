//! Existing repositories, as people really keep them.

mod branch;
mod catching_up;
mod checkout;
mod executor;
mod gates;
mod installing;
mod pull_requests;
mod runners;
mod setup;

use crate::*;

type Files<'a> = &'a [(&'a str, &'a str)];

const CORE: &str = "def add(a, b):\n    return a + b\n\n\ndef neg(a):\n    return -a\n";
const DOUBLE: &str =
    "def add(a, b):\n    return a + b\n\n\ndef neg(a):\n    return -a\n\n\ndef double(a):\n    return 2 * a\n";
const DOUBLE_TEST: &str = "from calc.core import double\n\n\ndef test_a1_doubles():\n    assert double(3) == 6\n";
/// With no manifest, so that all such repositories share one installation.
const CALC: Files = &[
    ("calc/__init__.py", ""),
    ("calc/core.py", CORE),
    ("tests/test_core.py", "from calc.core import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n"),
    (".gitignore", ".env\n_version.py\nnode_modules\n"),
];

/// A module with one item, which writes these files.
fn writing(files: Files) -> Part {
    let mut part = part("work").with("owns", json!(files.iter().map(|(path, _)| path).collect::<Vec<_>>()));
    part.files = files.iter().map(|(path, text)| ((*path).into(), (*text).into())).collect();
    part.with("contract", json!({})).with("acceptance", json!(["It doubles."])).with("objective", json!("Add double."))
}

fn doubling() -> Part {
    writing(&[("calc/core.py", DOUBLE), ("tests/test_double.py", DOUBLE_TEST)])
}

/// The same, but it also rewrites `neg`.
fn careless() -> Part {
    doubling().source(&DOUBLE.replace("return -a", "return a"))
}

fn change_of(files: &[Files], part: Part) -> Task {
    recorded(project([part])).in_repository(files)
}

impl Task {
    /// Later lists of files go over earlier ones.
    fn in_repository(self, files: &[Files]) -> Self {
        files.concat().iter().for_each(|(path, text)| self.write(&format!("../repo/{path}"), text));
        self.repo("init -q -b main");
        self.edit("task.yaml", "task:\n", "task:\n  repo: ../repo\n");
        self.committed().one_round()
    }

    fn committed(self) -> Self {
        self.repo("add -A");
        self.repo("commit -qm first");
        self
    }

    fn repo(&self, arguments: &str) -> String {
        self.git("../repo", arguments)
    }

    fn delivered(&self, path: &str) -> String {
        self.repo(&format!("show autoknit/doubler:{path}"))
    }

    fn with_header(self, line: &str) -> Self {
        self.edit("task.yaml", "task:\n", &format!("task:\n  {line}\n"));
        self
    }

    fn findings(&self) -> String {
        self.events("checks.round").iter().map(|round| round["findings"].to_string()).collect()
    }

    /// As passed, failed and skipped.
    fn baseline(&self) -> [u64; 3] {
        let counts = &self.events("repository.baseline")[0];
        ["passed", "failed", "skipped"].map(|key| counts[key].as_u64().unwrap())
    }
}
