//! The last auditor's tools: a user's shell and browser, for a bounded number of calls.

use anyhow::{Result, bail};
use async_trait::async_trait;
use serde_json::{Value, json};

use crate::agent::{Picture, Toolbox, tools};
use crate::browser::BrowserTool;
use crate::gates::Product;
use crate::project::Project;

pub struct UsersTools<'a> {
    project: &'a Project,
    product: &'a Product<'a>,
    browser: BrowserTool<'a>,
    calls_left: usize,
}

impl<'a> UsersTools<'a> {
    pub fn new(project: &'a Project, product: &'a Product<'a>) -> Self {
        let calls_left = project.settings.runtime.last_audit_calls.get();
        Self { project, product, browser: BrowserTool::new(&product.folder), calls_left }
    }

    pub async fn close(&mut self) -> Result<()> {
        self.browser.close().await
    }
}

/// What the command prints, and then how it ended.
pub async fn run(project: &Project, product: &Product<'_>, command: &str) -> Result<String> {
    tools::bash(&project.sandbox, product.shell().await?, &json!({"command": command})).await
}

#[async_trait]
impl Toolbox for UsersTools<'_> {
    async fn call(&mut self, name: &str, input: &Value) -> Result<String> {
        let Some(left) = self.calls_left.checked_sub(1) else { bail!("your calls are used up; answer now") };
        self.calls_left = left;
        match name {
            "bash" => run(self.project, self.product, tools::text_argument(input, "command")?).await,
            "browser" => self.browser.call(self.product.copy.context_for_an_agent(), input).await,
            _ => bail!("there is no tool {name}"),
        }
    }

    fn take_pictures(&mut self) -> Vec<Picture> {
        self.browser.take_pictures()
    }
}
