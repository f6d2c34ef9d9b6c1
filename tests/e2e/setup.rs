use crate::fixture::*;

#[test]
#[ignore = "slow"]
fn the_demo_needs_no_key_and_leaves_a_program_that_works() {
    let task = Task::new(pair()).without("DEEPSEEK_API_KEY").without("DSH_BIN");
    task.run("demo .").exits(1).says("holds other files");
    task.run("demo").exits(0).says("replayed").says("6 of 6 modules done");
    assert!(task.model.requests().is_empty());

    task.write("main.ledger", "2026-01-05 Bakery\n    Expenses:Food  4.20 EUR\n    Assets:Cash\n");
    let program =
        task.command("python3").args(["-m", "ledger", "balance"]).env("PYTHONPATH", "autoknit-demo/merged/src").spawn();
    Outcome::of(program.unwrap()).exits(0).says("-4.20");
    Outcome::of(
        task.command(installed("pytest", "pytest")).current_dir(task.path("autoknit-demo/merged")).spawn().unwrap(),
    )
    .exits(0);

    has(&task.read("autoknit-demo/merged/pyproject.toml"), "\"ledger\" = \"ledger.__main__:main\"");
    let tokens = task.json("token autoknit-demo");
    let built =
        tokens["billable_tokens"].as_f64().unwrap() - tokens["by_role"]["planner"]["billable_tokens"].as_f64().unwrap();
    let summary = task.json("summary autoknit-demo");
    // A real last auditor reads what its commands print, and the recorded one runs none.
    let tried = autoknit::planner::estimate::last_audit(0, summary["total_lines"].as_u64().unwrap()).total();
    // The estimate also has the PRD sent again, and here it is still cached.
    let prd = autoknit::util::text::estimate_tokens(task.read("autoknit-demo/PRD.md").len());
    let estimate = summary["estimated_tokens"].as_f64().unwrap() - (tried + prd) as f64;
    assert!((0.75..1.25).contains(&(estimate / built)), "estimated {estimate}, spent {built}");
}

#[test]
#[ignore = "slow"]
fn doctor_gives_a_cure_for_each_failure() {
    let task = Task::new(pair()).own_home();
    let items: Vec<Value> =
        task.json("doctor").as_array().unwrap().iter().map(|finding| finding["item"].clone()).collect();
    let expected = "dsh credentials model sandbox python go rust typescript postgres redis browser dashboard";
    assert_eq!(items, Vec::from_iter(expected.split(' ')));
    // Another test's doctor may hold the port for a moment.
    let pause = |_| std::thread::sleep(std::time::Duration::from_millis(50));
    let _busy = (0..20).find_map(|_| std::net::TcpListener::bind("127.0.0.1:8765").map_err(pause).ok());
    lacks(&task.run("doctor").exits(0).says("0.2.1").says("warn").text, KEY);

    let task = task.without("DEEPSEEK_API_KEY");
    ["doctor", "run"].iter().for_each(|command| _ = task.run(command).exits(2).says("Set DEEPSEEK_API_KEY"));

    // Debian's dsh is another program.
    task.script("../bin/dsh", "echo Distributed Shell");
    let (bin, empty) = (task.path("../bin"), task.path("../empty"));
    let task = task.env("DEEPSEEK_API_KEY", KEY).without("DSH_BIN").env("PATH", &bin).env("AUTOKNIT_HOME", empty);
    task.run("doctor").exits(2).says("doctor --fix").says("Install Python");
    task.run("run").exits(2).says("doctor --fix");
    task.env("DSH_BIN", "/nowhere/dsh").run("run").exits(2).says("/nowhere/dsh");
}

#[test]
#[ignore = "slow"]
fn a_users_own_older_dsh_and_stored_key_work() {
    let older = installed("deepseek-harness-runtime-bin==0.1.5rc1", "dsh");
    let task = Task::scripted(project([part("core").body(HALF_RIGHT)]), |request| {
        (asks(request, "core") && request.turns > 0).then(|| rewrite("core", "return n * 2"))
    });
    task.write("../home/.dsh/.credentials.yaml", "version: 1\nrefs:\n  DEEPSEEK_API_KEY: sk-stored-5555\n");
    std::fs::create_dir(task.path("../bin")).unwrap();
    std::os::unix::fs::symlink(older, task.path("../bin/dsh")).unwrap();
    let bin = task.path("../bin");
    let task = task.unplanned().own_home().without("DEEPSEEK_API_KEY").without("DSH_BIN").first_on_path(&bin);
    task.run("doctor").exits(0).says("0.1.5").says(".credentials.yaml");
    task.run("run").exits(0);
    let requests = task.model.requests();
    assert!(
        requests.iter().all(|request| request.key == "sk-stored-5555")
            && task.prompts("executor", "core")[1].turns == 2
    );
    assert_eq!(
        task.json("token")["billable_tokens"],
        requests.iter().map(|request| request.usage.input + request.usage.output).sum::<u64>()
    );
}

#[test]
#[ignore = "slow"]
fn the_key_and_dsh_can_come_from_the_settings() {
    let task = Task::new(pair()).own_home().without("DEEPSEEK_API_KEY").without("DSH_BIN");
    task.write("../other/.credentials.yaml", "refs: {DEEPSEEK_API_KEY: sk-other-6666}");
    for (setting, key) in [("home: ../other", "sk-other-6666"), ("api_key: sk-set-7777", "sk-set-7777")] {
        task.write("../home/.autoknit/config.yml", format!("dsh: {{{setting}}}"));
        task.run("plan-only --force").exits(0);
        assert_eq!(task.model.requests().pop().unwrap().key, key);
    }
    task.settings("dsh: {bin: /nowhere/dsh}").run("run").exits(2).says("/nowhere/dsh");
}

#[test]
#[ignore = "slow"]
fn the_pinned_dsh_is_preferred_to_an_untested_one_on_path() {
    let task = Task::new(project([part("core")])).own_home().without("DSH_BIN");
    let untested = task.script("../bin/dsh", "case $1 in --help) echo DeepSeek Harness;; --version) echo 9.9.9;; esac");
    let task = task.first_on_path(untested.parent().unwrap());
    task.run("doctor").exits(0).says("0.2.1");
    task.run("run").exits(0);
    let task = task.env("DSH_BIN", untested);
    task.run("doctor").says("9.9.9");
    std::fs::remove_file(task.path("../home/.autoknit/dsh")).unwrap();
    task.without("DSH_BIN").run("doctor").says("9.9.9");
}

#[test]
fn a_home_that_cannot_be_made_is_no_fault_of_autoknits() {
    let mut task = Task::new(pair());
    std::os::unix::fs::symlink("nowhere/at/all", task.path("dangling")).unwrap();
    for home in ["PRD.md", "PRD.md/home", "dangling"].map(|name| task.path(name)) {
        task = task.env("AUTOKNIT_HOME", &home);
        for command in ["run", "doctor --fix", "demo", "plan-only --force", "dashboard", "harness new anything"] {
            task.run(command).exits(2).says(home.to_str().unwrap()).says("Set AUTOKNIT_HOME");
        }
    }
    let task = task.without("AUTOKNIT_HOME").env("HOME", "relative");
    task.run("run").exits(2).says("HOME names none");
    let missing = task.path("missing");
    let task = task.env("AUTOKNIT_HOME", shared_home()).env("TMPDIR", missing);
    task.run("run").exits(2).says("Set TMPDIR");
    assert!(task.model.requests().is_empty());
}

#[test]
#[ignore = "slow"]
fn a_task_directory_that_goes_away_stops_the_run_and_is_not_made_again() {
    for (role, is_deleted) in [("planner", false), ("executor", false), ("auditor", false), ("executor", true)] {
        let (send_root, root) = std::sync::mpsc::channel::<std::path::PathBuf>();
        let task = Task::scripted(project([part("core")]), move |request| {
            if request.role == role
                && let Ok(root) = root.try_recv()
            {
                std::fs::rename(&root, root.with_file_name("moved")).unwrap();
                if is_deleted {
                    std::fs::remove_dir_all(root.with_file_name("moved")).unwrap();
                }
            }
            None
        });
        let mut task = task.unplanned();
        send_root.send(task.root.clone()).unwrap();
        lacks(&task.run("run").exits(2).says("was moved or deleted").text, "fault in autoknit");
        assert!(!task.root.exists(), "{role}");
        if !is_deleted {
            task.root.set_file_name("moved");
            task.run("run").exits(0);
            assert_eq!(task.events("executor.round").len(), 1, "{role}");
        }
    }
}

#[test]
fn dsh_starts_without_unpacking_itself_into_the_home() {
    let task = Task::new(pair()).unplanned().own_home();
    task.run("plan-only").exits(0);
    assert!(!task.has("../home/.cache/pkg"));
}
