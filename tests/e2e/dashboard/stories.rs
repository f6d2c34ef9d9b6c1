//! Journals that are written here, and not by a run.

use std::path::Path;

use autoknit::journal::{Journal, Node};
use autoknit::util::ModuleId;
use autoknit::util::fs::write_atomic;
use autoknit::util::task_dir::TaskDir;

use crate::fixture::*;

/// Its run is live until it is dropped.
pub struct Story(pub Journal);

pub fn node(id: &str, dependencies: &[&str]) -> Node {
    let dependencies = dependencies.iter().map(|id| (*id).into()).collect();
    Node { id: id.into(), name: id.into(), dependencies, lines: 100, ..Node::default() }
}

impl Story {
    pub fn begin(root: &Path, task: &str, modules: Vec<Node>) -> Self {
        std::fs::create_dir_all(root).unwrap();
        let story = Self(Journal::open(&TaskDir::open(root).unwrap()).unwrap());
        story.tell("", json!({"event": "plan.adopted", "task": task, "modules": modules}));
        story.tell(
            "",
            json!({"event": "run.start", "run_id": format!("run-{task}"), "sandbox": "", "max_tokens": 900_000}),
        );
        story
    }

    pub fn tell(&self, module: &str, event: Value) {
        self.0
            .record(Some(&ModuleId::from(module)).filter(|id| !id.is_empty()), serde_json::from_value(event).unwrap())
            .unwrap();
    }

    pub fn start(&self, module: &str, job: &str) {
        self.tell(module, json!({"event": "job.start", "job": job}));
    }

    pub fn spend(&self, module: &str, role: &str) {
        let usage = json!({"event": "agent.usage", "role": role, "model": "m", "input": 4, "cached": 12, "output": 1});
        self.tell(module, usage);
    }

    pub fn check(&self, module: &str, findings: &[&str]) {
        self.tell(module, json!({"event": "executor.round", "commit": "c0ffee", "dropped": [], "foreign_reads": []}));
        self.start(module, "check");
        self.tell(module, json!({"event": "checks.round", "findings": findings, "proven": 0}));
    }

    pub fn land(&self, module: &str) {
        self.check(module, &[]);
        self.start(module, "audit");
        self.tell(module, json!({"event": "auditor.round", "refusals": []}));
        self.tell(module, json!({"event": "module.done"}));
    }
}

/// Modules in layers of twelve, each on two of the layer before.
pub fn many(count: usize) -> Vec<Node> {
    let module = |index: usize| {
        let upstream = [12, 12 + index % 3].into_iter().filter_map(|back| index.checked_sub(back));
        Node {
            dependencies: upstream.map(|other| format!("m{other}").into()).collect(),
            ..node(&format!("m{index}"), &[])
        }
    };
    (0..count).map(module).collect()
}

/// A team's finished run, in which one step is split and one specialist reports no usage.
pub fn harness(root: &Path) {
    let story = Story::begin(root, "design", vec![node("api-designer", &[]), node("reviewer", &["api-designer"])]);
    let assign = |step: &str, specialist: &str| {
        story.tell(
            step,
            json!({"event": "agent.assigned", "team": "backend", "specialist": specialist, "briefing": ""}),
        );
    };
    let part = |id: &str| {
        let definition = json!({"id": id, "name": id, "objective": format!("Design part {id}."), "acceptance": []});
        json!({"node": node(id, &[]), "definition": definition})
    };
    story.start("api-designer", "split");
    story.tell(
        "api-designer",
        json!({"event": "module.split", "children": [part("api-designer.1"), part("api-designer.2")]}),
    );
    for step in ["api-designer.1", "api-designer.2"] {
        assign(step, "api-designer");
        story.start(step, "write");
        story.spend(step, "executor");
        story.land(step);
    }
    ["module.aggregated", "module.done"].iter().for_each(|event| story.tell("api-designer", json!({"event": event})));
    assign("reviewer", "code-reviewer");
    story.start("reviewer", "write");
    story.tell("reviewer", json!({"event": "agent.unmetered", "role": "executor", "model": "other"}));
    let score = |dimension: &str, score: Value, must_pass: bool| json!({"dimension": dimension, "score": score, "threshold": 0.8, "must_pass": must_pass, "by_command": false, "reason": "As the diff shows."});
    story.tell(
        "reviewer",
        json!({"event": "contract.scored", "of": "x", "scores": [score("thoroughness", json!(null), true)]}),
    );
    story.land("reviewer");
    story.tell("", json!({"event": "agent.session", "role": "auditor", "session": "s"}));
    story.spend("", "auditor");
    let mut scores = [("correctness", json!(0.9), true), ("style", json!(0.5), false), ("build", json!(null), true)]
        .map(|(dimension, value, must_pass)| score(dimension, value, must_pass));
    scores[2]["how"] = "not_applicable".into();
    story.tell("", json!({"event": "contract.scored", "of": "y", "scores": scores}));
    story.tell("", json!({"event": "run.end", "status": "complete"}));

    let description = json!({"v": 1, "project": "/srv/shop", "team": "backend", "task": "Design the orders API.", "discovery": false});
    let diff = "diff --git a/api.md b/api.md\n--- a/api.md\n+++ b/api.md\n@@ -7,2 +7,2 @@\n # API\n--- old rule\n+GET /orders\n";
    for (path, text) in [
        (".autoknit/harness.json", description.to_string().as_str()),
        (".autoknit/modules/api-designer.1/TASK_BOOK.md", "Design the routes."),
        (
            ".autoknit/modules/api-designer.1/REPORT.md",
            "# Routes\n\nThere are **two**. ![x](/x.png) <script>window.ran = 1</script>",
        ),
        (".autoknit/modules/api-designer.1/CHANGES.diff", diff),
        ("merge-output/MERGE.md", "# The team's report\n\nAll is well."),
    ] {
        write_atomic(&root.join(path), text).unwrap();
    }
}
