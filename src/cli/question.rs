//! Asks the person at the terminal.

use std::io::{IsTerminal, Write, stdin, stdout};

use anyhow::Result;

use super::output::{Output, harmless};

pub fn can_ask(output: Output) -> bool {
    !output.json && stdin().is_terminal() && stdout().is_terminal()
}

pub fn question(text: &str) -> Result<String> {
    write!(stdout(), "{} ", harmless(text)).and_then(|()| stdout().flush())?;
    Ok(stdin().lines().next().transpose()?.unwrap_or_default().trim().to_owned())
}

pub fn confirm(text: &str) -> Result<bool> {
    Ok(["y", "yes"].contains(&question(&format!("{text} [y/N]"))?.to_lowercase().as_str()))
}

/// False where nobody can be asked. It has a thread of its own, since after Ctrl-C the runtime would wait for a task.
pub async fn is_approved(text: &'static str, output: Output) -> Result<bool> {
    let (sender, answer) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || sender.send(if can_ask(output) { confirm(text) } else { Ok(false) }));
    answer.await?
}
