//! Whether a run can start on this machine, and the cure for what is missing.

mod routes;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::{Engine, Progress, Task};
use crate::agent::AgentRouter;
use crate::agent::dsh::install;
use crate::agent::mcp_servers::Server;
use crate::config::Settings;
use crate::sandbox::{Sandbox, chromium};
use crate::spec::{DEFAULT_LANGUAGE, TestService};
use crate::toolchain::{self, InstallRequest};
use crate::util::error::explain;

/// What a diagnosis may do besides looking.
#[derive(Clone, Copy)]
pub struct DoctorOptions {
    /// Install dsh and the test tools where they are missing.
    pub fix: bool,
    /// Send each model one tiny request.
    pub live: bool,
}

/// The state of one thing that a run uses.
#[derive(Serialize)]
pub struct Diagnosis {
    pub item: String,
    pub ok: bool,
    /// Whether a run needs it.
    pub required: bool,
    pub detail: String,
    pub cure: Option<String>,
}

impl Diagnosis {
    pub fn of<T>(item: &str, outcome: &Result<T>, describe: impl FnOnce(&T) -> String) -> Self {
        let (detail, cure) = match outcome.as_ref().map_err(explain) {
            Ok(value) => (describe(value), None),
            Err(failure) => (failure.cause, Some(failure.next_step)),
        };
        Self { item: item.to_owned(), ok: cure.is_none(), required: true, detail, cure }
    }
}

impl Task {
    pub async fn diagnose(&self, options: DoctorOptions) -> Result<Vec<Diagnosis>> {
        let (engine, plan, settings) = (&self.engine, self.plan.as_ref(), &self.settings);
        let sandbox = engine.sandbox(settings).await;
        // The makers' own packages need no confinement.
        let installer = Sandbox::unconfined(engine.binary.clone());

        let needs_dsh = settings.models.routes().iter().any(|(_, route)| route.needs_dsh());
        let program = if options.fix && needs_dsh {
            engine.locate_or_install_dsh(settings).await
        } else {
            install::locate(settings)
        };
        let dsh = program.and_then(|program| Ok((install::version(&program)?, program)));
        let dsh_records = tempfile::tempdir()?;
        let router = AgentRouter::new(settings, dsh_records.path().to_owned(), engine.binary.clone());
        let mut findings = vec![
            Diagnosis {
                required: needs_dsh,
                ..Diagnosis::of("dsh", &dsh, |(version, program)| format!("{version} at {}", program.display()))
            },
            Diagnosis::of("credentials", &routes::credentials(settings), String::clone),
            Diagnosis::of("model", &routes::check(settings, &router, dsh.is_ok()).await, String::clone),
            about_sandbox(&sandbox),
        ];
        let planned = plan.map_or(vec![DEFAULT_LANGUAGE], |plan| {
            plan.modules.iter().map(|module| module.language.as_str()).collect()
        });
        for toolchain in toolchain::ALL.into_iter().rev() {
            let required = planned.iter().any(|name| toolchain.language.is_named(name));
            let mut tools = toolchain.installer.version().await;
            if options.fix && required && tools.is_ok() {
                let request = InstallRequest { sandbox: &installer, dependencies: &[], time_limit: Duration::ZERO };
                tools = toolchain.install(request).await.and(tools);
            }
            findings.push(Diagnosis { required, ..Diagnosis::of(toolchain.name(), &tools, String::clone) });
        }
        for service in TestService::ALL {
            let required = plan.is_some_and(|plan| plan.task.services.iter().flatten().any(|named| *named == service));
            let server = Diagnosis::of(service.name(), &service.program(), |path| path.display().to_string());
            findings.push(Diagnosis { required, ..server });
        }
        let browser = Diagnosis::of("browser", &chromium::locate(), |path| path.display().to_string());
        findings.push(Diagnosis { required: false, ..browser });
        for name in settings.mcp_servers.keys() {
            findings.push(about_mcp_server(Server::new(name, settings, engine.binary.clone(), Box::new(drop))).await);
        }
        if options.live {
            findings.push(Diagnosis::of("live", &routes::call(settings, &router).await, String::clone));
        }

        Ok(findings)
    }
}

/// Most projects need nothing that a sandbox may lack, so that is only a warning.
fn about_sandbox(sandbox: &Result<Sandbox>) -> Diagnosis {
    let finding = Diagnosis::of("sandbox", sandbox, |sandbox| sandbox.describe().to_owned());
    let Some(gap) = sandbox.as_ref().ok().and_then(Sandbox::gap) else { return finding };
    let detail = format!("{}: tests cannot open {}", finding.detail, gap.sockets);
    Diagnosis { ok: false, required: false, detail, cure: Some(gap.cure.to_owned()), ..finding }
}

/// A run goes on without one that fails, so that too is only a warning.
async fn about_mcp_server(server: Server) -> Diagnosis {
    let (tools, faults) =
        server.list().await.unwrap_or_else(|error| (Vec::new(), vec![format!("it did not start: {error:#}")]));
    let names = (!tools.is_empty()).then(|| Vec::from_iter(tools.into_iter().map(|tool| tool.name)).join(", "));
    let cure = (!faults.is_empty()).then(|| format!("Correct mcp_servers.{} in config.yml.", server.name));
    let detail = format!("{}: {}", server.name, Vec::from_iter(names.into_iter().chain(faults)).join("\n"));
    Diagnosis { item: "mcp".into(), ok: cure.is_none(), required: false, detail, cure }
}

impl Engine {
    /// A dsh that the user has named is never replaced by another.
    pub async fn locate_or_install_dsh(&self, settings: &Settings) -> Result<PathBuf> {
        match install::locate_tested(settings) {
            Err(_) if settings.dsh.bin.is_none() => {
                self.publish(Progress::InstallingDsh);
                install::install(&Sandbox::unconfined(self.binary.clone())).await
            }
            located => located,
        }
    }
}
