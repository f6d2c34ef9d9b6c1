//! `autoknit mcp`: the engine's use cases as tools for another agent.
//!
//! The server itself calls no model and runs no project's code. Such work goes to a background process, so it outlives
//! the client, and what a task does to its process, such as losing its folder, cannot reach the server or another task.

mod report;
mod stdio;
mod tools;

use std::time::Duration;

use anyhow::Result;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::engine::Engine;
use crate::util::error::{Exit, explain};
use crate::util::secret::redact;
use stdio::Stdio;
use tools::{Outcome, ServedTool};

const LOOK_EVERY: Duration = Duration::from_millis(100);

/// Serves on stdio until the client hangs up. No tool call waits for work for longer than `patience`.
pub fn serve(engine: Engine, patience: Duration) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let Stdio { stream, hung_up, printed } = Stdio::join()?;
        match rmcp::serve_server(Server { engine, patience, hung_up }, stream).await {
            Ok(service) => drop(service.waiting().await?),
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            Err(error) => {
                let cause = format!("the client did not open an MCP session: {error}");
                return Err(Exit::BadInput.because(cause, "Have an MCP client start this command."));
            }
        }
        let _ = printed.await;
        Ok(())
    })
}

struct Server {
    engine: Engine,
    patience: Duration,
    hung_up: CancellationToken,
}

impl Server {
    async fn call(&self, tool: ServedTool, arguments: Value) -> Result<Value> {
        let (engine, deadline) = (self.engine.clone(), Instant::now() + self.patience);
        match spawn_blocking(move || (tool.call)(&engine, arguments)).await?? {
            Outcome::Answer(value) => Ok(value),
            Outcome::Follow(background) => {
                while background.is_working() && Instant::now() < deadline && !self.hung_up.is_cancelled() {
                    tokio::time::sleep(LOOK_EVERY).await;
                }
                spawn_blocking(move || report::of(&background)).await?
            }
        }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("autoknit", env!("CARGO_PKG_VERSION")))
            .with_instructions(include_str!("instructions.md").trim())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::all().into_iter().map(|tool| tool.definition).collect()))
    }

    /// A failure is a result, so that the client's model reads its cause and next step.
    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = tools::all().into_iter().find(|tool| tool.definition.name == call.name);
        let tool = tool.ok_or_else(|| ErrorData::invalid_params(format!("there is no tool {}", call.name), None))?;
        // Cancelling a call ends only the wait.
        let called = context.ct.run_until_cancelled(self.call(tool, call.arguments.unwrap_or_default().into())).await;
        let value = called.ok_or_else(|| ErrorData::internal_error("cancelled", None))?.unwrap_or_else(|error| {
            let failure = explain(&error);
            json!({"error": failure.cause, "next_step": failure.next_step})
        });
        let content = vec![ContentBlock::text(redact(&value.to_string()))];
        Ok(if value["error"].is_null() { CallToolResult::success(content) } else { CallToolResult::error(content) }
            .into())
    }
}
