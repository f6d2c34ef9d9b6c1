use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::options::{ConfigFile, TaskDirArg};
use super::output::Output;
use super::routes;
use crate::agent::AgentRouter;
use crate::agent::dsh::install;
use crate::config::Settings;
use crate::dashboard::DEFAULT_PORT as DASHBOARD_PORT;
use crate::engine::Engine;
use crate::sandbox::Sandbox;
use crate::spec::DEFAULT_LANGUAGE;
use crate::toolchain;
use crate::util::error::{Exit, explain};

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

#[derive(Serialize)]
struct Diagnosis {
    item: String,
    ok: bool,
    /// Whether a run needs it.
    required: bool,
    detail: String,
    cure: Option<String>,
}

impl Diagnosis {
    fn of<T>(item: &str, outcome: &Result<T>, describe: impl FnOnce(&T) -> String) -> Self {
        let (detail, cure) = match outcome.as_ref().map_err(explain) {
            Ok(value) => (describe(value), None),
            Err(failure) => (failure.cause, Some(failure.next_step)),
        };
        Self { item: item.to_owned(), ok: cure.is_none(), required: true, detail, cure }
    }
}

pub async fn run(args: &DoctorArgs, engine: &Engine, output: Output) -> Result<Exit> {
    let task = engine.open(args.place.open()?, args.file.flags())?;
    let (plan, settings) = (task.plan().ok(), task.settings.clone());
    let sandbox = engine.sandbox(&settings).await;
    // The makers' own packages need no confinement.
    let installer = Sandbox::unconfined(std::env::current_exe()?);

    let needs_dsh = settings.models.routes().iter().any(|(_, route)| route.needs_dsh());
    let program =
        if args.fix && needs_dsh { locate_or_install(&settings, output).await } else { install::locate(&settings) };
    let dsh = program.and_then(|program| Ok((install::version(&program)?, program)));
    let dsh_records = tempfile::tempdir()?;
    let router = AgentRouter::new(&settings, dsh_records.path().to_owned(), std::env::current_exe()?);
    let mut findings = vec![
        Diagnosis {
            required: needs_dsh,
            ..Diagnosis::of("dsh", &dsh, |(version, program)| format!("{version} at {}", program.display()))
        },
        Diagnosis::of("credentials", &routes::credentials(&settings), String::clone),
        Diagnosis::of("model", &routes::check(&settings, &router, dsh.is_ok()).await, String::clone),
        about_sandbox(&sandbox),
    ];
    let planned = plan
        .as_ref()
        .map_or(vec![DEFAULT_LANGUAGE], |plan| plan.modules.iter().map(|module| module.language.as_str()).collect());
    for toolchain in toolchain::ALL.into_iter().rev() {
        let required = planned.iter().any(|name| toolchain.language.is_named(name));
        let mut tools = toolchain.installer.version().await;
        if args.fix && required && tools.is_ok() {
            tools = toolchain
                .install(toolchain::InstallRequest {
                    sandbox: &installer,
                    dependencies: &[],
                    existing: None,
                    time_limit: Duration::ZERO,
                })
                .await
                .and(tools);
        }
        findings.push(Diagnosis { required, ..Diagnosis::of(toolchain.name(), &tools, String::clone) });
    }
    let port = std::net::TcpListener::bind(("127.0.0.1", DASHBOARD_PORT)).map_err(|error| {
        Exit::NotReady
            .because(format!("port {DASHBOARD_PORT}: {error}"), "Stop what listens there. A run does not need it.")
    });
    findings.push(Diagnosis {
        required: false,
        ..Diagnosis::of("dashboard", &port, |_| format!("port {DASHBOARD_PORT} is free"))
    });

    if args.live {
        findings.push(Diagnosis::of("live", &routes::call(&settings, &router).await, String::clone));
    }

    let is_ready = findings.iter().all(|finding| finding.ok || !finding.required);
    output.result(&findings, || {
        findings.iter().map(describe).collect::<String>()
            + if is_ready { "\nA run can start." } else { "\nA run cannot start yet." }
    })?;
    Ok(if is_ready { Exit::Done } else { Exit::NotReady })
}

/// Most projects need nothing that a sandbox may lack, so that is only a warning.
fn about_sandbox(sandbox: &Result<Sandbox>) -> Diagnosis {
    let finding = Diagnosis::of("sandbox", sandbox, |sandbox| sandbox.describe().to_owned());
    let Some(gap) = sandbox.as_ref().ok().and_then(Sandbox::gap) else { return finding };
    let detail = format!("{}: tests cannot open {}", finding.detail, gap.sockets);
    Diagnosis { ok: false, required: false, detail, cure: Some(gap.cure.to_owned()), ..finding }
}

/// A dsh that the user has named is never replaced by another.
pub async fn locate_or_install(settings: &Settings, output: Output) -> Result<PathBuf> {
    match install::locate_tested(settings) {
        Err(_) if settings.dsh.bin.is_none() => {
            output.note(&format!(
                "Installing dsh {} under {}…",
                install::PINNED_VERSION,
                crate::config::home().display()
            ));
            install::install(&Sandbox::unconfined(std::env::current_exe()?)).await
        }
        located => located,
    }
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
