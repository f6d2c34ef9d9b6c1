use std::io::IsTerminal;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::options::TaskArg;
use super::output::{Output, indented, table, title};
use crate::engine::{self, Wording, command_for};
use crate::journal::{Cause, CloneTrial, EditKind, Merge, Score, Situation, Snapshot, Status, StopCause, name};
use crate::util::clock::time_of_day;
use crate::util::error::Exit;
use crate::util::failure_text::without_noise;
use crate::util::text::{bullets, clip, count, one_line};

/// Show where each module stands. On a terminal, follow a live run to its end
#[derive(clap::Args)]
pub struct StatusArgs {
    #[command(flatten)]
    task: TaskArg,
    /// Print the state once, even during a run
    #[arg(long, conflicts_with = "interval")]
    once: bool,
    /// Follow a live run, in a pipe too, looking this often. With --json, each state is one line [default: 1]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    interval: Option<u64>,
}

pub fn run(args: &StatusArgs, output: Output) -> Result<Exit> {
    let (dir, path) = args.task.find()?;
    let follows = args.interval.is_some() || !args.once && !output.json && std::io::stdout().is_terminal();
    let mut shown = None;
    loop {
        let snapshot = engine::status(&dir)?;
        let version = Some((snapshot.journal_bytes, snapshot.status, snapshot.held_up.len(), snapshot.edit.clone()));
        if shown != version {
            let gap = if shown.is_some() { "\n" } else { "" };
            let now = super::logs::now(&engine::activity(&dir));
            let text = || gap.to_owned() + &describe(&snapshot, &path) + &now;
            let mut result = serde_json::to_value(&snapshot)?;
            result["task_dir"] = dir.root().to_string_lossy().into();
            if follows { output.one_of_many(&result, text) } else { output.result(&result, text) }?;
        }
        shown = version;
        if !follows || snapshot.status != Status::Running {
            return Ok(Exit::Done);
        }
        std::thread::sleep(Duration::from_secs(args.interval.unwrap_or(1)));
    }
}

fn edit_note(snapshot: &Snapshot) -> Option<String> {
    let is_said = snapshot.stop.as_ref().is_some_and(|stop| stop.cause == StopCause::Edit);
    let edit = snapshot.edit.as_ref().filter(|edit| !is_said || edit.kind != EditKind::Edited)?;
    Some(format!("{}\n{}", edit.message.trim_end(), edit.next_step))
}

pub fn describe(snapshot: &Snapshot, dir: &Path) -> String {
    let waiting = snapshot.waiting.as_ref().map(|wait| {
        format!("Waiting until {} for the model service: {}", time_of_day(wait.until), one_line(&wait.reason))
    });
    if snapshot.modules.is_empty() {
        let planning = snapshot.planning.then(|| "The plan is being made.".into());
        let not_begun = || format!("Nothing is built yet. Start with `{}`.", command_for("run", dir));
        return waiting.or(planning).or_else(|| edit_note(snapshot)).unwrap_or_else(not_begun);
    }
    let wording = Wording::of(dir);
    let rows = snapshot.modules.iter().map(|module| {
        [
            module.id.to_string(),
            one_line(&module.name),
            if snapshot.is_held_up(&module.id) { "held up" } else { wording.state(&module.state) }.to_owned(),
            module.rounds.to_string(),
            snapshot.tokens.of(&module.id).show_billable(),
            snapshot.tokens.of(&module.id).cost_cell(),
        ]
    });
    let mut text = table(
        [wording.either("id", "step"), wording.either("module", "specialist"), "state", ">rounds", ">tokens", ">cost"],
        rows,
    );
    text += &pending(snapshot, dir);
    if !snapshot.risks.is_empty() {
        text += &format!("\nKnown risks:\n{}", indented(&bullets(&snapshot.risks)));
    }
    let done = snapshot.modules.iter().filter(|module| module.state == "done").count();
    let (tokens, cost) = (snapshot.tokens.total.show_billable(), snapshot.tokens.total.show_cost());
    let status = status_in_words(snapshot.status, snapshot.planning, snapshot.edit.as_ref().map(|edit| edit.kind));
    text += &format!(
        "\n{}: {status}; {done} of {} done, {tokens} tokens used ({cost}).\n",
        snapshot.task,
        count(snapshot.modules.len(), wording.unit())
    );
    let next = Some(waiting.unwrap_or_else(|| situation(snapshot, dir))).filter(|next| !next.is_empty());
    text + &scores(&snapshot.scores) + &Vec::from_iter(next.into_iter().chain(edit_note(snapshot))).join("\n")
}

/// A task that now asks for something else is not called complete.
pub fn status_in_words(status: Status, is_planning: bool, edit: Option<EditKind>) -> &'static str {
    match status {
        _ if is_planning => "planning",
        Status::Complete if let Some(edit) = edit => match edit {
            EditKind::Edited => "edited",
            EditKind::ChangePlanned => "change planned",
            EditKind::Broken => "plan not valid",
        },
        Status::NotStarted => "not started",
        Status::Running => "running",
        Status::Complete => "complete",
        Status::NeedsHuman => "needs your answer",
        Status::NeedsConfirmation => "needs confirmation",
        Status::IntegrationFailed => "integration failed",
        Status::Incomplete => "incomplete",
        Status::Stopped => "stopped",
        Status::Interrupted => "interrupted",
    }
}

/// What waits for a person: stuck modules, and manual items.
pub fn pending(snapshot: &Snapshot, dir: &Path) -> String {
    let (decide, wording) = (command_for("decide", dir), Wording::of(dir));
    let unit = wording.unit();
    let mut text = String::new();
    for (module, problem) in snapshot.pending() {
        text += &format!(
            "\n{} is {}. Root cause: {}\n{}",
            title(&module.id, &module.name),
            wording.state(&module.state),
            name(problem.cause),
            indented(&without_noise(&problem.reason))
        );
        text += &match problem.cause {
            Cause::Upstream => format!(
                "  It builds on {}. Send the one at fault back with `{decide} --{unit} ID --choice D --text …`.\n",
                module.dependencies.join(", ")
            ),
            Cause::Contract if has_plan(dir) => {
                "  Correct its entry in task.yaml, and the next run reworks it.\n".into()
            }
            _ => String::new(),
        };
    }
    let items: Vec<String> = snapshot
        .open_manual_items()
        .map(|(module, item)| {
            let lapsed = if item.lapsed { " (rewritten since it was ticked)" } else { "" };
            format!("{} {}: {}{lapsed}", module.id, item.id, item.text)
        })
        .collect();
    if !items.is_empty() {
        text += &format!(
            "\nFor a person to check, then tick with `{decide} --module ID --tick ITEM`:\n{}",
            indented(&bullets(&items))
        );
    }
    text
}

fn situation(snapshot: &Snapshot, dir: &Path) -> String {
    let (run, decide) = (command_for("run", dir), command_for("decide", dir));
    let merged = |path: &str| {
        dir.join(path).strip_prefix(".").map_or_else(|_| dir.join(path), Path::to_owned).display().to_string()
    };
    match snapshot.situation() {
        Situation::Running => String::new(),
        Situation::Complete(Some(merge @ Merge { branch: Some(branch), path, .. })) => format!(
            "{}The result is the branch {branch} of {path}, where {}.\n{}Read it with `{}`. Take it with `{} --into BRANCH`, or send it for review with `{}`.",
            reservations(merge, dir),
            merge.tests(),
            removed_tests(&merge.tests_removed),
            command_for("diff", dir),
            command_for("merge", dir),
            command_for("pr", dir)
        ),
        Situation::Complete(Some(merge)) if !dir.join(&merge.path).exists() => {
            format!("{} is gone. Write it again with `{}`.", merged(&merge.path), command_for("merge", dir))
        }
        Situation::Complete(Some(merge)) => {
            let notes = merged("merge-output/MERGE.md");
            let remarks = (merge.remarks > 0)
                .then(|| format!("\n{notes} has {} for you to weigh.", count(merge.remarks, "conflict")));
            format!(
                "{}{}The repository is in {}/, where {} passed.{}",
                clone_trial(&merge.trial, dir),
                reservations(merge, dir),
                merged(&merge.path),
                count(merge.tests_passed, "test"),
                remarks.unwrap_or_default()
            )
        }
        Situation::NeedsApproval(Merge { branch: Some(branch), path, .. }) => {
            format!("Look at the branch {branch} of {path}, then accept it with `{decide} --approve`.")
        }
        Situation::NeedsApproval(merge) => {
            format!("Look at {}, then accept it with `{decide} --approve`.", merged(&merge.path))
        }
        Situation::NotRight(Some(merge @ Merge { branch: Some(branch), .. })) => format!(
            "The branch {branch} is not ready ({}):\n{}{} has more.",
            merge.tests(),
            indented(&without_noise(&bullets(&merge.findings))),
            merged("merge-output/MERGE.md"),
        ),
        Situation::NotRight(Some(merge)) => format!(
            "The merged repository is not right:\n{}merge-output/MERGE.md has more. Correct {} and run `{}`, or send a module back with `{decide} --module ID --choice D --text …`.",
            indented(&without_noise(&bullets(&merge.findings))),
            merged(&merge.path),
            command_for("merge", dir),
        ),
        Situation::Complete(None) => format!("The steps' reports are in {}.", merged("merge-output/MERGE.md")),
        Situation::NotRight(None) => {
            format!("A score could not be read, which is a failure. `{run}` scores the work again.")
        }
        Situation::Stopped(stop) => format!("Stopped: {}\n{}", stop.reason, stop.next_step),
        Situation::NeedsAnswer if has_plan(dir) => format!("Answer with `{decide}`, or edit task.yaml. Then `{run}`."),
        Situation::NeedsAnswer => format!("The task is not done. Answer with `{decide}`, then `{run}`."),
        Situation::LeftOut => {
            format!("Abandoned {}s, and those that depend on them, are left out.", Wording::of(dir).unit())
        }
        Situation::NotStarted | Situation::Unfinished => format!("Carry on with `{run}`."),
    }
}

/// What a complete result rests on besides tests.
fn reservations(merge: &Merge, dir: &Path) -> String {
    let assumed = (!merge.assumptions.is_empty())
        .then(|| format!("Assumed, where the PRD is silent:\n{}", indented(&bullets(&merge.assumptions))));
    let not_shown = (merge.not_shown > 0).then(|| {
        format!(
            "No test shows {} of the PRD; `{}` has the list.\n",
            count(merge.not_shown, "statement"),
            command_for("health", dir)
        )
    });
    assumed.into_iter().chain(not_shown).collect()
}

/// What the last gate has done, and what it could not.
pub fn clone_trial(trial: &CloneTrial, dir: &Path) -> String {
    let screenshots: Vec<String> = trial
        .screenshots
        .iter()
        .map(|path| dir.join(path).display().to_string().trim_start_matches("./").into())
        .collect();
    let lists =
        [("Done in a fresh clone", &trial.checked), ("Not checked", &trial.unchecked), ("Screenshots", &screenshots)];
    let shown = |(title, list): &(&str, &Vec<String>)| {
        (!list.is_empty()).then(|| format!("{title}:\n{}", indented(&bullets(list))))
    };
    lists.iter().filter_map(shown).collect()
}

/// A line for the user, if there are any.
pub fn removed_tests(tests: &[String]) -> String {
    if tests.is_empty() {
        String::new()
    } else {
        format!("It removes {}: {}\n", count(tests.len(), "test"), clip(&tests.join(", "), 600))
    }
}

/// A team's run has none.
fn has_plan(dir: &Path) -> bool {
    dir.join("task.yaml").exists()
}

pub fn scores(scores: &[Score]) -> String {
    let row = |score: &Score| {
        // Old complaints are no news.
        let reason = if score.is_met() { score.reason.lines().next().unwrap_or_default() } else { &score.reason };
        let why = (!score.is_met() || score.failed_before).then(|| format!(": {}", clip(&one_line(reason), 200)));
        [
            one_line(&score.dimension),
            score.how.to_string(),
            score.score.map_or(if score.applies() { "?" } else { "-" }.into(), |score| score.to_string()),
            score.threshold.to_string(),
            format!("{}{}", score.result(), why.unwrap_or_default()),
        ]
    };
    if scores.is_empty() {
        String::new()
    } else {
        format!("\n{}\n", table(["dimension", "how", ">score", ">minimum", "result"], scores.iter().map(row)))
    }
}
