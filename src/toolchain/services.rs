//! Throwaway Postgres and Redis servers, from the machine's own programs, inside a test command's sandbox.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::sandbox::{Command, Sandbox};
use crate::spec::TestService;
use crate::util::error::Exit;

/// Debian and Red Hat keep Postgres off PATH, in a folder for each release.
const POSTGRES_RELEASES: [&str; 2] = ["/usr/lib/postgresql", "/usr"];

impl TestService {
    pub const ALL: [Self; 2] = [Self::Postgres, Self::Redis];

    pub fn name(self) -> &'static str {
        match self {
            Self::Postgres => "postgres",
            Self::Redis => "redis",
        }
    }

    /// The program that starts it.
    pub fn program(self) -> Result<PathBuf> {
        let (found, package) = match self {
            Self::Postgres => {
                let releases = POSTGRES_RELEASES.iter().flat_map(std::fs::read_dir).flatten().flatten();
                let newest =
                    releases.map(|release| release.path().join("bin/pg_ctl")).filter(|path| path.exists()).max();
                (which::which("pg_ctl").and_then(|path| path.canonicalize().or(Ok(path))).ok().or(newest), "postgresql")
            }
            Self::Redis => (which::which("redis-server").or_else(|_| which::which("valkey-server")).ok(), "redis"),
        };
        found.ok_or_else(|| {
            let cure = format!(
                "Install it, with `sudo apt-get install {package}` or `brew install {package}`. It need not be running."
            );
            Exit::NotReady.because(format!("the server for `services: [{}]` is not installed", self.name()), cure)
        })
    }
}

/// The command, with the servers started before it and its variables leading to them.
pub fn around(mut command: Command, services: &[TestService], sandbox: &Sandbox) -> Result<Command> {
    for service in services {
        let program = service.program()?;
        let port = match service {
            // Many tests take these for granted.
            TestService::Postgres if sandbox.has_private_ports() => 5432,
            TestService::Redis if sandbox.has_private_ports() => 6379,
            _ => std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.port(),
        };
        let text = |path: &Path| path.to_string_lossy().into_owned();
        command = command.variables(match service {
            TestService::Postgres => vec![
                ("AUTOKNIT_POSTGRES", text(program.parent().unwrap_or(&program))),
                ("DATABASE_URL", format!("postgresql://postgres@127.0.0.1:{port}/postgres")),
                ("PGHOST", "127.0.0.1".into()),
                ("PGPORT", port.to_string()),
                ("PGUSER", "postgres".into()),
            ],
            TestService::Redis => vec![
                ("AUTOKNIT_REDIS", text(&program)),
                ("REDIS_URL", format!("redis://127.0.0.1:{port}/0")),
                ("REDIS_PORT", port.to_string()),
            ],
        });
        command.installations.push(program);
    }
    if !services.is_empty() {
        command.shuns_root = services.contains(&TestService::Postgres);
        command.argv.splice(..0, ["/bin/sh", "-c", include_str!("services.sh"), "sh"].map(Into::into));
    }
    Ok(command)
}
