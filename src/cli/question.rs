//! Asks the person at the terminal.

use std::io::{IsTerminal, Write, stdin, stdout};
use std::path::Path;

use anyhow::Result;
use async_trait::async_trait;
use console::Term;

use super::output::{Output, section, shown_on};
use crate::engine::{Interviewer, command_for};
use crate::spec::AskedQuestion;
use crate::util::text::one_line;

pub fn can_ask(output: Output) -> bool {
    !output.json && stdin().is_terminal() && stdout().is_terminal()
}

pub fn question(text: &str) -> Result<String> {
    write!(stdout(), "{} ", shown_on(&Term::stdout(), text)).and_then(|()| stdout().flush())?;
    Ok(stdin().lines().next().transpose()?.unwrap_or_default().trim().to_owned())
}

pub fn confirm(text: &str) -> Result<bool> {
    Ok(["y", "yes"].contains(&question(&format!("{text} [y/N]"))?.to_lowercase().as_str()))
}

/// False where nobody can be asked.
pub async fn is_approved(text: &'static str, output: Output) -> Result<bool> {
    on_its_own_thread(move || if can_ask(output) { confirm(text) } else { Ok(false) }).await
}

/// After Ctrl-C the runtime would wait for a task that reads the terminal, and it waits for no thread.
async fn on_its_own_thread<T: Send + 'static>(ask: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let (sender, answer) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || _ = sender.send(ask()));
    answer.await?
}

/// Puts a plan's questions to the person at the terminal.
pub struct Terminal;

#[async_trait]
impl Interviewer for Terminal {
    async fn ask(&self, asked: &AskedQuestion) -> Result<Option<String>> {
        let asked = asked.clone();
        on_its_own_thread(move || ask_about(&asked)).await
    }
}

/// None at the end of input, which accepts nothing.
pub fn ask_about(asked: &AskedQuestion) -> Result<Option<String>> {
    let text = format!("\n{}Press Enter to accept that, or type your answer:", describe(asked));
    write!(stdout(), "{} ", shown_on(&Term::stdout(), &text)).and_then(|()| stdout().flush())?;
    Ok(stdin().lines().next().transpose()?)
}

pub fn describe(AskedQuestion { id, question, assumption, answer }: &AskedQuestion) -> String {
    let (label, text) = answer.as_ref().map_or(("Assumed", assumption), |answer| ("You said", answer));
    format!("  {id} {}\n     {label}: {}\n", one_line(question), one_line(text))
}

/// The questions that nobody has answered, and how to answer one.
pub fn assumptions(questions: &[AskedQuestion], dir: &Path) -> String {
    let open = Vec::from_iter(questions.iter().filter(|asked| asked.answer.is_none()));
    let how = open
        .first()
        .map(|first| format!("Correct one with `{} --question {} --text …`.\n", command_for("decide", dir), first.id));
    section(
        "Assumptions, where the PRD is open or contradicts itself",
        &open.into_iter().map(describe).chain(how).collect::<String>(),
    )
}
