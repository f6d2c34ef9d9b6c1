//! The kinds of Linux machine, played with bubblewrap, and an executor that runs a script on each.

use crate::fixture::*;

pub struct Machine {
    sandbox: &'static str,
    /// What starts the binary.
    pub prefix: &'static [&'static str],
    /// As `status` gives it.
    pub name: &'static str,
}

#[rustfmt::skip]
const WITHOUT_NAMESPACES: &[&str] = &[
    "bwrap", "--dev-bind", "/", "/", "--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL",
    "--disable-userns",
];
/// A user who is not root.
pub const ORDINARY: &[&str] = WITHOUT_NAMESPACES.split_last().unwrap().1;

pub const BUBBLEWRAP: Machine = Machine { sandbox: "auto", prefix: &[], name: "bubblewrap" };
pub const LANDLOCK: Machine = Machine { sandbox: "landlock", prefix: &[], name: "Landlock" };
pub const NO_NAMESPACES: Machine =
    Machine { sandbox: "auto", prefix: WITHOUT_NAMESPACES, name: "Landlock, with no namespaces" };
pub const SANDBOXES: [Machine; 3] = [BUBBLEWRAP, LANDLOCK, NO_NAMESPACES];
pub const ALL: [Machine; 5] = [
    BUBBLEWRAP,
    LANDLOCK,
    NO_NAMESPACES,
    Machine { prefix: ORDINARY, ..BUBBLEWRAP },
    Machine { prefix: ORDINARY, ..LANDLOCK },
];

impl Machine {
    pub fn run(&self, task: &Task, subcommand: &str) -> Outcome {
        let argv = [self.prefix, &[BINARY, subcommand]].concat();
        Outcome::of(task.command(argv[0]).args(&argv[1..]).env("AUTOKNIT_SANDBOX", self.sandbox).spawn().unwrap())
    }

    /// What the executor's commands printed, in a run that succeeds.
    pub fn results(&self, task: &Task) -> String {
        self.run(task, "run").exits(0).says(&format!("sandbox: {}\n", self.name));
        task.tool_results()
    }
}

/// A task with a home of its own, whose executor runs each command after it has written its files.
/// In them, `$outside` is the folder that holds the task and the home.
pub fn running(commands: &[&str]) -> Task {
    let commands: Vec<String> =
        commands.iter().map(|command| format!("outside=$(dirname ${{PWD%/modules/*}}); {command}")).collect();
    let script = move |request: &Request| {
        let command = commands.get(request.turns.checked_sub(1)?)?;
        (request.role == "executor").then(|| bash(command))
    };
    Task::scripted(project([part("core")]), script).own_home()
}
