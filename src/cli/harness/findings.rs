//! Lists a team's findings, and fixes, dismisses or reopens them.

use anyhow::Result;

use super::learn::date;
use crate::cli::change;
use crate::cli::options::{RunFlags, sentence};
use crate::cli::output::{Output, indented, table};
use crate::cli::run::show;
use crate::engine::{Engine, Fix, command_for};
use crate::harness::ProjectDir;
use crate::harness::findings::{FindingNews, FindingStatus, ListedFinding};
use crate::journal::name;
use crate::util::error::Exit;
use crate::util::text::{count, one_line};

/// List what discovery runs have found and is still open
#[derive(clap::Args)]
pub struct FindingsArgs {
    /// Also those that are fixed, gone or dismissed
    #[arg(long)]
    all: bool,
    /// Forget them after listing them. Only dismissals are kept
    #[arg(long)]
    clear: bool,
}

/// Findings, as arguments.
#[derive(clap::Args)]
pub struct FindingIds {
    /// The findings, such as F3
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
}

/// Mend findings with one change, whose result is a branch
///
/// They close once that branch is in your checkout. The same command carries on an unfinished fix.
#[derive(clap::Args)]
pub struct FixArgs {
    #[command(flatten)]
    findings: FindingIds,
    /// Plan the change and show its blast radius. Without this flag, the command then builds it
    #[arg(long)]
    plan_only: bool,
    #[command(flatten)]
    flags: RunFlags,
}

/// Close findings without a fix. No discovery queues them again
#[derive(clap::Args)]
pub struct DismissArgs {
    #[command(flatten)]
    findings: FindingIds,
    /// Why, for `findings --all` to show
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

pub fn list(project_dir: &ProjectDir, args: &FindingsArgs, output: Output) -> Result<()> {
    let all = if args.clear { project_dir.clear_findings()? } else { project_dir.findings()? };
    let (shown, hidden): (Vec<_>, Vec<_>) = all.into_iter().partition(|finding| args.all || finding.is_open());
    output.result(&shown, || {
        let mut text = if shown.is_empty() { "No findings are queued.\n".into() } else { describe(&shown) };
        if args.clear {
            return text;
        }
        if let Some(ListedFinding { id, .. }) = shown.iter().find(|finding| finding.state == FindingStatus::Open) {
            text += &format!("\nMend one with `autoknit harness fix {id}`, or `autoknit harness dismiss {id}`.\n");
        }
        if !hidden.is_empty() {
            text += &format!("--all also lists {}.\n", count(hidden.len(), "closed finding"));
        }
        text
    })
}

fn describe(findings: &[ListedFinding]) -> String {
    let row = |finding: &ListedFinding| {
        let note = match (&finding.reason, &finding.task_dir) {
            (Some(reason), _) => format!(" ({})", one_line(reason)),
            (None, Some(dir)) if finding.is_open() => format!(" (see `{}`)", command_for("status", dir)),
            _ => String::new(),
        };
        let ListedFinding { id, state, team, found_by, at, text, .. } = finding.clone();
        [id, name(state), date(at), team, found_by, text + &note]
    };
    table(["id", "state", "date", "team", "found by", "finding"], findings.iter().map(row))
}

/// What a discovery run has changed in the list.
pub fn news(FindingNews { findings, finding_ids, closed_findings }: &FindingNews) -> String {
    let queued: String = finding_ids.iter().zip(findings).map(|(id, text)| format!("{id} {text}\n")).collect();
    let closed = (!closed_findings.is_empty()).then(|| format!("Closed, as gone: {}.\n", closed_findings.join(", ")));
    format!(
        "\nQueued {}; `autoknit harness findings` lists all.\n{}{}",
        count(findings.len(), "new finding"),
        indented(&queued),
        closed.unwrap_or_default()
    )
}

pub async fn fix(project_dir: &ProjectDir, args: &FixArgs, engine: &Engine, output: Output) -> Result<Exit> {
    let Fix { dir, request } = engine.task_to_fix(project_dir, &args.findings.ids)?;
    let shown = dir.root().to_owned();
    let mut task = engine.open(dir, args.flags.flags())?;
    match (request, args.plan_only) {
        (Some(request), true) => change::show_plan(&task.plan_change(request).await?, &task.dir, &shown, output),
        (Some(request), false) => show(task.change(request).await?, &shown, output),
        (None, false) => show(task.build().await?, &shown, output),
        (None, true) => {
            let next_step = format!("See it with `{}`, or leave out --plan-only.", command_for("summary", &shown));
            Err(Exit::BadInput.because("that change is already planned", next_step))
        }
    }
}

pub fn dismiss(project_dir: &ProjectDir, args: &DismissArgs, output: Output) -> Result<()> {
    let reason = args.reason.as_deref().map(|text| sentence(text, "a reason")).transpose()?;
    let dismissed = project_dir.dismiss_findings(&args.findings.ids, reason.unwrap_or_default())?;
    let ids = Vec::from_iter(dismissed.iter().map(|finding| finding.id.as_str())).join(" ");
    output.result(&dismissed, || format!("{}To undo that: autoknit harness reopen {ids}", describe(&dismissed)))
}

pub fn reopen(project_dir: &ProjectDir, findings: &FindingIds, output: Output) -> Result<()> {
    let reopened = project_dir.reopen_findings(&findings.ids)?;
    output.result(&reopened, || describe(&reopened))
}
