//! A run's line in the list. It changes only when the run does, which is what the event stream looks for.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::usage::Spent;
use crate::config::Flags;
use crate::dashboard::run::WatchedRun;
use crate::engine::command_for;
use crate::harness::run::TeamTask;
use crate::journal::{Edit, HeldUp, Merge, Situation, Snapshot, Status, Stop, StopCause, name};
use crate::util::ModuleId;
use crate::util::money::Usd;
use crate::util::text::count;

/// One task's row in the list of runs.
#[derive(PartialEq, Serialize)]
pub struct Overview {
    pub id: String,
    run_id: String,
    task: String,
    task_dir: String,
    status: Status,
    stage: &'static str,
    pub live: bool,
    cause: Option<String>,
    started_at: Option<u64>,
    pub updated_at: Option<u64>,
    edited_at: Option<u64>,
    seq: u64,
    /// How many modules are in each state.
    modules: BTreeMap<String, usize>,
    needs_human_modules: Vec<ModuleId>,
    open_manual_items: usize,
    held_up: Vec<HeldUp>,
    edit: Option<Edit>,
    #[serde(flatten)]
    spent: Spent,
    max_tokens: Option<u64>,
    max_cost_usd: Option<Usd>,
    harness: Option<Value>,
    next: Option<Next>,
    error: Option<Value>,
}

/// What a person should do, when no run is live.
#[derive(PartialEq, Serialize)]
struct Next {
    text: String,
    command: Option<String>,
}

impl Overview {
    pub fn of(run: &WatchedRun) -> Self {
        let (snapshot, history, root) = (run.snapshot(), &run.history, run.dir.root());
        let mut modules = BTreeMap::new();
        snapshot.modules.iter().for_each(|module| *modules.entry(module.state.clone()).or_default() += 1);
        let or_else = |text: &str, other: &str| if text.is_empty() { other.to_owned() } else { text.to_owned() };
        let first_cause = snapshot.pending().next().map(|(_, problem)| name(problem.cause));
        Self {
            id: run.id.clone(),
            run_id: or_else(&snapshot.run_id, &run.id),
            task: or_else(&snapshot.task, &root.file_name().unwrap_or_default().to_string_lossy()),
            task_dir: root.to_string_lossy().into_owned(),
            status: snapshot.status,
            stage: match snapshot.status {
                _ if snapshot.planning => "planning",
                Status::Running if run.state().all_done() => "merging",
                Status::Running => "building",
                Status::NotStarted if run.is_live => "planning",
                Status::NotStarted => "not_started",
                _ => "ended",
            },
            live: run.is_live,
            cause: snapshot.stop.as_ref().map(|stop| name(stop.cause)).or(first_cause),
            started_at: history.started_at,
            updated_at: history.updated_at.or(run.inputs.saved_at),
            edited_at: run.inputs.saved_at,
            seq: run.seq(),
            modules,
            needs_human_modules: snapshot.pending().map(|(module, _)| module.id.clone()).collect(),
            open_manual_items: snapshot.open_manual_items().count(),
            held_up: snapshot.held_up.clone(),
            edit: snapshot.edit.clone(),
            spent: Spent::of(&run.tokens().total),
            max_tokens: run.state().max_tokens,
            max_cost_usd: run.state().max_cost,
            next: (!run.is_live && run.fault().is_none()).then(|| next(run, &snapshot)),
            harness: harness(run),
            error: run.fault().map(|fault| json!({"message": fault.cause, "next_step": fault.next_step})),
        }
    }
}

fn harness(run: &WatchedRun) -> Option<Value> {
    let TeamTask { project, team, task, .. } =
        serde_json::from_str(&run.read(&format!(".autoknit/{}", TeamTask::FILE))?).ok()?;
    Some(json!({"project": project, "team": team, "task": task}))
}

/// The flag that doubles the bound at which the run has stopped, if that is what stopped it. It is empty once the task
/// has been given a higher one.
fn higher_budget(run: &WatchedRun, stop: &Stop) -> Option<String> {
    let (state, spent) = (run.state(), run.tokens().total);
    let given = || Flags::default().for_task(&run.dir).unwrap_or_default().lasting;
    let (flag, is_raised) = match state.max_cost {
        _ if stop.cause != StopCause::Budget => return None,
        _ if stop.next_step.contains("higher --max-tokens") => {
            let reached = spent.billable_tokens.max(state.max_tokens.unwrap_or(0));
            (format!(" --max-tokens {}", reached.saturating_mul(2)), given().max_tokens > Some(reached))
        }
        Some(limit) if stop.next_step.contains("higher --max-cost") => {
            let reached = limit.max(spent.known_cost);
            let is_raised = given().max_cost.is_some_and(|given| given.0.is_none_or(|given| given > reached));
            (format!(" --max-cost {}", (f64::from(reached) * 200.0).ceil().max(1.0) / 100.0), is_raised)
        }
        _ => return None,
    };
    Some(if is_raised { String::new() } else { flag })
}

fn place_of(run: &WatchedRun, merge: &Merge) -> String {
    let path = run.dir.root().join(&merge.path).display().to_string();
    merge.branch.as_ref().map_or(path.clone(), |branch| format!("the branch {branch} of {path}"))
}

fn next(run: &WatchedRun, snapshot: &Snapshot) -> Next {
    let command = |verb: &str, flags: &str| Some(command_for(verb, run.dir.root()) + flags);
    let resume = command("run", "");
    let (text, command) = match snapshot.situation() {
        Situation::NotStarted if !run.dir.plan().exists() => {
            ("There is no plan yet. Make one:".into(), command("plan-only", ""))
        }
        Situation::NotStarted => ("Nothing is built yet. Review the plan, then build it:".into(), resume),
        Situation::Complete(_) | Situation::NeedsApproval(_) | Situation::NotRight(_) | Situation::LeftOut
            if snapshot.edit.is_some() =>
        {
            ("Build the change:".into(), resume)
        }
        Situation::Complete(None) => ("The team has finished. Its report says what it did.".into(), None),
        Situation::Complete(Some(merge)) => {
            let (path, tests) = (run.dir.root().join(&merge.path), count(merge.tests_passed, "test"));
            let remarks =
                (merge.remarks > 0).then(|| format!(" The report has {} to weigh.", count(merge.remarks, "conflict")));
            let remarks = remarks.unwrap_or_default();
            let verdict = format!("with {tests} passing.{remarks}");
            match &merge.branch {
                Some(branch) => (
                    format!("The result is the branch {branch}, where {}.{remarks} Take it:", merge.tests()),
                    command("merge", " --into BRANCH"),
                ),
                None if path.exists() => (format!("The result is {}, {verdict}", path.display()), None),
                None => (format!("{} is gone. Write it again:", path.display()), command("merge", "")),
            }
        }
        Situation::NeedsApproval(merge) => {
            (format!("Look at {}, then accept it:", place_of(run, merge)), command("decide", " --approve"))
        }
        Situation::NotRight(Some(_)) => {
            ("The merged result is not right. Correct what the report lists, then:".into(), command("merge", ""))
        }
        Situation::NotRight(None) => {
            ("A score could not be read, which is a failure. Score the work again:".into(), resume)
        }
        Situation::Stopped(stop) => match higher_budget(run, stop) {
            Some(flag) if flag.is_empty() => {
                ("The budget has been raised since the run stopped. Carry on:".into(), resume)
            }
            Some(flag) => {
                (format!("Stopped: {}\nCarry on with a higher budget, such as:", stop.reason), command("run", &flag))
            }
            None => (format!("Stopped: {}\n{}", stop.reason, stop.next_step), resume),
        },
        Situation::NeedsAnswer => ("No run is live. Answer what is stuck, then carry on:".into(), resume),
        Situation::LeftOut => ("What was abandoned, and what depends on it, is left out of the result.".into(), None),
        _ if snapshot.status == Status::Interrupted => {
            ("The run was interrupted. Its work is kept. Carry on:".into(), resume)
        }
        Situation::Running | Situation::Unfinished => ("No run is live. Carry on:".into(), resume),
    };
    Next { text, command }
}
