//! Gets an existing repository's checks to run before any executor is paid. Where its files are not enough, an agent tries.

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};

use crate::agent::{AgentPool, Profile, Tool, Toolbox, tools};
use crate::config::Role;
use crate::gates::{Baseline, Gates, team_commands};
use crate::journal::Event;
use crate::project::{Dimension, ExistingRepository, Project, Setup};
use crate::sandbox::{Command, Environment, Sandbox};
use crate::spec::Commands;
use crate::toolchain::ecosystems::PreparedRepository;
use crate::util::text::{clip, fenced_block, labelled_lines};
use crate::util::{template, yaml};

/// How many of the agent's answers are tried out.
const MAX_ATTEMPTS: usize = 3;
const MAX_TROUBLES: usize = 5;
const AGAIN: &str = "Answer with `commands` in one fenced YAML block, or with `CANNOT: <why>`.";

/// Returns once the checks are known to run: the repository's, a team's, and the `goals` of its steps.
pub async fn get_ready(gates: &Gates, pool: &AgentPool, goals: &[Dimension]) -> Result<()> {
    let project = &*gates.project;
    project.services().into_iter().try_for_each(|service| service.program().map(drop))?;
    let Some(existing) = &project.existing else { return Ok(()) };
    announce(project, existing)?;
    // A team's commands come first, as they cost nothing, unless they would fail for want of the set-up.
    if project.prepared(existing).await?.fault.is_none() {
        team_commands::try_first(project, goals).await?.require_runnable(project)?;
        ready_own_checks(gates, existing, pool).await
    } else {
        ready_own_checks(gates, existing, pool).await?;
        team_commands::try_first(project, goals).await?.require_runnable(project)
    }
}

/// If they have run before with this installation, it does not wait for them.
async fn ready_own_checks(gates: &Gates, existing: &ExistingRepository, pool: &AgentPool) -> Result<()> {
    let project = &*gates.project;
    if existing.memory()?.working.contains(&project.setup_fingerprint(existing).await?) {
        return Ok(());
    }
    let baseline = Baseline::take(project).await?;
    if baseline.is_left_to_the_team(project)? {
        return Ok(());
    }
    if !baseline.troubles().is_empty() {
        baseline.fault.iter().try_for_each(|why| project.sandbox.require_not_to_blame(why))?;
        project.journal.record(None, Event::SetupAsked { reason: clip(&baseline.troubles()[0], 1000) })?;
        if let Err(why) = ask_agent(project, existing, pool, &baseline).await? {
            project.warn(format!("the setup agent found no better way: {}", clip(&why, 1000)))?;
            gates.keep_baseline(baseline).await?;
        }
    }
    gates.announce_baseline().await
}

fn announce(project: &Project, existing: &ExistingRepository) -> Result<()> {
    let (commands, by_agent) = (Box::new(project.commands()), existing.found() != Setup::default());
    project.journal.record(None, Event::CommandsChosen { commands, services: project.services(), by_agent })
}

/// Keeps and remembers the first answer that does better than `before`. The inner error says why there is none.
async fn ask_agent(
    project: &Project,
    existing: &ExistingRepository,
    pool: &AgentPool,
    before: &Baseline,
) -> Result<Result<(), String>> {
    let envs = Environment::folder();
    std::fs::create_dir_all(&envs)?;
    let folder = tempfile::Builder::new().prefix("trial-").tempdir_in(envs)?;
    let (commands, packages, no_variables) = (project.commands(), project.new_packages(), Vec::new());
    let request = project.setup_request(&commands, &packages, &no_variables);
    let environment = Environment { root: folder.path().join("env"), time_limit: request.time_limit };
    let installation = environment.lock().await?;
    let shell = PreparedRepository::trial_shell(request, &installation, &environment.root);
    let mut toolbox = SetupShell { sandbox: &project.sandbox, start: Some(Box::pin(shell)), shell: Command::default() };

    let route = pool.settings.models.route(Role::Planner);
    let mut conversation = pool.open(
        Role::Planner,
        None,
        Profile { route, system_prompt: include_str!("system.md"), tools: &[Tool::Bash] },
    )?;
    let (earlier, mut troubles) = (existing.found(), before.troubles());
    for attempt in 0..MAX_ATTEMPTS {
        let planned = &project.spec.plan.task.commands;
        let given = project
            .commands()
            .named()
            .into_iter()
            .filter(|(_, list)| !list.is_empty())
            .map(|(key, list)| (key, json!(**list)))
            .collect::<Value>();
        let values = json!({
            "is_first": attempt == 0,
            "commands": yaml::render(&json!({"commands": given, "services": project.services()}))?,
            "fixed": Vec::from_iter(planned.named().into_iter().filter(|(_, list)| list.is_given()).map(|(key, _)| key)),
            "files": Vec::from_iter(project.base.files.keys().filter(|path| !path.contains('/') || path.starts_with(".github/workflows/")).take(80)),
            "troubles": Vec::from_iter(troubles.iter().take(MAX_TROUBLES).map(|text| clip(text, 4000))),
            "more": troubles.len().saturating_sub(MAX_TROUBLES),
        });
        let prompt = template::render(include_str!("prompt.md"), values)?;
        let answer = match conversation.ask_until(&prompt, &mut toolbox, AGAIN, read_answer).await? {
            Ok(Ok(answer)) => answer,
            Ok(Err(why)) | Err(why) => {
                troubles = vec![why];
                break;
            }
        };
        let so_far = existing.found();
        existing.set_found(Setup {
            commands: answer.commands.over(&so_far.commands),
            services: answer.services.or(so_far.services),
        });
        if let Some(absent) = project.services().into_iter().find(|service| service.program().is_err()) {
            troubles = vec![format!("{} is not installed on this machine", absent.name())];
            continue;
        }
        let now = Baseline::take(project).await?;
        troubles = now.troubles();
        let (chosen, left_out) = (project.commands(), before.left_out_of(&now));
        if now.counts.passed < before.counts.passed {
            troubles.insert(
                0,
                format!("only {} tests pass now, and {} did before", now.counts.passed, before.counts.passed),
            );
        } else if let Some(command) =
            commands.lint.iter().chain(commands.build.iter()).find(|command| !is_kept(command, &chosen))
        {
            troubles.insert(0, format!("`{command}` is left out, which only the user may allow"));
        } else if let (None, Some(test)) = (&before.fault, left_out.first()) {
            troubles.insert(0, format!("{test} is left out, which only the user may allow"));
        } else if now.fault.is_none() && (before.fault.is_some() || troubles.len() < before.troubles().len()) {
            existing.remember_found()?;
            return announce(project, existing).map(Ok);
        }
    }
    existing.set_found(earlier);
    Ok(Err(troubles.swap_remove(0)))
}

/// Whether a command's program is still run, with whatever arguments.
fn is_kept(command: &str, chosen: &Commands) -> bool {
    let program = command.rsplit("&&").next().and_then(|last| last.split_whitespace().next()).unwrap_or_default();
    chosen.lint.iter().chain(chosen.build.iter()).any(|kept| kept.contains(program))
}

/// The inner error is the agent's reason for giving up.
fn read_answer(answer: &str) -> Result<Result<Setup, String>, String> {
    match (yaml::parse(&fenced_block(answer, "commands")), labelled_lines(answer, "CANNOT:").next()) {
        (Err(_), Some(why)) => Ok(Err(why.to_owned())),
        (setup, _) => setup.map(Ok),
    }
}

/// A shell in a throwaway copy, which is set up when it is first used.
struct SetupShell<'a> {
    sandbox: &'a Sandbox,
    start: Option<futures_util::future::BoxFuture<'a, Result<Command>>>,
    shell: Command,
}

#[async_trait]
impl Toolbox for SetupShell<'_> {
    async fn call(&mut self, name: &str, input: &Value) -> Result<String> {
        anyhow::ensure!(name == Tool::Bash.name(), "there is no tool {name}");
        if let Some(start) = self.start.take() {
            self.shell = start.await?;
        }
        tools::bash(self.sandbox, self.shell.clone(), input).await
    }
}
