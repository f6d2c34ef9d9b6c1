//! The planner's tools in an existing repository. It can read, and run code in a copy that is then thrown away.

use anyhow::Result;
use async_trait::async_trait;
use serde_json::Value;

use crate::agent::{Tool, Toolbox, tools};
use crate::gates::TestCopy;
use crate::project::{Project, ReadOnlyTools};

/// `read`, `search` and `bash`.
pub struct ExploringTools<'a> {
    pub reader: ReadOnlyTools<'a>,
    /// None where no sandbox can confine a command.
    pub project: Option<&'a Project>,
    pub copy: Option<TestCopy<'a>>,
}

#[async_trait]
impl Toolbox for ExploringTools<'_> {
    async fn call(&mut self, name: &str, input: &Value) -> Result<String> {
        let Some(project) = self.project.filter(|_| name == Tool::Bash.name()) else {
            return self.reader.call(name, input).await;
        };
        let copy = match &self.copy {
            Some(copy) => copy,
            None => self.copy.insert(TestCopy::new(project, &project.base.files)?),
        };
        tools::bash(&project.sandbox, copy.context_for_an_agent().await?.command()?, input).await
    }
}
