use anyhow::Result;
use serde_json::json;

use super::output::Output;
use crate::config::{Flags, Settings};
use crate::dashboard::{Access, DEFAULT_PORT, Panel};
use crate::util::error::Exit;

/// Show the dashboard inside `dsh web`
///
/// It edits the web profile in dsh's home: the setting dsh.home or DSH_HOME, or else ~/.dsh.
#[derive(clap::Args)]
pub struct PanelArgs {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add the panel to dsh's web profile, or update it
    Install(Port),
    /// Take the panel out, and leave the rest of the profile as it is
    Remove,
    /// What the plugin asks
    #[command(hide = true)]
    Address(Port),
}

#[derive(clap::Args)]
struct Port {
    /// The dashboard's port
    #[arg(long, default_value_t = DEFAULT_PORT, value_parser = clap::value_parser!(u16).range(1..))]
    port: u16,
}

pub fn run(args: &PanelArgs, output: Output) -> Result<Exit> {
    let locate = || Panel::locate(&Settings::at(&std::env::current_dir()?, &Flags::default())?);
    match args.action {
        Action::Install(Port { port }) => {
            let panel = locate()?;
            panel.install(port)?;
            output.result(&json!({"folder": panel.folder, "patch": panel.patch, "port": port}), || {
                format!(
                    "The panel is in {}.\nRun `{}`, start `dsh web` with that home, and choose autoknit in its sidebar.\n\
                     It needs a dsh 0.2.1 whose web page starts, which that of PyPI's 0.2.1rc2 does not.",
                    panel.folder.display(),
                    start_command(port)
                )
            })
        }
        Action::Remove => {
            let panel = locate()?;
            let removed = panel.remove()?;
            output.result(&json!({"folder": panel.folder, "patch": panel.patch, "removed": removed}), || {
                let outcome = if removed { "Removed the panel from" } else { "There is no panel in" };
                format!("{outcome} {}", panel.folder.with_file_name("").display())
            })
        }
        Action::Address(Port { port }) => {
            let address = Access::token_in_use(port).map(|token| format!("http://127.0.0.1:{port}/#token={token}"));
            output.result(&json!({"address": address, "start": start_command(port)}), || address.unwrap_or_default())
        }
    }?;
    Ok(Exit::Done)
}

fn start_command(port: u16) -> String {
    if port == DEFAULT_PORT { "autoknit dashboard".into() } else { format!("autoknit dashboard --port {port}") }
}
