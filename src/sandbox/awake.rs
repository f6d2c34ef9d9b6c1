//! Keeps the machine from sleeping during a run.

use std::process::Stdio;

use tokio::process::{Child, Command};

/// Holds until the value is dropped or autoknit dies: either closes the stdin of the `cat` that the inhibitor waits for.
pub fn keep_awake() -> Option<Child> {
    let inhibitors: [&[&str]; 2] = [
        &["caffeinate", "-i"],
        &["systemd-inhibit", "--what=idle:sleep", "--who=autoknit", "--why=A build is running"],
    ];
    inhibitors.iter().find_map(|argv| {
        let mut command = Command::new(argv[0]);
        command.args(&argv[1..]).arg("cat").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        command.process_group(0).spawn().ok()
    })
}
