//! Projects and scripts that both suites use. Each suite makes its tasks with its own `crate::scripted`.

pub mod changes;
pub mod dialects;
pub mod forge;
pub mod teams;

use crate::fixture::*;

/// Long enough to count as the same logic when it is written twice.
pub const TALLY: &str = "def tally(rows):\n    totals = {}\n    for row in rows:\n        if row.amount > 0 and row.account not in ('', None):\n            \
    totals[row.account] = totals.get(row.account, 0) + row.amount\n    return sorted(totals.items(), key=lambda pair: -pair[1])\n";

/// `core` stays wrong until it is told to "mind the sign".
pub fn stuck(mut also: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> Task {
    let recording = project([part("core").body(HALF_RIGHT), part("free"), part("user").after("core")]);
    let script = move |request: &Request| {
        (asks(request, "core") && request.latest.contains("mind-the-sign"))
            .then(|| rewrite("core", "return n * 2"))
            .or_else(|| also(request))
    };
    crate::scripted(recording, script).one_round()
}

/// `core` fails A2. Its second and last round also fails A1, with a test of another name, and is undone.
pub fn undone(others: impl IntoIterator<Item = Part>) -> Task {
    let worse = [
        ("src/core.py", code("core", "return 0")),
        ("tests/test_core.py", tests("core").replace("positive", "undone")),
    ];
    let script = move |request: &Request| {
        let files = worse.clone().map(|(path, text)| (path.to_owned(), text));
        (asks(request, "core") && request.turns > 0).then(|| Reply::write(files))
    };
    let recording = project([part("core").body(HALF_RIGHT)].into_iter().chain(others));
    crate::scripted(recording, script).settings("runtime: {executor_max_rounds: 2}")
}

pub fn star() -> Recording {
    let core = part("core")
        .with("covers", json!(["Core"]))
        .source(&(code("core", "return n * 2") + "def spare(n):\n    return n\n"));
    let idle = part("idle").with("dependencies", json!(["core"])).with("estimate_lines", json!(1800));
    project([core, part("a").after("core"), part("b").after("core"), idle, part("top").after("a")])
}
