use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::options::{RepoFlag, RunFlags, TaskArg, TaskDirArg, sentence};
use super::output::Output;
use super::specification::{self, PrdFlag};
use super::{forecast, question, run};
use crate::engine::{self, Engine, command_for};
use crate::journal::{CatchUp, Change};
use crate::spec::{Origin, Plan, is_document_name};
use crate::util::error::Exit;
use crate::util::task_dir::TaskDir;
use crate::util::text::count;

/// Change what was built, or an existing repository, from a sentence, a specification or an issue
///
/// The planner amends task.yaml, and the blast radius is shown before any executor starts. Only the affected modules
/// are reworked. Earlier tests must go on passing as they are, unless the change names them.
///
/// In an existing repository it adds commits to the task's branch, on top of yours. Once that has a pull request, the
/// remote's new commits on it and on its base branch are merged in first.
#[derive(clap::Args)]
pub struct ChangeArgs {
    /// What to change: a sentence such as "add --dry-run to export", a file, a folder, or - for standard input
    #[arg(required_unless_present_any = ["prd", "issue", "review"])]
    request: Option<String>,
    /// The task directory [default: .]
    dir: Option<PathBuf>,
    #[command(flatten)]
    prd: PrdFlag,
    /// In place of REQUEST: a GitHub or GitLab issue, read with your gh or glab
    #[arg(long, value_name = "N|URL", conflicts_with = "prd")]
    issue: Option<String>,
    /// In place of REQUEST: the new comments on the task's pull request. In a repository, that is its latest task
    #[arg(long, conflicts_with_all = ["prd", "issue", "repo"])]
    review: bool,
    /// Amend the plan and show the blast radius. `autoknit run` then builds it
    #[arg(long)]
    plan_only: bool,
    #[command(flatten)]
    repo: RepoFlag,
    #[command(flatten)]
    flags: RunFlags,
}

impl ChangeArgs {
    /// When a flag gives the request, the first argument is the directory.
    fn place(&self) -> Result<TaskDirArg> {
        let is_given_by_a_flag = self.review || self.issue.is_some() || !self.prd.prd.is_empty();
        let dir = match (&self.request, &self.dir) {
            (Some(_), Some(_)) if is_given_by_a_flag => {
                return Err(Exit::BadInput.because(
                    "the change is given twice",
                    "With --issue, --prd or --review, give only the task directory.",
                ));
            }
            (Some(first), None) if is_given_by_a_flag => first.into(),
            (_, Some(dir)) if dir.is_file() => {
                let cause = format!("{} is a file, and no task directory", dir.display());
                return Err(Exit::BadInput.because(cause, "Give several files as `--prd A --prd B`."));
            }
            (_, dir) => dir.clone().unwrap_or(".".into()),
        };
        Ok(TaskDirArg { dir })
    }

    async fn origin(&self, place: &TaskDirArg, engine: &Engine) -> Result<Origin> {
        if let Some(issue) = &self.issue {
            let planned = || place.open().ok().and_then(|dir| Plan::read(&dir).ok()?.task.repository(&dir));
            let repository = self.repo.repo.clone().or_else(planned).filter(|path| path.is_dir());
            return engine.read_issue(issue, &repository.unwrap_or(".".into())).await;
        }
        if let Some(origin) = self.prd.origin()? {
            return Ok(origin);
        }
        let request = self.request.as_deref().unwrap_or_default();
        // A mistyped file's name must not be built as if it were a sentence.
        let is_a_name =
            !request.contains(char::is_whitespace) && (request.ends_with('/') || is_document_name(request.as_ref()));
        if request == "-" || is_a_name || Path::new(request).exists() {
            return specification::origin(&[request.into()]);
        }
        Ok(Origin::Text { text: sentence(request, "a change")?.to_owned(), folder: Some(".".into()) })
    }
}

pub async fn run(args: &ChangeArgs, engine: &Engine, output: Output) -> Result<Exit> {
    let place = args.place()?;
    let origin = if args.review { None } else { Some(args.origin(&place, engine).await?) };
    let dir = match (&args.repo.repo, &origin) {
        (Some(repository), Some(origin)) => engine.task_for_change(&place.dir, repository, origin)?,
        (_, None) => TaskArg { dir: place.dir.clone() }.find()?.0,
        (None, _) => place.open()?,
    };
    let shown = place.shown(&dir);
    let mut task = engine.open(dir, args.flags.flags())?;
    if !args.plan_only {
        let outcome = match origin {
            Some(origin) => task.change(origin).await?,
            None => task.change_for_review().await?,
        };
        return run::show(outcome, &shown, output);
    }
    let change = match origin {
        Some(origin) => task.plan_change(origin).await?,
        None => task.plan_change_for_review().await?,
    };
    show_plan(&change, &task.dir, &shown, output)
}

pub fn show_plan(change: &Change, dir: &TaskDir, shown: &Path, output: Output) -> Result<Exit> {
    let questions = engine::questions(dir);
    let next = format!("Build it with `{}`.", command_for("run", shown));
    output.result(&json!({"task_dir": dir.root(), "change": change, "questions": questions}), || {
        forecast::describe(change) + &question::assumptions(&questions, shown) + &next
    })?;
    Ok(Exit::Done)
}

pub fn caught_up(news: &CatchUp) -> String {
    let places = [(news.commits_on_branch, "the task's branch"), (news.commits_on_base, "the base branch")];
    let gains = places.iter().filter(|(commits, _)| *commits > 0);
    match Vec::from_iter(gains.map(|(commits, place)| format!("{} on {place}", count(*commits, "new commit")))) {
        gains if gains.is_empty() => "Going on from the task's branch as it is now.".into(),
        gains => format!("Building on {}.", gains.join(" and ")),
    }
}
