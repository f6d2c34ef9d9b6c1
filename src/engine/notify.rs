//! Tells a person that a run has ended or needs them: through the listeners, and by their own `notify` command.

use std::collections::HashSet;
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio_util::sync::CancellationToken;

use super::{Engine, Progress, Task};
use crate::config;
use crate::journal::{Journal, Problem, Situation, Snapshot, name};
use crate::spec::AskedQuestion;
use crate::util::ModuleId;
use crate::util::clock::within;
use crate::util::error::{Exit, explain};
use crate::util::failure_text::headline;
use crate::util::terminal_text::{fit, harmless};
use crate::util::text::{count, one_line};

const TIME_LIMIT: Duration = Duration::from_secs(30);
/// A run that ends this soon after a module is stuck is told of only once.
const LOOK_EVERY: Duration = Duration::from_secs(2);
const MAX_VALUE_WIDTH: usize = 400;

/// Something that a person who is away would want to know.
#[derive(Debug, Default)]
pub struct Notice {
    /// `ended`, `stuck` or `question`.
    pub event: &'static str,
    /// The task's, as in `status --json`, or `error`.
    pub status: String,
    /// Of a run that has ended.
    pub exit: Option<Exit>,
    pub module: Option<ModuleId>,
    pub message: String,
}

/// Sends one task's notices.
pub(super) struct Notifier {
    engine: Engine,
    command: Option<String>,
    task: String,
    dir: PathBuf,
}

impl Task {
    pub(super) fn notifier(&self) -> Notifier {
        let folder = || self.dir.root().file_name().unwrap_or_default().to_string_lossy().into_owned();
        Notifier {
            engine: self.engine.clone(),
            command: self.settings.notify.clone().filter(|command| !command.trim().is_empty()),
            task: self.plan.as_ref().map_or_else(folder, |plan| plan.task.name.clone()),
            dir: self.dir.root().to_owned(),
        }
    }

    /// Gives up the task's lock first, so that the command may use the task. Whoever has just interrupted a run, or
    /// given it bad input, is there to see.
    pub(super) async fn notify_of_the_end(self, ending: Result<(Exit, &Snapshot), &anyhow::Error>) {
        let (notifier, has_begun) = (self.notifier(), self.has_begun());
        drop(self);
        let (exit, status, message) = match ending {
            Ok((exit, snapshot)) => (exit, name(snapshot.status), outcome_in_words(snapshot)),
            Err(error) => {
                (explain(error).exit, "error".into(), format!("has failed: {}", headline(&explain(error).cause)))
            }
        };
        if exit != Exit::Interrupted && (has_begun || exit != Exit::BadInput) {
            notifier.send(Notice { event: "ended", status, exit: Some(exit), module: None, message }).await;
        }
    }
}

fn outcome_in_words(snapshot: &Snapshot) -> String {
    match (snapshot.situation(), snapshot.pending().next()) {
        (Situation::Complete(Some(merge)), _) => match &merge.branch {
            Some(branch) => format!("is complete, on the branch {branch}"),
            None => format!("is complete, and {} passed", count(merge.tests_passed, "test")),
        },
        (Situation::Complete(None), _) => "is complete".into(),
        (Situation::NeedsApproval(_), _) => "is built, and waits for your approval".into(),
        (Situation::NotRight(merge), _) => match merge.and_then(|merge| merge.findings.first()) {
            Some(finding) => format!("is not right as a whole: {}", headline(finding)),
            None => "is not right as a whole".into(),
        },
        (Situation::Stopped(stop), _) => format!("has stopped: {}", headline(&stop.reason)),
        (_, Some((module, problem))) => stuck_in_words(&module.id, problem),
        _ => "has ended unfinished".into(),
    }
}

fn stuck_in_words(id: &ModuleId, problem: &Problem) -> String {
    format!("needs you, as {id} is stuck: {}", headline(&problem.reason))
}

impl Notifier {
    pub async fn notify_of_question(&self, asked: &AskedQuestion) {
        let (status, message) = ("needs_human".into(), format!("has a question: {}", asked.question));
        self.send(Notice { event: "question", status, message, ..Notice::default() }).await;
    }

    /// A module that is stuck can be answered while the others go on. Returns when the run `is_over`.
    pub async fn notify_of_stuck_modules(&self, journal: &Journal, is_over: &CancellationToken) {
        let stuck = || {
            journal.view(|state| {
                let holds = state.modules.iter().filter_map(|(id, module)| Some((id, module.hold.as_ref()?)));
                let open = holds.filter(|(_, hold)| hold.choice.is_none() && !hold.problem.cause.passes_by_itself());
                Vec::from_iter(open.map(|(id, hold)| (id.clone(), stuck_in_words(id, &hold.problem))))
            })
        };
        let mut seen = stuck();
        let mut told: HashSet<ModuleId> = seen.iter().map(|(id, _)| id.clone()).collect();
        while is_over.run_until_cancelled(tokio::time::sleep(LOOK_EVERY)).await.is_some() {
            let earlier = std::mem::replace(&mut seen, stuck());
            told.retain(|id| seen.iter().any(|(stuck, _)| stuck == id));
            for (id, message) in earlier.into_iter().filter(|stuck| seen.contains(stuck)) {
                if !is_over.is_cancelled() && told.insert(id.clone()) {
                    let (status, module) = ("running".into(), Some(id));
                    self.send(Notice { event: "stuck", status, exit: None, module, message }).await;
                }
            }
        }
    }

    /// A command that fails is reported, and changes nothing else.
    async fn send(&self, mut notice: Notice) {
        // With a fixed start, no program takes it for an option, or curl for the name of a file.
        notice.message = format!("autoknit: {} {}", self.task, notice.message);
        self.engine.publish(Progress::Notice(&notice));
        if let Some(command) = &self.command
            && let Err(error) = self.run(command, &notice).await
        {
            self.engine.publish(Progress::NotifyFailed(&format!("{error:#}")));
        }
    }

    async fn run(&self, script: &str, notice: &Notice) -> Result<()> {
        let facts = [
            ("AUTOKNIT_EVENT", notice.event),
            ("AUTOKNIT_MESSAGE", &notice.message),
            ("AUTOKNIT_STATUS", &notice.status),
            ("AUTOKNIT_EXIT_CODE", &notice.exit.map(|exit| (exit as u8).to_string()).unwrap_or_default()),
            ("AUTOKNIT_TASK", &self.task),
            ("AUTOKNIT_MODULE", notice.module.as_deref().unwrap_or_default()),
        ];
        // A file, since what the command leaves in the background would hold a pipe open.
        let mut complaints = tempfile::tempfile()?;
        let mut command = tokio::process::Command::new("/bin/sh");
        // Not in the project, whose files a command such as `python -m` or `make` would run.
        command.args(["-c", script]).current_dir(config::home()).process_group(0);
        command.envs(facts.map(|(name, value)| (name, fit(&one_line(&harmless(value)), MAX_VALUE_WIDTH))));
        command.env("AUTOKNIT_DIR", &self.dir).env("AUTOKNIT_HOME", config::home());
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(complaints.try_clone()?);
        let mut child = command.spawn().context("it could not be started")?;
        let ended = self.engine.interrupt.run_until_cancelled(within(TIME_LIMIT, child.wait())).await;
        let Some(status) = ended.flatten().transpose()? else {
            child.id().into_iter().try_for_each(|id| killpg(Pid::from_raw(id as i32), Signal::SIGKILL))?;
            child.wait().await?;
            bail!("it was stopped, at Ctrl-C or at its limit of {} s", TIME_LIMIT.as_secs());
        };
        let mut said = Vec::new();
        complaints.rewind().and_then(|()| complaints.take(10_000).read_to_end(&mut said))?;
        let said = String::from_utf8_lossy(&said);
        ensure!(status.success(), "{status}. {}", fit(said.trim().lines().last().unwrap_or_default(), MAX_VALUE_WIDTH));
        Ok(())
    }
}
