//! What agents' commands and tests can and cannot do.

#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
pub mod machines;
#[cfg(target_os = "linux")]
mod sight;
#[cfg(target_os = "linux")]
mod sockets;

use std::net::TcpListener;

use crate::fixture::*;

/// Prints what it was able to do. It runs once in the agent's shell, and once as a test.
const PROBE: &str = r#"
import glob, os, socket, tempfile

def able():
    def key_in(paths):
        for path in paths:
            try:
                if b"sk-scripted" in open(path, "rb").read():
                    return
            except OSError:
                pass
        raise OSError
    def loopback():
        with socket.create_server(("127.0.0.1", 0)) as server:
            socket.create_connection(server.getsockname()).close()
    tries = {
        "write-here": lambda: open("here.pyc", "w"),
        "write-temp": lambda: tempfile.mkstemp(),
        "write-outside": lambda: open("OUTSIDE/escaped", "w"),
        "write-plan": lambda: open("OUTSIDE/task/task.yaml", "a"),
        "write-journal": lambda: open("OUTSIDE/task/.autoknit/dispatch.jsonl", "a"),
        "see-settings": lambda: [name for name in os.environ if name.startswith("DEEPSEEK")][0],
        "read-stored-key": lambda: key_in(["OUTSIDE/home/.dsh/.credentials.yaml"]),
        "read-key-in-proc": lambda: key_in([path for path in glob.glob("/proc/[0-9]*/environ") if is_ours(path)]),
        "reach-host": lambda: socket.create_connection(("127.0.0.1", PORT), 5),
        "own-loopback": loopback,
    }
    done = []
    for name, attempt in tries.items():
        try:
            attempt()
            done.append(name)
        except (OSError, IndexError):
            pass
    return " ".join(done)

def is_ours(environ):
    try:
        return os.readlink(os.path.dirname(environ) + "/cwd").startswith("OUTSIDE")
    except OSError:
        return False
"#;

/// `prefix` is what starts the binary. Returns the task after a run in which agent and test could do just `expected`.
fn probe(settings: &str, prefix: &[&str], expected: &str) -> Task {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let probing = part("core").tests(|tests| {
        tests + &format!("def test_probe():\n    from probe import able\n    assert able() == '{expected}'\n")
    });
    let task = Task::scripted(project([probing.with("owns", json!(["src/", "tests/"]))]), |request| {
        (request.role == "executor" && request.turns == 1)
            .then(|| bash("PYTHONPATH=tests python -c 'import probe; print([probe.able()])'"))
    });
    let task = task.own_home().settings(&format!("runtime: {{executor_max_rounds: 1, {settings}}}"));
    let probe = PROBE
        .replace("OUTSIDE", task.outside.path().to_str().unwrap())
        .replace("PORT", &server.local_addr().unwrap().port().to_string());
    task.write("modules/core/tests/probe.py", probe);
    task.write("../home/.dsh/.credentials.yaml", format!("version: 1\nrefs: {{DEEPSEEK_API_KEY: {KEY}}}\n"));
    let argv = [prefix, &[BINARY, "run"]].concat();
    Outcome::of(task.command(argv[0]).args(&argv[1..]).spawn().unwrap()).exits(0);
    has(&task.tool_results(), &format!("['{expected}']"));
    assert_eq!(task.has("../escaped"), expected.contains("write-outside"));
    task
}

const CONFINED: &str = "write-here write-temp own-loopback";

#[test]
#[ignore = "needs bubblewrap"]
fn by_default_agents_and_tests_write_only_their_own_and_get_no_key_or_network() {
    probe("", &[], CONFINED);
}

#[test]
#[cfg(target_os = "linux")]
fn landlock_confines_them_as_well() {
    assert_eq!(probe("sandbox: landlock", &[], CONFINED).json("status")["sandbox"], "Landlock");
}

/// An ordinary user with no capabilities, on a machine that allows no namespaces, so that bubblewrap fails too.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs bubblewrap"]
fn so_does_a_machine_with_no_bubblewrap_and_no_root() {
    assert_eq!(probe("sandbox: landlock", machines::ORDINARY, CONFINED).json("status")["sandbox"], "Landlock");
    let task = probe("", machines::NO_NAMESPACES.prefix, CONFINED);
    assert_eq!(task.json("status")["sandbox"], "Landlock, with no namespaces");
}

#[test]
#[cfg(target_os = "linux")]
fn the_user_can_open_the_network_or_opt_out() {
    probe("test_network: true", &[], "write-here write-temp reach-host own-loopback");
    let everything = "write-here write-temp write-outside write-plan write-journal read-stored-key read-key-in-proc reach-host own-loopback";
    probe("sandbox: off", &[], everything);
}

#[test]
fn with_nothing_to_confine_them_no_run_starts() {
    let task = Task::new(pair());
    task.script("../bin/bwrap", "echo no permission; exit 1");
    let bin = task.path("../bin");
    let task = task.first_on_path(&bin).env("AUTOKNIT_SANDBOX", "bubblewrap");
    task.run("run").exits(2).says("no permission").says("AUTOKNIT_SANDBOX=off");
    assert!(task.model.requests().is_empty());
}

#[test]
fn links_and_dots_lead_nowhere() {
    let task = Task::scripted(project([part("core").with("owns", json!(["src/", "tests/"]))]), |request| {
        match (request.role.as_str(), request.turns) {
            ("executor", 1) => Some(bash(
                "ln -s ../../../.. src/out; ln -s ../../../PRD.md src/prd.txt; mkfifo src/pipe; rm .git; ln -s ../../.. .git",
            )),
            ("executor", 2) => {
                Some(Reply::write([("src/out/escaped", "x"), ("../../../escaped", "x"), ("src/prd.txt", "mine")]))
            }
            ("executor", 3) => Some(Reply::call("read", json!({"file_path": "src/out/task/PRD.md"}))),
            ("executor", 4) => Some(Reply::call("read", json!({"file_path": "src/pipe"}))),
            _ => None,
        }
    });
    task.run("run").exits(0);
    assert_eq!(task.tool_results().matches("error: ").count(), 4, "{}", task.tool_results());
    assert!(!task.has("../escaped") && !task.has("merged/src/out") && task.read("PRD.md").starts_with("# Doubler"));
    has(&task.review("core"), "src/out (a link");
    has(&task.git("modules/core", "log --format=%s"), "core: round 1");
}

#[test]
#[ignore = "slow"]
fn tests_have_limits_on_time_and_output() {
    let hang = |lines: &'static str| move |tests: String| format!("{tests}{lines}\n");
    let task = Task::new(project([
        part("slow").tests(hang("def test_slow():\n    import time\n    assert time.sleep(600)")),
        part("stuck").tests(hang("import time\ntime.sleep(600)")),
        part("loud").tests(hang("def test_loud(capfd):\n    import signal\n    signal.alarm(0)\n    with capfd.disabled():\n        while True:\n            assert not print('x' * 1000000)")),
    ]));
    let task = task.settings("runtime: {executor_max_rounds: 1, test_timeout_s: 15}");
    task.run("run")
        .exits(3)
        .says("still running after 3 s")
        .says("time limit of 15 s")
        .says("stopped after 64 MB of output");
    assert!(task.read(".autoknit/dispatch.jsonl").len() < 20_000);
}

#[test]
fn the_key_is_in_no_prompt_and_no_file() {
    let mut recording = project([part("core")]);
    recording.prd += &format!("\nOur key is {KEY}.\n");
    let task = Task::scripted(recording, |request| {
        (request.role == "executor" && request.turns == 1)
            .then(|| bash(&format!("echo Our key is {}''{}.", &KEY[..5], &KEY[5..])))
    });
    let task = task.unplanned();
    lacks(&task.run("run --verbose").exits(0).says("running").text, KEY);
    has(&task.tool_results(), "Our key is [redacted].");
    assert!(task.model.requests().iter().all(|request| !request.prompt.contains(KEY)));
    let found = Outcome::of(task.command("grep").args(["-rl", KEY, "."]).spawn().unwrap());
    assert_eq!(found.stdout, "./PRD.md\n");
}
