//! Chooses what confines commands on this machine, and puts a command inside it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::bubblewrap::{Bubblewrap, TEMPORARY_FOLDERS};
use super::limits::Limits;
use super::supervisor::{self, Confinement, Network, Terms};
use super::view::Machine;
use super::{Command, platform, seatbelt};
use crate::config::{Runtime, SandboxChoice, Settings};
use crate::util::error::Exit;
use crate::util::text::clip;

const ALLOW_NAMESPACES: &str = "Install bubblewrap, and let it make namespaces. On Ubuntu and GitHub's runners: \
    `sudo apt-get install bubblewrap && sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`. In Docker, add \
    `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`. \
    To run unconfined, as in a throwaway container, set AUTOKNIT_SANDBOX=off.";
const USE_BUBBLEWRAP: &str = "Install bubblewrap, and leave runtime.sandbox at `auto`.";
const CLOSE_NETWORK: &str = "Turn runtime.test_network off, or use Linux 6.12 or later, with Landlock.";
/// How programs word the error that a refused socket gives, in lower case.
const REFUSALS: [&str; 2] = ["socket type not supported", "esocktnosupport"];
/// What package managers and test runners look for in every folder above a project.
const SOUGHT_UPWARD: [&str; 5] = ["pyproject.toml", "uv.toml", "package.json", "Cargo.toml", "go.work"];

/// Runs commands so that they see and change only what they were given.
#[derive(Clone, Debug)]
pub struct Sandbox {
    backend: Backend,
    /// The autoknit binary, which doubles as the supervisor.
    supervisor: PathBuf,
    machine: Arc<Machine>,
    pub(super) limits: Limits,
    tests_have_network: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Backend {
    Bubblewrap(Bubblewrap),
    /// With what it can give a command that is not to have the machine's network.
    Landlock(Network),
    Seatbelt,
    Off,
}

/// What tests cannot do here, because this machine could not confine it.
pub struct Gap {
    pub sockets: String,
    pub cure: &'static str,
}

impl Sandbox {
    pub fn unconfined(supervisor: PathBuf) -> Self {
        let limits = Limits::of(&Runtime::default());
        Self { backend: Backend::Off, supervisor, machine: Arc::default(), limits, tests_have_network: true }
    }

    /// The first sandbox that really runs a command here.
    pub async fn detect(settings: &Settings, supervisor: PathBuf) -> Result<Self> {
        let runtime = &settings.runtime;
        let mut sandbox = Self {
            limits: Limits::of(runtime),
            tests_have_network: runtime.test_network,
            ..Self::unconfined(supervisor)
        };
        let mut bubblewrap = Vec::new();
        if let Ok(program) = which::which("bwrap") {
            let with =
                |can_size_folders| Backend::Bubblewrap(Bubblewrap { program: program.clone(), can_size_folders });
            bubblewrap = vec![with(true), with(false)];
        }
        let landlock = [Network::Private, Network::OwnListeners, Network::None].map(Backend::Landlock);
        let candidates: Vec<Backend> = match runtime.sandbox {
            SandboxChoice::Off => return Ok(sandbox),
            SandboxChoice::Auto if cfg!(target_os = "macos") => vec![Backend::Seatbelt],
            SandboxChoice::Auto => bubblewrap.into_iter().chain(landlock).collect(),
            SandboxChoice::Bubblewrap => bubblewrap,
            SandboxChoice::Landlock => landlock.into(),
        };
        sandbox.machine = Arc::new(Machine::survey(settings)?);
        let scratch = tempfile::tempdir()?;
        let probe = Command::in_scratch(scratch.path(), Duration::from_secs(30)).args(["/bin/sh", "-c", ":"]);
        let mut reason = "bwrap is not installed".to_owned();
        for backend in candidates {
            sandbox.backend = backend;
            match sandbox.run(&probe).await? {
                output if output.succeeded() => return Ok(sandbox),
                output => reason = format!("{}: {}", sandbox.describe(), output.text.trim()),
            }
        }
        let cause = format!("nothing on this machine can confine agents and their tests ({reason})");
        Err(Exit::NotReady.because(cause, ALLOW_NAMESPACES))
    }

    pub fn describe(&self) -> &'static str {
        match self.backend {
            Backend::Bubblewrap(_) => "bubblewrap",
            Backend::Landlock(Network::OwnListeners) => "Landlock, with no namespaces",
            Backend::Landlock(Network::None) => "Landlock, with no loopback for tests",
            Backend::Landlock(_) => "Landlock",
            Backend::Seatbelt => "Seatbelt",
            Backend::Off => "off: agents and tests can write anywhere",
        }
    }

    pub fn task_root(&self) -> &Path {
        self.machine.task_root()
    }

    /// Whether each test command has all ports to itself.
    pub fn has_private_ports(&self) -> bool {
        !self.tests_have_network && matches!(self.backend, Backend::Bubblewrap(_) | Backend::Landlock(Network::Private))
    }

    pub fn gap(&self) -> Option<Gap> {
        let mut sockets = Vec::new();
        let cure = match &self.backend {
            Backend::Bubblewrap(bubblewrap) => {
                if self.tests_have_network && !bubblewrap.is_setuid() && !platform::guards_abstract_sockets() {
                    sockets.push("Unix");
                }
                CLOSE_NETWORK
            }
            &Backend::Landlock(network) => {
                match network {
                    Network::OwnListeners if !self.tests_have_network => sockets.push("UDP"),
                    Network::None if !self.tests_have_network => sockets.extend(["TCP", "UDP"]),
                    _ => {}
                }
                if !platform::guards_socket_files() {
                    sockets.push("Unix");
                }
                if network == Network::Private { USE_BUBBLEWRAP } else { ALLOW_NAMESPACES }
            }
            Backend::Seatbelt | Backend::Off => return None,
        };
        (!sockets.is_empty()).then(|| Gap { sockets: format!("{} sockets", sockets.join(" or ")), cure })
    }

    /// Fails if a test's `failure` comes of a gap in the sandbox.
    pub fn require_not_to_blame(&self, failure: &str) -> Result<()> {
        if let Some(file) = self.stumbling_block(failure) {
            let (file, name) = (file.display(), self.describe());
            let cause = format!(
                "a tool looked above the task and found {file}, which this machine's sandbox ({name}) cannot hide"
            );
            return Err(
                Exit::NotReady.because(cause, "Move the task directory out of that project, or use bubblewrap.")
            );
        }
        let is_refusal = |line: &&str| REFUSALS.iter().any(|words| line.to_lowercase().contains(words));
        let Some((gap, line)) = self.gap().zip(failure.lines().find(is_refusal)) else { return Ok(()) };
        let (name, said) = (self.describe(), clip(line.trim(), 300));
        let cause = format!("a test needs {}, which this machine's sandbox ({name}) refuses: {said}", gap.sockets);
        Err(Exit::NotReady.because(cause, gap.cure))
    }

    /// Landlock refuses to open a file above the task, but shows that it is there.
    fn stumbling_block(&self, failure: &str) -> Option<PathBuf> {
        let is_landlock = matches!(self.backend, Backend::Landlock(_));
        let above = self.task_root().ancestors().skip(1).filter(|_| is_landlock);
        let is_refusal = failure.to_lowercase().contains("permission denied");
        let mut files = above.flat_map(|folder| SOUGHT_UPWARD.map(|name| folder.join(name)));
        files.find(|file| is_refusal && failure.contains(&*file.to_string_lossy()) && file.exists())
    }

    pub(super) fn wrap(&self, command: &Command, is_dialogue: bool) -> Result<std::process::Command> {
        let (view, temporary_mb) = (|| self.machine.view_for(command), self.limits.temporary_mb);
        let mut folders: Vec<PathBuf> = command.writable.iter().chain([&command.scratch]).cloned().collect();
        let (mut prefix, mut confinement, mut temporary) = (Vec::new(), Confinement::None, command.scratch.as_path());
        match &self.backend {
            Backend::Bubblewrap(bubblewrap) => {
                // An installer may unpack more than memory should hold.
                if command.registries.is_empty() {
                    temporary = Path::new("/tmp");
                }
                if command.network && !bubblewrap.is_setuid() {
                    confinement = Confinement::AbstractSockets;
                }
                folders.extend(TEMPORARY_FOLDERS.map(PathBuf::from));
                prefix = bubblewrap.arguments(command, &view(), temporary_mb);
            }
            &Backend::Landlock(closed) => {
                let (network, has_namespaces) =
                    (if command.network { Network::Open } else { closed }, closed == Network::Private);
                folders.push("/dev/shm".into());
                confinement = Confinement::Landlock { rules: view().rules, network, has_namespaces, temporary_mb };
            }
            Backend::Seatbelt => prefix = seatbelt::arguments(&view().rules, command.network),
            Backend::Off => {}
        }
        let wants_short_folder = matches!(self.backend, Backend::Landlock(_)) && command.registries.is_empty();
        let (limits, shuns_root) = (self.limits, command.shuns_root);
        let terms = Terms { confinement, limits, folders, wants_short_folder, is_dialogue, shuns_root };
        let mut wrapped = std::process::Command::new(&self.supervisor);
        wrapped.args([supervisor::ARGUMENT, &serde_json::to_string(&terms)?]).args(prefix).args(&command.argv);
        wrapped.current_dir(&command.cwd).env_clear().env("HOME", &command.scratch).env("LANG", "C.UTF-8");
        wrapped.envs(command.env.iter().cloned()).env("TMPDIR", temporary);
        Ok(wrapped)
    }
}
