//! `harness new`, and what an active team does to `run`.

use super::*;
use crate::decisions::on_a_terminal;

#[test]
fn a_team_is_analysed_re_asked_approved_once_and_written_at_moais_paths() {
    let mut small = team();
    small["specialists"].as_array_mut().unwrap().pop();
    small["specialists"][0]["effort"] = json!("heroic");
    let task = planned(move |request| (request.turns == 0).then(|| answer(&small)));
    task.write("pyproject.toml", "[project]\nname = 'x'\nversion = '1'\n[tool.fastapi]\n");
    task.write(".gitignore", "private.py");
    task.write("private.py", "def hidden(): ...");
    task.write(".claude/agents/helper.md", "Helps.");
    part("core").files.iter().for_each(|(path, text)| task.write(path, text));
    let task = task.env("AUTOKNIT_STRONGER_MODEL", "deepseek-v4-pro");
    let approval = task.run("harness new doubling").exits(3).says("$ ! grep -rs TODO src").says("Nothing was written");
    approval.says("deepseek-v4-pro  max     opus, max").says("judged by deepseek-flash");
    assert!(!task.has(".claude/commands"));
    let asked = task.prompts("team-planner", "");
    lacks(&asked[0].prompt, "hidden");
    for words in [
        "python 13",
        "Frameworks and tools: fastapi",
        "pytest",
        "Existing agents: helper",
        "Existing skills: old-skill",
        "def core(n: int)",
    ] {
        has(&asked[0].prompt, words);
    }
    ["specialists[0].effort: is \"heroic\"", "must be a list of 3 to 7"]
        .iter()
        .for_each(|words| has(&asked[1].latest, words));

    task.write(&agent_file("front"), "mine");
    task.run("harness new doubling --yes").exits(1).says("hns-crew-front-specialist.md").says("--force");
    assert!(!task.has(".claude/commands"));
    task.run("harness new doubling --yes --name other --schedule nightly")
        .exits(0)
        .says("other is active")
        .says("0 3 * * * env")
        .says("in place");
    assert_eq!((task.model.requests().len(), task.read(&agent_file("front"))), (2, "mine".into()));
    let manifest: Value = serde_json::from_str(&task.read(".claude/commands/harness/other/manifest.json")).unwrap();
    assert_eq!(
        (&manifest["source_request"], &manifest["entry_command"]),
        (&json!("doubling"), &json!("/harness:other"))
    );
    let agent = task.read(manifest["specialists"][0]["agent_file"].as_str().unwrap());
    let front: Value = autoknit::util::yaml::parse(agent.split("---").nth(1).unwrap()).unwrap();
    assert_eq!(
        (&front["model"], &front["skills"]),
        (&json!("opus"), &json!(["hns-other-style", "old-skill", "hns-other-verify"]))
    );
    has(&task.read(".claude/skills/hns-other-verify/SKILL.md"), "pytest");
    let command = task.read(".claude/commands/harness/other.md");
    has(&command, "`hns-other-front-specialist` does its part, after kernel");
    lacks(&command, "!`");
    assert_eq!(task.json("harness doctor"), json!([]));

    let forced = task.json("harness new doubling --yes --force");
    has(&task.read(&agent_file("front")), "Prompt of front.");
    task.run(&format!("harness rollback {}", forced["snapshot"].as_str().unwrap())).exits(0);
    assert_eq!((task.read(&agent_file("front")), task.has(MANIFEST)), ("mine".into(), false));
}

#[test]
#[ignore = "slow"]
fn a_team_that_cannot_be_planned_or_written_leaves_nothing() {
    let task = planned(|request| match () {
        () if request.prompt.contains("nonsense") => Some(Reply::text("CANNOT PLAN: no field is named")),
        () if request.prompt.contains("babble") => Some(Reply::text("A fine idea!")),
        () => None,
    });
    task.run("harness new nonsense --yes").exits(1).says("no field is named");
    task.run("harness new babble --yes").exits(3).says("no valid team in three answers");
    task.run("harness new doubling --name ../x").exits(1).says("lower-case letters");
    // The agents are written before this is met.
    task.write(".claude/skills/hns-crew-verify", "a file where a folder must go");
    task.run("harness new doubling --yes").exits(1).says("Nothing was changed");
    assert!(!task.has(".claude/agents") && !task.has(".claude/commands") && !task.has(".claude/skills/hns-crew-style"));
    assert_eq!(task.json("harness status")["active"], Value::Null);
}

#[test]
#[ignore = "slow"]
fn a_branch_that_has_moved_on_is_not_joined_if_that_breaks_the_contract() {
    let task = scripted(project([part("core")]), |_| None);
    let few = json!({"dimensions": ["few"], "thresholds": {"few": 1}, "commands": {"few": "test $(ls src/*.py | wc -l) -le 2"}});
    let team = with(manifest(&["Pipeline"], &[member("a")]), json!({"sprint_contract": few}));
    let commit = |name: &str| {
        part(name).files.iter().for_each(|(path, text)| task.write(&format!("../repo/{path}"), text));
        ["add .", "commit -m mine"].iter().for_each(|command| _ = task.git("../repo", command));
    };
    task.write(&format!("../repo/{MANIFEST}"), team.to_string());
    task.write("../repo/.claude/commands/harness/crew.md", "Run it.");
    task.write(&format!("../repo/{}", agent_file("a")), "Prompt.");
    task.git("../repo", "init -b main");
    commit("first");
    task.run("harness activate crew --project-root ../repo").exits(0);
    task.run("run --repo ../repo").exits(0);
    commit("second");
    task.run("merge --into main").exits(3).says("few scores 0");
    assert!(!task.has("../repo/src/core.py"));
    commit("third");
    task.run("merge --into main").exits(3).says("few scores 0");
    task.git("../repo", "revert --no-edit HEAD HEAD~");
    task.run("merge --into main").exits(0);
}

#[test]
#[ignore = "slow"]
fn run_and_change_hand_modules_to_specialists_and_hold_them_to_the_contract() {
    let mut refusals = 1;
    let task = planned(move |request| match (request.role.as_str(), request.module.as_str(), request.turns) {
        ("executor", "core", 1) => Some(bash("echo '# TODO' >> src/core.py")),
        ("scorer", "user", _) if std::mem::take(&mut refusals) == 1 => {
            Some(scores(request, &[json!({"dimension": "clarity", "score": 0.5, "reason": "name the argument"})]))
        }
        ("executor", "user", 2) => Some(bash("echo '# n is a number' >> src/user.py")),
        ("planner", _, 0) => Some(edits(&[("task.yaml", "Provide core.", "Provide core, fast.")])),
        ("planner", ..) => Some(Reply::text("files: [src/core.py]")),
        _ => None,
    });
    on_a_terminal(&task, "harness new doubling", "\n").exits(3).says("activate this team? [y/N]");
    on_a_terminal(&task, "harness new doubling", "Y\n").exits(0);
    task.run("run").exits(0).says("Working with the team crew");
    let core = task.prompts("executor", "core");
    assert_eq!((core[0].model.as_str(), core[0].effort.as_str()), ("deepseek-flash", "max"));
    ["Prompt of kernel.", "Be plain.", "Old wisdom.", "clarity: Short words."]
        .iter()
        .for_each(|words| has(&core[0].prompt, words));
    has(&core[1].latest, "no-todo scores 0 and needs 1");
    let user = task.prompts("executor", "user");
    has(&user[0].prompt, "Prompt of front.");
    lacks(&user[0].prompt, "Be plain.");
    has(&user.last().unwrap().latest, "name the argument");
    has(&task.review("user"), "clarity scores 1 and needs 0.8");
    assert_eq!(task.module("user")["specialist"], "front");

    // No module alone can meet this, and it names no file.
    task.edit(MANIFEST, "! grep -rs TODO src", "test -e src/user.py && grep -qs number src/*.py");
    task.edit(&agent_file("kernel"), "Prompt of kernel.", "New prompt.");
    task.run("change faster").exits(0);
    has(&task.prompts("executor", "core").last().unwrap().prompt, "New prompt.");

    task.edit(MANIFEST, "grep -qs number", "grep -qs absent");
    task.run("run").exits(3).says("no-todo scores 0");

    task.write(MANIFEST, "{");
    task.write("autoknit-demo/PRD.md", Recording::example().unwrap().prd);
    task.write("autoknit-demo/dflow.yaml", "budget: {max_tokens: 1}");
    task.run("demo").exits(3).says("budget is used up");
    task.run("run").exits(1).says("harness deactivate");
    task.run("harness deactivate").exits(0);
    lacks(&task.run("run").text, "with the team");
}
