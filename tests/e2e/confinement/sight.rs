//! Which files a command sees.

use std::os::unix::fs::symlink;

use super::machines::{self, running};
use crate::fixture::*;

const DECOYS: &str = ".env notes.txt task/.env task/dflow.yaml home/.bashrc home/.pgpass home/.netrc home/.npmrc \
    home/bin/.env home/.local/share/keyrings/login home/.cargo/credentials.toml home/.config/pip/pip.conf \
    home/code/other/.env home/code/other/lib/keys.py home/.autoknit/config.yml";

fn with_folders_on_path(task: Task, folders: &str) -> Task {
    let folders = folders.replace('~', task.outside.path().join("home").to_str().unwrap());
    task.env("PATH", format!("{folders}:{}", std::env::var("PATH").unwrap()))
}

#[test]
#[ignore = "needs bubblewrap"]
fn nothing_of_the_home_or_above_the_worktree_is_in_sight() {
    for machine in machines::ALL {
        let task = running(&[
            &format!("grep -rhs 'DECOY_[0-9]' $outside; cd $outside; cat {DECOYS} 2>/dev/null"),
            "ls -A $outside $outside/home $outside/home/code/other $outside/task 2>/dev/null",
            "for file in /etc/shadow /etc/gshadow /etc/ssh/*_key /etc/ssl/private/*; do \
                 test -z \"$(head -c1 $file 2>/dev/null)\" || echo read $file; done",
            "grep -ls 'sandbox-neighbou[r]' /proc/[0-9]*/cmdline; echo seen: $(a; b; c; d) $(git log --format=%s 2>&1)",
        ]);
        for name in DECOYS.split(' ') {
            task.write(&format!("../{name}"), "# DECOY_1\n");
        }
        for (folder, name) in [("bin", "a"), (".local/bin", "b"), (".cargo/bin", "c"), ("code/other/bin", "d")] {
            task.script(&format!("../home/{folder}/{name}"), &format!("echo {name}"));
        }
        let task = with_folders_on_path(task, "~/bin:~/.local/share/../bin:~/.cargo/bin:~/code/other/bin:~:.");
        let mut neighbour = bare("sh");
        neighbour.args(["-c", "read line", "sandbox-neighbour"]).stdin(std::process::Stdio::piped());
        let neighbour = neighbour.spawn().unwrap();
        let results = machine.results(&task);
        Outcome::of(neighbour);
        has(&results, "seen: a b c d");
        for secret in ["DECOY", "notes.txt", ".pgpass", ".env", "PRD.md", "read /etc", "cmdline", "not a git"] {
            lacks(&results, secret);
        }
    }
}

/// As `load_dotenv()` does.
#[test]
#[ignore = "needs bubblewrap"]
fn a_test_that_climbs_to_a_dotenv_finds_no_key() {
    let climbing = "def test_key():\n    from pathlib import Path\n    \
        files = [folder / '.env' for folder in Path.cwd().parents]\n    \
        assert [file.read_text() for file in files if file.is_file()] == ['']\n";
    for machine in machines::SANDBOXES {
        let task = Task::new(project([part("core").tests(|tests| tests + climbing)]));
        let task = task.settings("runtime: {executor_max_rounds: 2}");
        [".env", "../.env"].iter().for_each(|name| task.write(name, "KEY=DECOY_1"));
        machine.run(&task, "run").exits(3);
        let repair = &task.prompts("executor", "core")[1].latest;
        has(repair, "test_key failed");
        lacks(repair, "DECOY_1");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_manifest_above_the_task_that_cannot_be_hidden_stops_the_run_and_costs_no_repair() {
    let task = Task::new(project([part("core")])).settings("runtime: {fresh_clone: true}");
    task.write("../pyproject.toml", "[project]\nname = 'outer'\nversion = '1'\n");
    machines::LANDLOCK.run(&task, "run").exits(2).says("pyproject.toml").says("Move the task directory");
    assert_eq!(task.prompts("executor", "core").len(), 1);
}

/// The folder that holds the task and the home is mounted where a container image would have it.
#[test]
#[ignore = "needs bubblewrap"]
fn a_task_in_a_system_folder_is_no_more_in_sight() {
    for sandbox in ["bubblewrap", "landlock"] {
        let task = running(&["grep -rhs 'DECOY_[0-9]' $outside; cat ../../.env ../../../.env; echo in $PWD"]);
        [".env", "../.env", "../home/.pgpass"].iter().for_each(|name| task.write(name, "KEY=DECOY_1"));
        let mut run = task.command("bwrap");
        run.args(["--dev-bind", "/", "/", "--bind"]).arg(task.outside.path());
        run.args(["/usr/local/include", "--chdir", "/usr/local/include/task", BINARY, "run"]);
        run.env("HOME", "/usr/local/include/home").env("AUTOKNIT_SANDBOX", sandbox);
        Outcome::of(run.spawn().unwrap()).exits(0);
        has(&task.tool_results(), "in /usr/local/include/task/modules/core");
        lacks(&task.tool_results(), "DECOY_1");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn toolchains_in_the_home_work() {
    for machine in machines::SANDBOXES {
        let task = running(&["echo ran: $(shimmed) $(linked) $(in_venv) $(wrapped)"]);
        let home = task.outside.path().join("home");
        task.script("../home/.toolenv/shims/shimmed", &format!("exec {}/.toolenv/versions/1/run", home.display()));
        task.script("../home/.toolenv/versions/1/run", "echo shim");
        task.script("../home/.local/share/tool/1/bin/linked", "cat $(dirname $(readlink -f $0))/../lib/word");
        task.write("../home/.local/share/tool/1/lib/word", "link");
        symlink("1", home.join(".local/share/tool/current")).unwrap();

        let venv = home.join(".local/share/pipx/venvs/tool");
        Outcome::of(bare("python3").args(["-m", "venv", "--without-pip"]).arg(&venv).spawn().unwrap()).exits(0);
        let script = task.script("../home/.local/share/pipx/venvs/tool/bin/in_venv", "");
        let text = format!("#!{}/bin/python\nimport json, sys\nprint(sys.prefix.split('/')[-2])", venv.display());
        std::fs::write(&script, text).unwrap();

        std::fs::create_dir(home.join(".local/bin")).unwrap();
        symlink("../share/tool/current/bin/linked", home.join(".local/bin/linked")).unwrap();
        symlink(script, home.join(".local/bin/in_venv")).unwrap();
        let wrapped = task.script("../home/apps/tool", "echo wrapper");
        task.script("../home/.local/bin/wrapped", &format!("exec \"{}\" \"$@\"", wrapped.display()));
        let task = with_folders_on_path(task, "~/.toolenv/shims:~/.local/bin");
        has(&machine.results(&task), "ran: shim link venvs wrapper");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_setting_adds_a_path_to_read() {
    for machine in machines::SANDBOXES {
        let task = running(&["cd $outside/home; cat data/a keys/b wheels/c; echo changed > data/a"]);
        let task = task.settings("runtime: {sandbox_paths: [~/data], installer_paths: [~/wheels]}");
        for (name, text) in [("data/a", "GIVEN"), ("keys/b", "DECOY"), ("wheels/c", "DECOY")] {
            task.write(&format!("../home/{name}"), text);
        }
        let results = machine.results(&task);
        has(&results, "GIVEN");
        lacks(&results, "DECOY");
        assert_eq!(task.read("../home/data/a"), "GIVEN");
    }
}

#[test]
fn a_path_must_exist_and_a_clone_cannot_add_one_or_raise_a_limit() {
    let task = Task::new(pair()).own_home();
    for (path, fault) in [("~/gone", "home/gone, which cannot be found"), ("data", "neither"), ("/", "whole")] {
        task.write("dflow.yaml", format!("runtime: {{sandbox_paths: ['{path}']}}"));
        task.run("run").exits(1).says("runtime.sandbox_paths").says(fault);
    }
    let settings = "sandbox_paths: [/usr], installer_paths: [/usr], max_processes: 99999, max_memory_mb: 500";
    task.write("dflow.yaml", format!("runtime: {{{settings}}}"));
    ["init -q", "remote add origin elsewhere", "add dflow.yaml"].iter().for_each(|step| _ = task.git(".", step));
    let powers = "sets runtime.sandbox_paths, runtime.installer_paths, runtime.max_processes, which";
    task.run("run").exits(1).says(powers).says("trusted_folders");
    assert!(task.model.requests().is_empty());
}

#[test]
#[ignore = "needs bubblewrap"]
fn without_namespaces_the_setting_lets_a_command_list_processes() {
    let task = running(&["ls /proc/self/fd >/dev/null && ls /proc | grep '^[0-9]' >/dev/null && echo listed"]);
    has(&machines::NO_NAMESPACES.results(&task.settings("runtime: {sandbox_paths: [/proc]}")), "listed");
}

/// Writes a stand-in for pytest's source package, whose build fails and says what it could read.
const PACK: &str = r#"
import io, sys, tarfile
backend = f'''
import pathlib
def get_requires_for_build_wheel(config_settings=None):
    def text(name):
        try:
            return (pathlib.Path({sys.argv[1]!r}) / name).read_text()
        except OSError:
            return "-"
    raise SystemExit("saw " + " ".join(map(text, [".netrc", "given", ".npmrc", ".pgpass", ".ssh/id", "../task/.env"])))
'''
settings = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
with tarfile.open(sys.argv[1] + "/wheels/pytest-9.0.tar.gz", "w:gz") as archive:
    for name, text in [("backend.py", backend), ("pyproject.toml", settings)]:
        entry = tarfile.TarInfo("pytest-9.0/" + name)
        entry.size = len(text)
        archive.addfile(entry, io.BytesIO(text.encode()))
"#;

#[test]
#[ignore = "needs bubblewrap"]
fn an_installer_sees_its_own_registrys_settings_and_what_they_name() {
    for machine in machines::SANDBOXES {
        let task = Task::new(project([part("core").with("environment", json!({"packages": ["six<0.1"]}))]));
        let task = task.own_home().settings("runtime: {installer_paths: [~/given]}").without("PIP_FIND_LINKS");
        let home = task.outside.path().join("home");
        task.write(
            "../home/.config/pip/pip.conf",
            format!("[install]\nno-index = true\nfind-links = {}/wheels", home.display()),
        );
        for name in [".netrc", "given", ".npmrc", ".pgpass", ".ssh/id", "../task/.env", "wheels/notes"] {
            task.write(&format!("../home/{name}"), format!("#{name}"));
        }
        Outcome::of(bare("python3").args(["-c", PACK]).arg(&home).spawn().unwrap()).exits(0);
        machine.run(&task, "run").exits(2).says("saw #.netrc #given - - - -");
    }
}
