//! One process of an MCP server. Dropping it ends the process and all that it started.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use rmcp::RoleClient;
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, RunningService, serve_client_with_lifecycle};

use crate::agent::acp::{PASSED_ON, certificates};
use crate::agent::stderr_tail::StderrTail;
use crate::config::{McpServerSettings, private_folder};
use crate::sandbox::{Command, Environment, Sandbox};
use crate::util::clock::within;

/// For what a dying server still writes to stderr.
const LAST_BREATH: Duration = Duration::from_millis(200);

/// A server that has answered the greeting.
pub struct Connection {
    pub client: RunningService<RoleClient, ClientConfig>,
    stderr_tail: StderrTail,
}

impl Connection {
    /// It is offered nothing in return: no roots, and no use of a model.
    pub async fn open(name: &str, settings: &McpServerSettings, sandbox: &Sandbox) -> Result<Self> {
        let mut child = sandbox.converse(&command(name, settings)?)?;
        let pipes = child.stdout.take().zip(child.stdin.take()).zip(child.stderr.take());
        let (pipes, stderr) = pipes.expect("all three were piped");
        let stderr_tail = StderrTail::default();
        let (listener, label) = (stderr_tail.clone(), name.to_owned());
        tokio::spawn(async move { _ = tokio::join!(listener.listen(&label, stderr), child.wait()) });

        let us = ClientConfig::new(
            ClientCapabilities::default(),
            Implementation::new("autoknit", env!("CARGO_PKG_VERSION")),
        )
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let greeting = serve_client_with_lifecycle(us, pipes, ClientLifecycleMode::Initialize);
        let fault = match within(settings.timeout(), greeting).await {
            Some(Ok(client)) => return Ok(Self { client, stderr_tail }),
            Some(Err(error)) => error.to_string(),
            None => too_slow(settings),
        };
        tokio::time::sleep(LAST_BREATH).await;
        Err(anyhow!("{fault}; {stderr_tail}"))
    }

    /// What it has written to stderr.
    pub async fn last_words(&self) -> String {
        tokio::time::sleep(LAST_BREATH).await;
        self.stderr_tail.to_string()
    }
}

pub fn too_slow(settings: &McpServerSettings) -> String {
    format!("it gave no answer in {} s", settings.timeout().as_secs())
}

/// A model chooses what it is asked, so it is confined. It has the network, and sees neither a project nor a key.
fn command(name: &str, settings: &McpServerSettings) -> Result<Command> {
    let (program, arguments) = settings.command.split_first().context("it has no command")?;
    let program = which::which(program).ok().with_context(|| format!("{program} was not found"))?;
    let program = std::path::absolute(program)?;
    // It lasts, so that npx and uvx download the server once.
    let home = private_folder()?.canonicalize()?.join("mcp").join(name);
    std::fs::create_dir_all(&home)?;
    let scripts = arguments.iter().map(PathBuf::from).filter(|path| path.is_absolute() && path.is_file());
    // A virtual environment's Python is a link that leads out of it.
    let venv = program.ancestors().nth(2).filter(|prefix| prefix.join("pyvenv.cfg").exists()).map(PathBuf::from);
    if let Some(missing) = settings.paths().find(|path| !path.exists()) {
        anyhow::bail!("its `paths` name {}, which cannot be found", missing.display());
    }
    let certificates = certificates();
    let command = Command {
        readable: settings.paths().chain(certificates.iter().map(|(_, path)| path.clone())).collect(),
        installations: scripts.chain([program.clone()]).chain(venv).collect(),
        network: true,
        ..Command::in_scratch(&home, settings.timeout())
    };
    Ok((command.args([program]).args(arguments))
        .variables(PASSED_ON.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
        .variables(certificates)
        .variables(Environment::certificates_for_node(&home)?)
        .variables([("NODE_USE_ENV_PROXY", "1")])
        .variables(settings.variables()))
}
