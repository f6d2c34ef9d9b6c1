use anyhow::Result;

use super::options::{ConfigFile, TaskDirArg};
use super::output::Output;
use crate::engine::{Diagnosis, DoctorOptions, Engine, open_task};
use crate::util::error::Exit;

/// Check that a run can start on this machine, and say how to cure what cannot
///
/// Each role's agent is started, but without --live no request reaches a model. Exits 0 if a run can start, and 2 if not.
#[derive(clap::Args)]
pub struct DoctorArgs {
    #[command(flatten)]
    place: TaskDirArg,
    /// Install what is missing, dsh and the test tools, under AUTOKNIT_HOME
    #[arg(long)]
    fix: bool,
    /// Also send each model one tiny request, which is billed
    #[arg(long)]
    live: bool,
    #[command(flatten)]
    file: ConfigFile,
}

pub async fn run(args: &DoctorArgs, engine: &Engine, output: Output) -> Result<Exit> {
    let task = engine.open(open_task(&args.place.dir)?, args.file.flags())?;
    let mut findings = task.diagnose(DoctorOptions { fix: args.fix, live: args.live }).await?;
    findings.push(about_dashboard());
    // The live call stays last, where its outcome is read.
    findings.sort_by_key(|finding| finding.item == "live");
    let is_ready = findings.iter().all(|finding| finding.ok || !finding.required);
    output.result(&findings, || {
        findings.iter().map(describe).collect::<String>()
            + if is_ready { "\nA run can start." } else { "\nA run cannot start yet." }
    })?;
    Ok(if is_ready { Exit::Done } else { Exit::NotReady })
}

fn about_dashboard() -> Diagnosis {
    let port = crate::dashboard::DEFAULT_PORT;
    let listener = std::net::TcpListener::bind(("127.0.0.1", port)).map_err(|error| {
        Exit::NotReady.because(format!("port {port}: {error}"), "Stop what listens there. A run does not need it.")
    });
    Diagnosis { required: false, ..Diagnosis::of("dashboard", &listener, |_| format!("port {port} is free")) }
}

fn describe(finding: &Diagnosis) -> String {
    let mark = if finding.ok {
        "ok"
    } else if finding.required {
        "FAIL"
    } else {
        "warn"
    };
    let cure = finding.cure.as_ref().map(|cure| format!("\n→ {cure}")).unwrap_or_default();
    format!(
        "{mark:<5} {:<12} {}\n",
        finding.item,
        format!("{}{cure}", finding.detail).replace('\n', &format!("\n{:19}", ""))
    )
}
