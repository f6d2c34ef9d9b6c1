use std::io::{IsTerminal, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use super::options::{Place, command_for};
use super::output::Output;
use super::status;
use crate::base::error::Exit;
use crate::base::task_dir::TaskDir;
use crate::journal::{Choice, Event, Journal, ModuleView, Snapshot, Status, inbox};

const CHOICES: &str =
    "A abandon, B change approach (a fresh executor), C pause, D custom (an instruction to the same executor)";

/// List what waits for a person, and answer it, during a run or after it
///
/// With no flags on a terminal, it asks. B and D also work on a module that is done, to have it reworked.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("answer").args(["choice", "tick", "approve"]))]
pub struct Args {
    #[command(flatten)]
    place: Place,
    /// The module that the answer is for. Not needed when only one waits
    #[arg(short, long, value_name = "ID", requires = "answer")]
    module: Option<String>,
    /// A abandon, B change approach, C pause, D custom
    #[arg(short, long, value_name = "A|B|C|D", value_parser = parse_choice)]
    choice: Option<Choice>,
    /// For B and D: what the executor and the auditor are told
    #[arg(short, long, requires = "choice")]
    text: Option<String>,
    /// Tick off a manual acceptance item, such as A3
    #[arg(long, value_name = "ITEM")]
    tick: Option<String>,
    /// Accept the merged result, under `end_gate: always`
    #[arg(long, conflicts_with = "module")]
    approve: bool,
}

fn parse_choice(text: &str) -> Result<Choice, String> {
    match text.trim().to_lowercase().as_str() {
        "a" | "abandon" => Ok(Choice::Abandon),
        "b" | "change" => Ok(Choice::ChangeApproach),
        "c" | "pause" => Ok(Choice::Pause),
        "d" | "custom" => Ok(Choice::Custom),
        _ => Err(format!("choose {CHOICES}")),
    }
}

pub fn run(args: &Args, output: Output) -> Result<Exit> {
    let dir = args.place.open()?;
    let snapshot = status::snapshot(&dir)?;
    let module = args.module.as_deref();
    let answers = match (args.choice, &args.tick) {
        (Some(choice), _) => {
            vec![decision(find(&snapshot, module, |module| module.problem.is_some())?, choice, args.text.as_deref())?]
        }
        (_, Some(item)) => {
            vec![tick(find(&snapshot, module, |module| module.manual_items.iter().any(|item| !item.ticked))?, item)?]
        }
        _ if args.approve && snapshot.status == Status::NeedsConfirmation => vec![(None, Event::Approved)],
        _ if args.approve => return Err(refuse("no result is waiting for approval")),
        _ if !output.json && std::io::stdin().is_terminal() && std::io::stdout().is_terminal() => {
            ask(&snapshot, &args.place.dir, output)?
        }
        _ => return list(&snapshot, &args.place.dir, output),
    };
    for (module, event) in &answers {
        deliver(&dir, module.as_deref(), event.clone())?;
    }
    let needs_a_run =
        answers.iter().any(|(_, event)| matches!(event, Event::Decided { choice, .. } if *choice != Choice::Pause));
    output.result(&json!({"recorded": answers.len()}), || {
        match (answers.is_empty(), needs_a_run, Journal::is_in_use(&dir)) {
            (true, ..) => "Nothing was changed.".into(),
            (_, true, true) => "Recorded. The live run takes it from here.".into(),
            (_, true, false) => format!("Recorded. Carry on with `{}`.", command_for("run", &args.place.dir)),
            _ => "Recorded.".into(),
        }
    })?;
    Ok(Exit::Done)
}

type Answer = (Option<String>, Event);

fn refuse(cause: impl Into<String>) -> anyhow::Error {
    Exit::BadInput
        .because(cause, "`autoknit decide` lists what is waiting, and `autoknit decide --help` how to answer.")
}

fn find<'a>(snapshot: &'a Snapshot, id: Option<&str>, waits: impl Fn(&ModuleView) -> bool) -> Result<&'a ModuleView> {
    let is_meant = |module: &&ModuleView| id.map_or_else(|| waits(module), |id| module.id.eq_ignore_ascii_case(id));
    match (&snapshot.modules.iter().filter(is_meant).collect::<Vec<_>>()[..], id) {
        ([only], _) => Ok(only),
        (_, Some(id)) => Err(refuse(format!("there is no module {id}"))),
        ([], None) => Err(refuse("no module is waiting for that answer")),
        (_, None) => Err(refuse("several modules are waiting; name one with --module")),
    }
}

fn decision(module: &ModuleView, choice: Choice, text: Option<&str>) -> Result<Answer> {
    let reworks = matches!(choice, Choice::ChangeApproach | Choice::Custom);
    let text = text.map(str::trim).filter(|text| !text.is_empty());
    if !module.children.is_empty() {
        return Err(refuse(format!("{} was split; answer for one of {}", module.id, module.children.join(", "))));
    }
    if module.problem.is_none() && !(reworks && module.state == "done") {
        return Err(refuse(format!("{} is not waiting for a decision: it is {}", module.id, module.state)));
    }
    if text.is_none() && choice == Choice::Custom {
        return Err(refuse("D needs an instruction"));
    }
    let usual = if reworks { "The approach so far has failed. Take a different one." } else { "" };
    Ok((Some(module.id.clone()), Event::Decided { choice, text: text.unwrap_or(usual).to_owned() }))
}

fn tick(module: &ModuleView, item: &str) -> Result<Answer> {
    let found = module.manual_items.iter().find(|manual| manual.id.eq_ignore_ascii_case(item));
    let found = found.ok_or_else(|| refuse(format!("{} has no manual item {item}", module.id)))?;
    Ok((Some(module.id.clone()), Event::Ticked { item: found.id.clone() }))
}

/// Waits a moment for a live run to take the answer. If none is live, opening the journal takes it.
fn deliver(dir: &TaskDir, module: Option<&str>, event: Event) -> Result<()> {
    let posted = inbox::post(dir, module, event)?;
    let deadline = Instant::now() + Duration::from_secs(2);
    while posted.exists() && Journal::try_open(dir)?.is_none() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}

fn list(snapshot: &Snapshot, dir: &Path, output: Output) -> Result<Exit> {
    let decisions: Vec<_> = (snapshot.pending())
        .map(|(module, problem)| json!({"module": module.id, "name": module.name, "state": module.state, "cause": problem.cause, "reason": problem.reason}))
        .collect();
    let items: Vec<_> = snapshot
        .open_manual_items()
        .map(|(module, item)| json!({"module": module.id, "item": item.id, "text": item.text}))
        .collect();
    let decide = command_for("decide", dir);
    let needs_approval = snapshot.status == Status::NeedsConfirmation;
    output.result(&json!({"decisions": decisions, "manual_items": items, "needs_approval": needs_approval}), || {
        let mut text = status::pending(snapshot, dir);
        if !decisions.is_empty() {
            text += &format!("\nAnswer with `{decide} --module ID --choice X [--text …]`:\n{CHOICES}.\n");
        }
        if needs_approval {
            text += &format!("\nThe merged result waits for `{decide} --approve`.");
        }
        if text.is_empty() { "Nothing is waiting for you.".into() } else { text.trim_start().to_owned() }
    })?;
    Ok(Exit::Done)
}

fn ask(snapshot: &Snapshot, dir: &Path, output: Output) -> Result<Vec<Answer>> {
    let question = |text: &str| -> Result<String> {
        write!(std::io::stdout(), "{} ", super::output::harmless(text)).and_then(|()| std::io::stdout().flush())?;
        Ok(std::io::stdin().lines().next().transpose()?.unwrap_or_default().trim().to_owned())
    };
    let is_yes = |answer: String| ["y", "yes"].contains(&answer.to_lowercase().as_str());
    output.note(
        &Some(status::pending(snapshot, dir))
            .filter(|text| !text.is_empty())
            .unwrap_or_else(|| "No module is waiting for you.".into()),
    );
    let mut answers = Vec::new();
    for (module, _) in snapshot.pending() {
        output.note(&format!("{CHOICES}.\nGive a letter, or `B: text` or `D: text`. Enter leaves it for later."));
        loop {
            let line = question(&format!("{}>", module.id))?;
            if line.is_empty() {
                break;
            }
            let (letter, text) = line.split_once(':').unwrap_or((&line, ""));
            match parse_choice(letter).map_err(refuse).and_then(|choice| decision(module, choice, Some(text))) {
                Ok(answer) => break answers.push(answer),
                Err(error) => output.note(&error.to_string()),
            }
        }
    }
    for (module, item) in snapshot.open_manual_items() {
        if is_yes(question(&format!("Is {} {} met? [y/N]", module.id, item.id))?) {
            answers.push(tick(module, &item.id)?);
        }
    }
    if snapshot.status == Status::NeedsConfirmation && is_yes(question("Accept the merged result? [y/N]")?) {
        answers.push((None, Event::Approved));
    }
    Ok(answers)
}
