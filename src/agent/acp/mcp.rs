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
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use super::session::Incoming;
use crate::agent::Tool;
use crate::base::secret::redact;

pub const SERVER: &str = "autoknit";
/// The only argument that makes the binary a relay.
pub const ARGUMENT: &str = "--relay-tools";
/// The port and the pass that opens it. Unlike arguments, a variable is not for all users to read.
const ADDRESS: &str = "AUTOKNIT_TOOLS";
const PROTOCOL_VERSION: &str = "2025-06-18";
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
            clients.spawn(serve(stream, pass.clone(), tools, calls.clone()));
        }
    };
    Ok((McpServer::Stdio(server), serving))
}

async fn serve(
    mut stream: tokio::net::TcpStream,
    pass: String,
    tools: &[Tool],
    calls: UnboundedSender<Incoming>,
) -> Result<()> {
    let mut offered = vec![0; pass.len()];
    tokio::time::timeout(GREETING_LIMIT, stream.read_exact(&mut offered)).await??;
    anyhow::ensure!(offered == pass.as_bytes(), "the pass is wrong");
    stream.set_nodelay(true)?;
    let (reader, mut writer) = stream.split();
    let mut lines = BufReader::new(reader).lines();
    while let Some(line) = lines.next_line().await? {
        let Ok(request) = serde_json::from_str::<Value>(&redact(&line)) else { continue };
        let (Some(id), Some(method)) = (request.get("id"), request["method"].as_str()) else { continue };
        let reply = match answer(method, &request["params"], tools, &calls).await {
            Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            None => json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}}),
        };
        writer.write_all(redact(&format!("{reply}\n")).as_bytes()).await?;
    }
    Ok(())
}

async fn answer(method: &str, params: &Value, tools: &[Tool], calls: &UnboundedSender<Incoming>) -> Option<Value> {
    Some(match method {
        "initialize" => json!({
            "protocolVersion": PROTOCOL_VERSION,
            "capabilities": {"tools": {}},
            "serverInfo": {"name": SERVER, "version": env!("CARGO_PKG_VERSION")},
        }),
        "ping" => json!({}),
        "tools/list" => {
            let describe = |tool: Value| json!({"name": tool["name"], "description": tool["description"], "inputSchema": tool["parameters"]});
            json!({"tools": tools.iter().map(|tool| describe(tool.definition())).collect::<Value>()})
        }
        "tools/call" => {
            let (reply, result) = oneshot::channel();
            if let Some(&tool) = tools.iter().find(|tool| params["name"] == tool.name()) {
                let _ = calls.send(Incoming::Call { tool, input: params["arguments"].clone(), reply });
            } else {
                drop(reply);
            }
            let result = result.await;
            let text = result.as_deref().unwrap_or("there is no such tool, or the turn is over");
            json!({"content": [{"type": "text", "text": text}], "isError": result.is_err()})
        }
        _ => return None,
    })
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
