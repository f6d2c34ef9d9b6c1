use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::options::{TaskArg, sentence};
use super::output::Output;
use super::question::{ask_about, assumptions, can_ask, confirm, question};
use super::status;
use crate::config::Role;
use crate::engine::{self, Wording, command_for};
use crate::journal::{Answer, CHOICES, Choice, Snapshot, Status};
use crate::spec::AskedQuestion;
use crate::util::error::Exit;
use crate::util::task_dir::TaskDir;

/// List what waits for a person, and answer it, during a run or after it
///
/// With no flags on a terminal, it asks. B and D also work on a module that is done, to have it reworked.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("answer").args(["choice", "tick", "untick", "approve", "question"]))]
#[command(group = clap::ArgGroup::new("worded").args(["choice", "question"]))]
pub struct DecideArgs {
    #[command(flatten)]
    task: TaskArg,
    /// The module that the answer is for. Not needed when only one waits
    #[arg(short, long, visible_alias = "step", value_name = "ID", requires = "answer")]
    module: Option<String>,
    /// A abandon, B change approach, C pause, D custom
    #[arg(short, long, value_name = "A|B|C|D", value_parser = Choice::parse)]
    choice: Option<Choice>,
    /// For B and D: what the executor and the auditor are told. For --question: your answer
    #[arg(short, long, requires = "worded")]
    text: Option<String>,
    /// Answer one of the plan's questions, such as Q1. Without --text, accept its assumption
    #[arg(short, long, value_name = "ID", conflicts_with = "module")]
    question: Option<String>,
    /// Tick off a manual acceptance item, such as A3. The tick lapses when its module is rewritten
    #[arg(long, value_name = "ITEM")]
    tick: Option<String>,
    /// Take a tick back
    #[arg(long, value_name = "ITEM")]
    untick: Option<String>,
    /// Accept the merged result, under `end_gate: always`
    #[arg(long, conflicts_with = "module")]
    approve: bool,
}

pub fn run(args: &DecideArgs, output: Output) -> Result<Exit> {
    let (dir, shown) = args.task.find()?;
    if let Some(id) = &args.question {
        let text = args.text.as_deref().map(|text| sentence(text, "an answer")).transpose()?;
        let is_news = engine::answer_question(&dir, id, text.unwrap_or_default())?;
        output.result(&json!({"recorded": 1}), || receipt(is_news, &shown))?;
        return Ok(Exit::Done);
    }
    let (snapshot, questions) = (engine::status(&dir)?, engine::questions(&dir));
    let module = args.module.as_deref();
    let answers = match (args.choice, &args.tick) {
        (Some(choice), _) => vec![Answer::decision(&snapshot, module, choice, args.text.as_deref())?],
        (_, Some(item)) => vec![Answer::tick(&snapshot, module, item)?],
        _ if let Some(item) = &args.untick => vec![Answer::untick(&snapshot, module, item)?],
        _ if args.approve => vec![Answer::approval(&snapshot)?],
        _ if can_ask(output) => {
            ask_questions(&dir, &questions, &shown, output)?;
            ask(&snapshot, &shown, output)?
        }
        _ => return list(&snapshot, &questions, &shown, output),
    };
    let receipt = engine::decide(&dir, &answers, &command_for("run", &shown))?;
    output.result(&json!({"recorded": answers.len()}), || receipt.detail)?;
    Ok(Exit::Done)
}

fn choices(dir: &Path) -> String {
    CHOICES.replace(Role::Executor.name(), Wording::of(dir).role(Role::Executor))
}

fn receipt(is_news: bool, dir: &Path) -> String {
    let then = format!(" `{}` brings the plan and the code into line with it.", command_for("run", dir));
    "Your answer is in task.yaml.".to_owned() + if is_news { &then } else { "" }
}

fn ask_questions(dir: &TaskDir, questions: &[AskedQuestion], shown: &Path, output: Output) -> Result<()> {
    for asked in questions.iter().filter(|asked| asked.answer.is_none()) {
        if let Some(text) = ask_about(asked)? {
            output.note(&receipt(engine::answer_question(dir, &asked.id, &text)?, shown));
        }
    }
    Ok(())
}

fn list(snapshot: &Snapshot, questions: &[AskedQuestion], dir: &Path, output: Output) -> Result<Exit> {
    let decisions: Vec<_> = (snapshot.pending())
        .map(|(module, problem)| json!({"module": module.id, "name": module.name, "state": module.state, "cause": problem.cause, "reason": problem.reason}))
        .collect();
    let items: Vec<_> = snapshot
        .open_manual_items()
        .map(|(module, item)| json!({"module": module.id, "item": item.id, "text": item.text}))
        .collect();
    let decide = command_for("decide", dir);
    let needs_approval = snapshot.status == Status::NeedsConfirmation;
    output.result(&json!({"decisions": decisions, "manual_items": items, "needs_approval": needs_approval, "questions": questions}), || {
        let mut text = status::pending(snapshot, dir);
        if !decisions.is_empty() {
            let unit = Wording::of(dir).unit();
            text += &format!("\nAnswer with `{decide} --{unit} ID --choice X [--text …]`:\n{}.\n", choices(dir));
        }
        if needs_approval {
            text += &format!("\nThe merged result waits for `{decide} --approve`.");
        }
        text += &assumptions(questions, dir);
        if text.is_empty() { "Nothing is waiting for you.".into() } else { text.trim_start().to_owned() }
    })?;
    Ok(Exit::Done)
}

fn ask(snapshot: &Snapshot, dir: &Path, output: Output) -> Result<Vec<Answer>> {
    output.note(
        &Some(status::pending(snapshot, dir))
            .filter(|text| !text.is_empty())
            .unwrap_or_else(|| format!("No {} is waiting for you.", Wording::of(dir).unit())),
    );
    let mut answers = Vec::new();
    for (module, _) in snapshot.pending() {
        output
            .note(&format!("{}.\nGive a letter, or `B: text` or `D: text`. Enter leaves it for later.", choices(dir)));
        loop {
            let line = question(&format!("{}>", module.id))?;
            if line.is_empty() {
                break;
            }
            let (letter, text) = line.split_once(':').unwrap_or((&line, ""));
            match Choice::parse(letter)
                .and_then(|choice| Answer::decision(snapshot, Some(&module.id), choice, Some(text)))
            {
                Ok(answer) => break answers.push(answer),
                Err(error) => output.note(&error.to_string()),
            }
        }
    }
    for (module, item) in snapshot.open_manual_items() {
        if confirm(&format!("Is {} {} met?", module.id, item.id))? {
            answers.push(Answer::tick(snapshot, Some(&module.id), &item.id)?);
        }
    }
    if snapshot.status == Status::NeedsConfirmation && confirm("Accept the merged result?")? {
        answers.push(Answer::approval(snapshot)?);
    }
    Ok(answers)
}
