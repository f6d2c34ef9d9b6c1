//! autoknit's tools as an MCP server for one session.
//!
//! Every agent can start a server on stdio. That one is this binary again, which only relays to a loopback port of the
//! autoknit that runs the session, so that the tools run outside the agent's sandbox and environment.

use std::io::Write;
use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::time::Duration;

use agent_client_protocol::v1::schema::{EnvVariable, McpServer, McpServerStdio};
use anyhow::{Context, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::net::TcpListener;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use super::session::Incoming;
use crate::agent::{Message, Picture, Tool};
use crate::util::secret::redact;

pub const SERVER: &str = "autoknit";
/// The only argument that makes the binary a relay.
pub const ARGUMENT: &str = "--relay-tools";
/// The port and the pass that opens it. Unlike arguments, a variable is not for all users to read.
const ADDRESS: &str = "AUTOKNIT_TOOLS";
const GREETING_LIMIT: Duration = Duration::from_secs(30);

/// Returns the server as the agent is to start it, and the work of serving it.
pub async fn listen(
    tools: &'static [Tool],
    binary: &Path,
    calls: UnboundedSender<Incoming>,
) -> Result<(McpServer, impl Future<Output = ()> + use<>)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let pass = format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?);
    let address = EnvVariable::new(ADDRESS, format!("{} {pass}", listener.local_addr()?.port()));
    let server = McpServerStdio::new(SERVER, binary).args(vec![ARGUMENT.into()]).env(vec![address]);
    let serving = async move {
        let mut clients = JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            while clients.try_join_next().is_some() {}
            clients.spawn(serve(stream, pass.clone(), ToolServer { tools, calls: calls.clone() }));
        }
    };
    Ok((McpServer::Stdio(server), serving))
}

async fn serve(mut stream: tokio::net::TcpStream, pass: String, server: ToolServer) -> Result<()> {
    let mut offered = vec![0; pass.len()];
    tokio::time::timeout(GREETING_LIMIT, stream.read_exact(&mut offered)).await??;
    anyhow::ensure!(offered == pass.as_bytes(), "the pass is wrong");
    stream.set_nodelay(true)?;
    rmcp::service::serve_directly(server, stream, None).waiting().await?;
    Ok(())
}

/// Hands each call to the session's turn.
struct ToolServer {
    tools: &'static [Tool],
    calls: UnboundedSender<Incoming>,
}

impl ServerHandler for ToolServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(SERVER, env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let describe = |tool: &Tool| {
            let schema = tool.definition()["parameters"].as_object().cloned().unwrap_or_default();
            rmcp::model::Tool::new(tool.name(), tool.description(), schema)
        };
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (reply, result) = oneshot::channel();
        match self.tools.iter().find(|tool| call.name == tool.name()) {
            Some(&tool) => {
                let input = serde_json::from_str(&redact(&json!(call.arguments).to_string())).unwrap_or_default();
                let _ = self.calls.send(Incoming::Call { tool, input, reply });
            }
            None => drop(reply),
        }
        Ok(match result.await {
            Ok(Message { text, pictures }) => {
                let images =
                    pictures.into_iter().map(|Picture { data, mime_type }| ContentBlock::image(data, mime_type));
                CallToolResult::success([ContentBlock::text(redact(&text))].into_iter().chain(images).collect())
            }
            Err(_) => CallToolResult::error(vec![ContentBlock::text("there is no such tool, or the turn is over")]),
        }
        .into())
    }
}

/// Joins stdio to the port, until either side hangs up.
pub fn relay() -> Result<()> {
    let address = std::env::var(ADDRESS).unwrap_or_default();
    let (port, pass) = address.split_once(' ').context("only autoknit starts the relay")?;
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port.parse()?))?;
    stream.set_nodelay(true)?;
    stream.write_all(pass.as_bytes())?;
    let mut requests = stream.try_clone()?;
    std::thread::spawn(move || {
        let _ = std::io::stdin().lines().try_for_each(|line| requests.write_all((line? + "\n").as_bytes()));
        requests.shutdown(std::net::Shutdown::Write)
    });
    let mut replies = std::io::BufRead::lines(std::io::BufReader::new(stream));
    Ok(replies.try_for_each(|line| writeln!(std::io::stdout(), "{}", line?))?)
}
