//! What makes merged settings unusable, though each key has the right type.

use anyhow::Result;

use super::layers::{invalid, variable};
use super::{ApiKey, Models, Settings};
use crate::util::secret;

impl Settings {
    /// `planned` is what task.yaml says of models.
    pub(super) fn check(&self, planned: &Models) -> Result<()> {
        for (name, share) in [("warn_at", self.budget.warn_at), ("stop_at", self.budget.stop_at)] {
            if !(share > 0.0 && share <= 1.0) {
                return Err(invalid(
                    "budget",
                    format!("{name} is {share}, but must be a share of max_tokens, such as 0.7"),
                ));
            }
        }
        // Finding a key is what keeps it out of prompts and reports.
        let _ = ApiKey::find(self);
        for (name, agent) in &self.agents {
            agent
                .pass_env
                .iter()
                .filter(|name| is_secret(name))
                .filter_map(|name| variable(name))
                .for_each(|value| secret::protect(&value));
            agent.fault(name).map_or(Ok(()), |fault| Err(invalid(format!("agents.{name}"), fault)))?;
        }
        for (role, route) in self.models.routes() {
            route.fault(self).map_or(Ok(()), |fault| Err(invalid(format!("models.{role}"), fault)))?;
            let has_other_key = !route.is_deepseek() || route.api_key_env.is_some();
            if has_other_key && route.base_url.as_ref().is_some_and(|url| planned.names_server(url)) {
                return Err(invalid(
                    "task.yaml",
                    format!("the {role}'s `base_url` belongs in dflow.yaml or config.yml"),
                ));
            }
            let _ = ApiKey::of(&route, self);
        }
        for (name, server) in &self.mcp_servers {
            server.fault(name, self).map_or(Ok(()), |fault| Err(invalid(format!("mcp_servers.{name}"), fault)))?;
            server.variables().filter(|(name, _)| is_secret(name)).for_each(|(_, value)| secret::protect(&value));
        }
        Ok(())
    }
}

/// By a variable's name.
fn is_secret(name: &str) -> bool {
    ["KEY", "TOKEN", "SECRET", "PASS", "PAT", "AUTH"]
        .iter()
        .any(|word| name.to_uppercase().split('_').any(|own| own.contains(word) && own != "PATH"))
}
