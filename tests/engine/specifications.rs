//! Specifications of several files, their attachments, and the task that follows them.

use autoknit::spec::Origin;

use crate::*;

const SAMPLE: &[u8] = b"\xef\xbb\xbfDatum;Betrag\r\n1.2.2026;3,50\r\n\xe9";

/// Core's test reads the sample, which only core's section names.
fn with_a_sample() -> Recording {
    let reads_it = |tests: String| tests + "    assert open('tests/data/claims.csv', 'rb').read().endswith(b'\\xe9')\n";
    let core = part("core").with("covers", json!(["Core"])).tests(reads_it).file("tests/data/", "");
    let mut recording = project([core, part("shell").with("covers", json!(["shell.md"]))]);
    recording.files.remove("tests/data/");
    recording.plan += "attachments: {sample.csv: tests/data/claims.csv}\n";
    recording
}

impl Task {
    /// Plans what is in ../spec, in place of the task's own PRD.
    fn made_from_elsewhere(self) -> Self {
        self.write(
            "../spec/index.md",
            "# Doubler\n\nSee [the shell](shell.md), and lost.csv.\n\n## Core\n\nImport sample.csv.\n",
        );
        self.write("../spec/shell.md", "# Shell\n\nShell words.\n");
        self.write("../spec/sample.csv", SAMPLE);
        std::fs::remove_dir_all(&self.root).unwrap();
        let origin = Origin::Paths(vec![self.outside.path().join("spec/index.md")]);
        block_on(self.engine().create_task(&self.root, &origin, [None, None], Flags::default()));
        self
    }

    fn turns(&self, module: &str) -> usize {
        self.model.requests().iter().filter(|request| asks(request, module)).count()
    }
}

#[test]
fn an_attachment_reaches_who_needs_it_and_the_repository_byte_for_byte() {
    let task = recorded(with_a_sample()).made_from_elsewhere();
    task.run("summary").says("sample.csv (attachment, goes to tests/data/claims.csv)").says("lost.csv (not found)");
    ["Shell words.", "Datum;Betrag", "were not given: lost.csv"]
        .iter()
        .for_each(|words| has(&task.prompts("planner", "")[0].prompt, words));

    // The task stands alone.
    std::fs::remove_dir_all(task.path("../spec")).unwrap();
    task.run("summary").says("index.md (gone, so");
    task.build().exits(0);
    assert_eq!(std::fs::read(task.path("merged/tests/data/claims.csv")).unwrap(), SAMPLE);
    has(&task.prompts("executor", "core")[0].prompt, "Datum;Betrag");
    has(&task.prompts("auditor", "core")[0].prompt, "Datum;Betrag");
    lacks(&task.prompts("executor", "shell")[0].prompt, "Datum;Betrag");
    assert_eq!(task.prompts("planner", "").len(), 1);
}

#[test]
fn the_task_follows_its_originals_and_its_copy_but_not_both_at_once() {
    let task = recorded(with_a_sample()).made_from_elsewhere();
    task.build().exits(0);
    let longer = [b"Neu\n", SAMPLE].concat();
    task.write("../spec/sample.csv", &longer);
    task.run("status").says("has been edited since");
    task.build().exits(0);
    assert_eq!(
        (std::fs::read(task.path("merged/tests/data/claims.csv")).unwrap(), task.turns("core"), task.turns("shell")),
        (longer, 2, 1)
    );

    task.edit("../spec/shell.md", "Shell words", "Newer words");
    task.build().exits(0);
    has(&task.read("PRD.md"), "Newer words");
    task.edit("PRD.md", "Newer words", "My words");
    task.build().exits(0);
    has(&task.prompts("executor", "shell").pop().unwrap().prompt, "+My words");
    assert_eq!((task.turns("core"), task.turns("shell")), (2, 3));

    task.edit("../spec/shell.md", "Newer words", "Their words");
    task.build().exits(1).says("have been edited").says("delete the copy");
    has(&task.read("PRD.md"), "My words");
    std::fs::remove_file(task.path("PRD.md")).unwrap();
    task.build().exits(0);
    has(&task.read("PRD.md"), "Their words");
}

#[test]
fn a_prd_in_the_task_directory_never_reads_the_tasks_own_results() {
    let task = recorded(project([part("core")])).unplanned();
    task.write("PRD.md", "# Doubler\n\nAs in api.yaml. Write merged/src/core.py, contracts/core.yaml and task.yaml.\n");
    task.write("api.yaml", "openapi: 3.1.0\n");
    task.build().exits(0);
    assert_eq!(task.read("merged/docs/spec/api.yaml"), "openapi: 3.1.0\n");
    let requests = task.model.requests().len();
    task.build().exits(0);
    assert_eq!(task.model.requests().len(), requests);
}

#[test]
fn a_task_from_before_attachments_goes_on_without_them() {
    let task = recorded(project([part("core")]));
    task.write("PRD.md", "**Doubler**\n\nAs in api.yaml.\n");
    task.write(".autoknit/planned-prd.md", task.read("PRD.md"));
    task.write("api.yaml", "openapi: 3.1.0\n");
    for _ in 0..2 {
        task.build().exits(0);
    }
    assert_eq!((task.prompts("planner", "").len(), task.turns("core")), (0, 1));
    lacks(&task.prompts("executor", "core")[0].prompt, "openapi");
}

#[test]
fn a_change_brings_its_attachments_only_to_the_module_that_names_them() {
    let task = scripted(project([part("core"), part("shell")]), |request| match request.role.as_str() {
        "planner" if request.answers_tools => Some(Reply::text("files: [src/core.py]")),
        "planner" => Some(edits(&[
            ("task.yaml", "Provide core.", "Provide core, as rates.csv says."),
            ("task.yaml", "modules:", "attachments: {rates.csv: data/rates.csv}\nmodules:"),
        ])),
        _ => None,
    });
    task.build().exits(0);
    task.write("../next/change.md", "Use rates.csv.");
    task.write("../next/rates.csv", "factor\n2\n");
    task.after(task.open(&task.engine()).change(Origin::Paths(vec![task.path("../next")]))).exits(0);
    has(&task.prompts("executor", "core").pop().unwrap().prompt, "factor");
    assert_eq!((task.read("merged/data/rates.csv").as_str(), task.turns("shell")), ("factor\n2\n", 1));
}

#[test]
fn an_attachment_goes_nowhere_that_is_not_a_plain_free_path() {
    let task = recorded(project([part("core")]));
    task.write("PRD.md", "As in a.csv and b.csv.");
    ["a.csv", "b.csv"].iter().for_each(|name| task.write(name, "x"));
    let plan = task.read("task.yaml");
    for (entries, cause) in [
        ("a.csv: ../a.csv", "leaves the repository"),
        ("a.csv: .git/config", "inside .git"),
        ("a.csv: dflow.yaml", "reserved"),
        ("a.csv: data/", "plain path"),
        ("a.csv: src/CORE.py", "`owns` of core"),
        ("a.csv: x.csv, b.csv: X.csv", "another attachment"),
        ("/etc/passwd: x.csv", "attachments are [a.csv, b.csv]"),
    ] {
        task.write("task.yaml", format!("{plan}attachments: {{{entries}}}\n"));
        task.run("summary").exits(1).says(cause);
    }
}

#[test]
fn in_a_repository_a_new_sample_joins_the_branch_and_merging_is_no_edit_of_the_prd() {
    let mut recording = project([part("core").file("schema.sql", "-- new\n")]);
    recording.plan += "attachments: {sample.csv: tests/sample.csv}\n";
    let task = recorded(recording).unplanned();
    std::fs::remove_file(task.path("PRD.md")).unwrap();
    let files = [
        ("conftest.py", "import sys\n\nsys.path.insert(0, \"src\")\n"),
        ("tests/test_old.py", "def test_old():\n    assert len(\"a\") == 1\n"),
        ("schema.sql", "-- old\n"),
    ];
    files.iter().for_each(|(path, text)| task.write(&format!("../repo/{path}"), text));
    ["init -b main", "add .", "commit -m first"].iter().for_each(|command| _ = task.git("../repo", command));
    task.write("../repo/job.md", "Extend schema.sql for sample.csv.");
    task.write("../repo/sample.csv", "a;b\r\n");
    task.dir().link_repository(&task.path("../repo")).unwrap();
    task.after(task.open(&task.engine()).change(Origin::Paths(vec![task.path("../repo/job.md")]))).exits(0);

    task.git("../repo", "merge autoknit/doubler");
    assert_eq!([task.read("../repo/tests/sample.csv"), task.read("../repo/schema.sql")], ["a;b\r\n", "-- new\n"]);
    assert!(!task.open(&task.engine()).is_behind_its_prd().unwrap());
    task.write("../repo/sample.csv", "c;d\r\n");
    assert!(task.open(&task.engine()).is_behind_its_prd().unwrap());
}
