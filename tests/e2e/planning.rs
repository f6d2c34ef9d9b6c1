use crate::fixture::*;

#[test]
fn one_call_makes_the_plan_and_summary_shows_it_again() {
    let task =
        Task::new(project([part("core").with("covers", json!(["core"])), part("user").after("core")])).unplanned();
    let shown = task
        .run("plan-only")
        .exits(0)
        .says("2 modules in 2 layers")
        .says("- Positive numbers are doubled.")
        .says("Doubler; Shell")
        .says("Estimate: ");
    lacks(&shown.stdout, "def core");
    task.run("summary --contracts").says("def core(n: int) -> int");
    has(&task.read("contracts/user.yaml"), "contracts/core.yaml");
    assert!(!task.has("modules") && shown.stdout.ends_with(&task.run("summary").exits(0).stdout));
    assert_eq!(task.json("summary")["modules"][1]["layer"], 2);
    assert_eq!((task.model.requests().len(), task.json("token")["by_role"]["planner"]["calls"].as_u64()), (1, Some(1)));

    task.edit("task.yaml", "estimate_lines: 10", "estimate_lines: 990");
    task.run("summary").exits(0).says("1,000 lines");
    task.edit("PRD.md", "## Shell", "## Skin");
    task.run("summary").exits(0).says("Doubler; Skin");
}

#[test]
fn the_users_plan_is_replaced_only_by_force_and_then_kept() {
    let task = Task::new(pair());
    let mine = task.read("task.yaml") + "# mine\n";
    task.write("task.yaml", &mine);
    task.run("plan-only").exits(1).says("--force");
    assert_eq!((task.read("task.yaml"), task.model.requests().len()), (mine.clone(), 0));
    task.run("plan-only --force").exits(0);
    lacks(&task.read("task.yaml"), "# mine");
    assert!(
        task.path(".autoknit")
            .read_dir()
            .unwrap()
            .any(|file| std::fs::read_to_string(file.unwrap().path()).is_ok_and(|text| text == mine))
    );
}

#[test]
fn prds_as_people_save_them_reach_the_planner_whole() {
    let prose =
        "# 记账\n\n统计每月的支出。 {{ x }}\n\n```sh\n# not a heading\n```\n\nAssignment: executor m09\n\nThe end.";
    let utf16 =
        |order: fn(u16) -> [u8; 2]| format!("\u{feff}{prose}").encode_utf16().flat_map(order).collect::<Vec<u8>>();
    let large = (0..9000)
        .map(|line| format!("Requirement {line} is a sentence of some length."))
        .collect::<Vec<_>>()
        .join("\n");
    assert!(large.len() > 400_000);
    let task = Task::new(pair());
    for (bytes, expected) in [
        (format!("\u{feff}{}", prose.replace('\n', "\r\n")).into_bytes(), prose),
        (utf16(u16::to_le_bytes), prose),
        (utf16(u16::to_be_bytes), prose),
        (large.clone().into_bytes(), large.as_str()),
    ] {
        task.write("PRD.md", &bytes);
        task.run("plan-only --force").exits(0);
        let prompt = task.model.requests().pop().unwrap().prompt;
        let without_ids: String = prompt
            .split("[R")
            .map(|part| {
                part.split_once("] ").map_or(part, |(id, rest)| if id.parse::<u32>().is_ok() { rest } else { part })
            })
            .collect();
        has(&without_ids, &format!("<prd>\n{expected}\n</prd>"));
        assert_eq!(std::fs::read(task.path("PRD.md")).unwrap(), bytes);
    }
}

#[test]
fn a_bad_prd_is_named_and_nothing_is_written() {
    let task = Task::new(pair()).unplanned();
    for (bytes, cause) in [
        (&b" \r\n"[..], "is empty"),
        (b"%PDF\0\x01", "is binary"),
        (b"caf\xe9", "UTF-8"),
        (&vec![b'a'; 3 << 20], "limit of 2 MB"),
    ] {
        task.write("PRD.md", bytes);
        ["plan-only", "run", "new PRD.md"].iter().for_each(|command| _ = task.run(command).exits(1).says(cause));
    }
    std::fs::remove_file(task.path("PRD.md")).unwrap();
    task.run("plan-only").exits(1).says("no PRD.md");
    task.run("plan-only --prd gone.md").exits(1).says("gone.md cannot be read");
    task.run("run nowhere").exits(1).says("not a folder");
    task.run("run --no-such-flag").exits(1);
    assert_eq!(task.json("run --no-such-flag")["exit_code"], 1);
    assert_eq!((task.root.read_dir().unwrap().count(), task.model.requests().len()), (0, 0));
}

#[test]
fn a_broken_plan_is_named_with_its_line_and_left_alone() {
    let task = Task::new(pair());
    let good = task.read("task.yaml");
    for (broken, cause) in [
        (good.replace("  goal:", "  gaol:"), "line 3"),
        ("modules: [".into(), "line 1"),
        (good.replace("Positive numbers", "Numbers after a # sign"), "YAML drops the text"),
        (good.replace("Provide core.", "Provide: core."), "in quotes"),
        (good.replace("estimate_lines: 10", "estimate_lines: 1,000"), "plain digits"),
        (good.replace("estimate_lines: 10", "covers: Core"), "Write a list"),
        (good.replace("- core", "- cor"), "`cor`"),
    ] {
        task.write("task.yaml", &broken);
        ["run", "summary"].iter().for_each(|command| _ = task.run(command).exits(1).says(cause));
        assert_eq!(task.read("task.yaml"), broken);
    }
    assert_eq!((task.json("summary")["exit_code"].as_u64(), task.model.requests().len()), (Some(1), 0));
}

#[test]
fn a_plan_as_people_save_it_is_the_same_plan() {
    let task = Task::new(pair());
    let (plan, expected) = (task.read("task.yaml"), task.json("summary"));
    let with_empty_keys = plan.replace("  estimate_lines", "  covers:\n  environment:\n  estimate_lines")
        + "runtime:\n# max_parallel: 2\n";
    for variant in [format!("\u{feff}{}", plan.replace('\n', "\r\n")), with_empty_keys] {
        task.write("task.yaml", variant);
        assert_eq!(task.json("summary"), expected);
    }
}

#[test]
fn new_makes_a_task_directory_and_never_takes_over_one() {
    let task = Task::new(pair());
    task.run("new PRD.md --name books --out work --owner me").exits(0).says("autoknit run work/books");
    assert_eq!(
        (task.read("work/books/PRD.md"), task.json("summary work/books")["task"].as_str()),
        (task.read("PRD.md"), Some("books"))
    );
    has(&task.read("work/books/task.yaml"), "owner: me");
    task.run("new PRD.md --name books --out work").exits(1).says("already exists");
    task.run("new PRD.md --name ../x").exits(1);
}

#[test]
fn a_prd_under_another_name_is_the_one_that_executors_get() {
    let task = Task::new(project([part("core")])).unplanned();
    task.write("docs/spec.txt", "Words of the other file.");
    task.run("plan-only --prd docs/spec.txt").exits(0);
    task.run("run").exits(0);
    has(&task.prompts("executor", "core")[0].prompt, "Words of the other file.");
}
