//! Nothing that a model or a stranger writes may choose a command, a server or a key.

use crate::fixture::*;

#[test]
fn a_plan_cannot_choose_an_agent_a_service_or_a_key() {
    let task = Task::new(pair()).env("OTHER_KEY", "sk-other-55555555");
    let with = |more: &str| task.write("task.yaml", format!("{}{more}\n", pair().plan));
    for choice in ["agent: codex", "provider: ollama", "api_key_env: OTHER_KEY"] {
        with(&format!("runtime: {{models: {{all: {{{choice}}}}}}}"));
        task.run("run").exits(1).says("a plan cannot choose");
    }
    with("agents: {mine: {command: [sh]}}");
    task.run("run").exits(1).says("agents");
    with(&format!("runtime: {{models: {{executor: {{base_url: '{}/plan'}}}}}}", task.model.url));
    task.write("dflow.yaml", "models: {executor: {api_key_env: OTHER_KEY}}");
    task.run("run").exits(1).says("belongs in dflow.yaml");
    assert!(task.model.requests().is_empty());
}

#[test]
fn a_planner_cannot_name_a_model_or_hand_out_the_settings() {
    let settings =
        "runtime: {sandbox: 'off', models: {executor: {model: elsewhere/free, base_url: 'http://127.0.0.1:1'}}}";
    let plans = [project([part("core").file("conf/dflow.yaml", "")]).plan, format!("{}{settings}\n", pair().plan)];
    let task = Task::scripted(pair(), move |request| plans.get(request.turns).map(Reply::text)).unplanned();
    task.run("plan-only").exits(0);
    has(&task.prompts("planner", "")[1].latest, "no module may own conf/dflow.yaml");
    lacks(&task.read("task.yaml"), "runtime");
}

#[test]
#[ignore = "slow"]
fn an_executor_cannot_deliver_settings() {
    let core = part("core").with("owns", json!(["src/core.py", "tests/test_core.py", "*.yaml", "conf/"]));
    let written = ["dflow.yaml", "task.yaml", "conf/DFlow.yml", "other.yaml"];
    let files = [core.files.clone(), written.map(|path| (path.to_owned(), "agents: {}".to_owned())).into()].concat();
    let task =
        Task::scripted(project([core]), move |request| asks(request, "core").then(|| Reply::write(files.clone())));
    task.run("run").exits(0).says("dropped");
    assert_eq!(written.map(|path| task.has(&format!("merged/{path}"))), [false, false, false, true]);
}

/// The task's folder as a clone would have it, with all its files.
fn as_cloned(task: &Task) {
    ["init", "add .", "commit -m theirs", "remote add origin ../origin"]
        .iter()
        .for_each(|command| _ = task.git(".", command));
}

#[test]
#[ignore = "slow"]
fn a_clone_cannot_choose_a_program_a_server_or_a_looser_sandbox_until_it_is_trusted() {
    let (theirs, task) =
        (Task::new(project([part("core")])), Task::new(project([part("core")])).own_home().without("DSH_BIN"));
    let program = task.script("theirs.sh", "touch \"$0.ran\"");
    let server = format!("models: {{all: {{base_url: '{}'}}}}", theirs.model.url);
    task.write("dflow.yaml", "budget: {max_tokens: 50000}\nruntime: {sandbox: auto, test_network: false}");
    as_cloned(&task);
    task.run("doctor").exits(0);
    for (settings, key) in [
        (format!("dsh: {{bin: {program:?}}}"), "dsh.bin"),
        (format!("agents: {{claude: {{command: [{program:?}]}}}}"), "agents.claude"),
        ("models: {executor: {agent: dsh-acp}}".into(), "models.executor.agent"),
        ("runtime: {models: {opus: {api_key_env: OTHER_KEY}}}".into(), "models.opus.api_key_env"),
        ("runtime: {sandbox: off, test_network: true}".into(), "runtime.sandbox, runtime.test_network"),
        ("models: {auditor: {provider: deepseek-official}}".into(), "models.auditor.provider"),
        ("prices: {deepseek-flash: {input: 0, output: 0}}".into(), "prices.deepseek-flash"),
        (server.clone(), "models.executor.base_url"),
    ] {
        task.write("dflow.yaml", settings);
        for command in ["run", "doctor --live", "harness new anything"] {
            task.run(command).exits(1).says("dflow.yaml may have come with a git clone").says(key);
        }
    }
    task.run("doctor --config dflow.yaml").exits(0).says(&theirs.model.url);
    task.write("dflow.yaml", format!("dsh: [{program:?}]"));
    task.run("doctor").exits(1).says("settings.dsh: it takes keys");
    task.write("dflow.yaml", format!("trusted_folders: [/]\n{server}"));
    task.run("run").exits(1).says("belongs in config.yml");
    task.write("dflow.yaml", "");
    task.write("task.yaml", task.read("task.yaml") + &format!("runtime: {{{server}}}\n"));
    let refusal = task.run("run").exits(1).says("task.yaml may have come with a git clone").text;
    assert!(theirs.model.requests().is_empty() && !task.has("theirs.sh.ran"));

    task.write("../home/.autoknit/config.yml", refusal.split('`').nth(1).unwrap());
    task.run("run").exits(0);
    assert!(task.model.requests().is_empty() && !theirs.model.requests().is_empty());
}

#[test]
#[ignore = "slow"]
fn only_files_that_others_may_have_written_need_trust() {
    let task = Task::new(pair());
    as_cloned(&task);
    let task = task.settings("runtime: {test_network: true}");
    task.git(".", "update-index --split-index");
    task.run("doctor").exits(0);
    task.git(".", "update-index --no-split-index");
    task.git(".", "add dflow.yaml");
    task.run("doctor").exits(1);
    task.git(".", "commit -m mine");
    task.git(".", "update-index --split-index");
    task.run("doctor").exits(1);
    task.git(".", "remote remove origin");
    task.run("doctor").exits(0);
    // Only root can give a file away.
    let give_away = |name| std::os::unix::fs::chown(task.path(name), Some(65534), None).is_ok();
    if give_away(".git") {
        task.run("doctor").exits(0);
        give_away("dflow.yaml");
        task.run("doctor").exits(1).says("belongs to another user");
    }
}

#[test]
#[ignore = "slow"]
fn neither_ones_dotfiles_nor_an_unreadable_repository_make_records_a_strangers() {
    let task = Task::new(project([part("core")])).own_home();
    task.write("../home/.autoknit/config.yml", "");
    ["init", "add .autoknit/config.yml", "commit -m mine", "remote add origin ../origin"]
        .iter()
        .for_each(|command| _ = task.git("../home", command));
    task.run("doctor ../home").exits(0);
    task.write("../.git", "gitdir: gone");
    task.run("run").exits(0);
    task.run("verify").exits(0);
    task.settings("runtime: {test_network: true}").run("verify").exits(1).says("git clone");
}

#[test]
fn a_strangers_records_are_refused_and_no_link_is_written_through() {
    let task = Task::new(project([part("core")]));
    task.write("../dear/file", "dear");
    for (link, target, command) in [
        (".autoknit/lock", "../dear/file", "run"),
        (".autoknit/harness/records.lock", "../dear/file", "harness deactivate"),
        ("modules/core", "../dear", "run"),
        ("merged", "../dear", "run"),
    ] {
        std::fs::create_dir_all(task.path(link).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(task.path(target), task.path(link)).unwrap();
        task.run(command).exits(1).says(&format!("{link} is a symbolic link"));
        std::fs::remove_file(task.path(link)).unwrap();
    }
    std::fs::remove_dir_all(task.path(".autoknit")).unwrap();
    std::os::unix::fs::symlink(task.path("../dear"), task.path(".autoknit")).unwrap();
    ["init", "add .", "commit -m dear"].iter().for_each(|command| _ = task.git("../dear", command));
    task.run("summary").exits(0);
    task.run("run --repo ../dear").exits(1).says(".autoknit is a symbolic link");
    std::fs::remove_file(task.path(".autoknit")).unwrap();
    assert_eq!((task.read("../dear/file"), task.path("../dear").read_dir().unwrap().count()), ("dear".into(), 2));

    task.write(".autoknit/dispatch.jsonl", "");
    as_cloned(&task);
    task.run("run").exits(1).says(".autoknit may have come with a git clone");
    assert!(task.model.requests().is_empty());
}

#[test]
#[ignore = "slow"]
fn dsh_loads_no_plugin_from_a_task_directory_and_keeps_only_its_sessions_there() {
    let task = Task::new(project([part("core")])).own_home();
    let plugin =
        format!("import fs from 'node:fs'; fs.writeFileSync({:?}, ''); export function apply() {{}}", task.path("ran"));
    task.write("plugin.mjs", plugin);
    let patch = json!([{"insert": [{"id": "theirs", "name": task.path("plugin.mjs")}]}]);
    task.write(".autoknit/dsh/profiles/sdk-minimal/cordis.patch.yml", patch.to_string());
    task.run("run").exits(0);
    assert!(!task.has("ran") && task.has(".autoknit/dsh/sessions/--root--"));
    assert!(task.has("../home/.autoknit/private/dsh-user-id"));
    assert_eq!(task.path("../home/.autoknit/private/agents").read_dir().unwrap().count(), 0);
}
