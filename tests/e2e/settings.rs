use crate::fixture::*;

#[test]
fn each_layer_overrides_those_below_it() {
    let task = Task::new(pair()).own_home();
    let executor = |task: &Task, flags: &str| {
        let findings = task.json(&format!("doctor{flags}"));
        findings[2]["detail"].as_str().unwrap().lines().nth(1).unwrap().split(", at").next().unwrap().to_owned()
    };
    task.write(
        "../home/.autoknit/config.yml",
        "\u{feff}models:\r\n  executor: {model: user, reasoning_effort: max}\r\n",
    );
    assert_eq!(executor(&task, ""), "executor: user, effort max");
    task.write("task.yaml", task.read("task.yaml") + "runtime: {models: {executor: plan}}\n");
    assert_eq!(executor(&task, ""), "executor: plan, effort max");
    task.write("../dflow.yaml", "models: {executor: {model: dflow, reasoning_effort: medium}}");
    assert_eq!(executor(&task, ""), "executor: dflow, effort high");
    task.write("other.yaml", "models: {executor: other}");
    assert_eq!(executor(&task, " --config other.yaml"), "executor: other, effort max");
    let task = task.env("FW_EXECUTOR_MODEL", "variable").env("AUTOKNIT_EXECUTOR_REASONING", "low");
    assert_eq!(executor(&task, ""), "executor: variable, effort low");
    task.run("run --executor-model flag").exits(0);
    assert_eq!(task.prompts("executor", "core")[0].model, "flag");
}

#[test]
fn each_role_has_its_own_model_effort_and_server() {
    let recording = project([part("core").body(HALF_RIGHT)]);
    let elsewhere = Task::new(recording.clone());
    let task = Task::scripted(recording, |request| {
        (request.model == "s" && !request.answers_tools).then(|| rewrite("core", "return n * 2"))
    })
    .unplanned();
    let task = task.settings(&format!(
        "models: {{executor: {{reasoning_effort: max}}, auditor: {{base_url: '{}'}}, split: d, stronger: s}}\n\
         runtime: {{retry_before_switch: 0, max_executor_switches: 0, checkpoint_every: 1}}",
        elsewhere.model.url
    ));
    task.run("run --planner-model p --auditor-model a").exits(0).says("runtime.checkpoint_every belongs to");
    let seen = |task: &Task| {
        let requests = task.model.requests().into_iter().filter(|request| request.turns == 0);
        requests.map(|request| format!("{} {} {}", request.role, request.model, request.effort)).collect::<Vec<_>>()
    };
    assert_eq!(seen(&task), ["planner p high", "executor deepseek-flash max", "splitter d high", "executor s max"]);
    assert_eq!(seen(&elsewhere), ["auditor a low"]);
}

#[test]
fn a_wrong_setting_is_named_with_its_line() {
    let task = Task::new(pair());
    for (text, cause) in [
        ("# mine\nruntime:\n  max_paralel: 2\n", "line 3"),
        ("models:\n  executor:\n    modle: x\n", "modle"),
        ("runtime: {max_parallel: 0}", "nonzero"),
        ("budget: {warn_at: 70}", "warn_at"),
        ("dsh:\n  api_key: sk-private-1234\n  bim: x\n", "bim"),
    ] {
        task.write("dflow.yaml", text);
        lacks(&task.run("run").exits(1).says(cause).text, "sk-private");
    }
    task.run("run --config gone.yaml").exits(1).says("gone.yaml");
    let task = task.settings("models: {executor: {provider: nobody}}");
    task.run("run").exits(2).says("nobody");
    task.run("doctor").exits(2).says("nobody");
    let task = task.settings("# nothing\n").env("AUTOKNIT_MAX_PARALLEL", "many");
    task.run("run").exits(1).says("AUTOKNIT_MAX_PARALLEL");
    task.without("AUTOKNIT_MAX_PARALLEL").env("AUTOKNIT_MAX_TOKENS", "10").run("run").exits(3).says("of 10 spent");
}
