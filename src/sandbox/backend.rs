//! Chooses what confines commands on this machine, and turns a command into that sandbox's arguments.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::Command;
use super::supervisor::{self, Rules, Terms};
use crate::config::{SandboxChoice, Settings, credential_paths, private_paths};
use crate::util::error::Exit;

#[derive(Clone, Debug)]
pub struct Sandbox {
    backend: Backend,
    /// The autoknit binary, which doubles as the supervisor.
    supervisor: PathBuf,
    private: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Backend {
    Bubblewrap(PathBuf),
    /// Without a network namespace, all IP sockets are refused, loopback too.
    Landlock {
        namespace: bool,
    },
    Seatbelt,
    Off,
}

impl Sandbox {
    pub fn unconfined(supervisor: PathBuf) -> Self {
        Self { backend: Backend::Off, supervisor, private: Vec::new() }
    }

    /// The first sandbox that really runs a command here.
    pub async fn detect(settings: &Settings, supervisor: PathBuf) -> Result<Self> {
        let bubblewrap = which::which("bwrap").ok().map(Backend::Bubblewrap);
        let landlock = [true, false].map(|namespace| Backend::Landlock { namespace });
        let candidates: Vec<Backend> = match settings.runtime.sandbox {
            SandboxChoice::Off => return Ok(Self::unconfined(supervisor)),
            SandboxChoice::Auto if cfg!(target_os = "macos") => vec![Backend::Seatbelt],
            SandboxChoice::Auto => bubblewrap.into_iter().chain(landlock).collect(),
            SandboxChoice::Bubblewrap => bubblewrap.into_iter().collect(),
            SandboxChoice::Landlock => landlock.into(),
        };
        let scratch = tempfile::tempdir()?;
        let probe = Command::in_scratch(scratch.path(), Duration::from_secs(30)).args(["/bin/sh", "-c", ":"]);
        let mut reason = "bwrap is not installed".to_owned();
        for backend in candidates {
            let sandbox = Self { backend, supervisor: supervisor.clone(), private: private_paths(settings) };
            match sandbox.run(&probe).await? {
                output if output.succeeded() => return Ok(sandbox),
                output => reason = format!("{}: {}", sandbox.describe(), output.text.trim()),
            }
        }
        Err(Exit::NotReady.because(
            format!("nothing on this machine can confine agents and their tests ({reason})"),
            "Install bubblewrap. To run them unconfined, as in a throwaway container, set AUTOKNIT_SANDBOX=off.",
        ))
    }

    pub fn describe(&self) -> &'static str {
        match self.backend {
            Backend::Bubblewrap(_) => "bubblewrap",
            Backend::Landlock { namespace: true } => "Landlock",
            Backend::Landlock { namespace: false } => "Landlock, with no loopback for tests",
            Backend::Seatbelt => "Seatbelt",
            Backend::Off => "off: agents and tests can write anywhere",
        }
    }

    pub(super) fn wrap(&self, command: &Command, is_dialogue: bool) -> Result<std::process::Command> {
        let writable: Vec<PathBuf> = command.writable.iter().chain([&command.scratch]).cloned().collect();
        let credentials = if command.is_installer { Vec::new() } else { credential_paths() };
        let hidden = &[credentials, self.private.clone()].concat();
        let mut rules = None;
        let mut temporary = command.scratch.as_path();
        let prefix = match &self.backend {
            Backend::Bubblewrap(program) => {
                if !command.is_installer {
                    temporary = Path::new("/tmp");
                }
                bubblewrap_arguments(program, command, &writable, hidden)
            }
            Backend::Seatbelt => seatbelt_arguments(command, &writable, hidden),
            &Backend::Landlock { namespace } => {
                rules = Some(Rules { writable, hidden: hidden.to_vec(), network: command.network, namespace });
                Vec::new()
            }
            Backend::Off => Vec::new(),
        };
        let mut wrapped = std::process::Command::new(&self.supervisor);
        wrapped
            .args([supervisor::ARGUMENT, &serde_json::to_string(&Terms { rules, is_dialogue })?])
            .args(prefix)
            .args(&command.argv);
        wrapped.current_dir(&command.cwd).env_clear().env("HOME", &command.scratch).env("LANG", "C.UTF-8");
        wrapped.envs(command.env.iter().cloned()).env("TMPDIR", temporary);
        Ok(wrapped)
    }
}

/// Later mounts cover earlier ones: everything read-only, then the masks, then what is writable.
fn bubblewrap_arguments(program: &Path, command: &Command, writable: &[PathBuf], hidden: &[PathBuf]) -> Vec<OsString> {
    let mut arguments = vec![OsString::from(program)];
    let mut add = |flags: &str, paths: &[&Path]| {
        arguments
            .extend(flags.split(' ').map(OsStr::new).chain(paths.iter().map(|path| path.as_os_str())).map(Into::into));
    };
    add("--ro-bind / / --dev /dev --proc /proc --unshare-pid --unshare-ipc --die-with-parent --cap-drop ALL", &[]);
    if !command.is_installer {
        // Sockets stay usable on a read-only mount, and /tmp and /run are where other programs keep theirs.
        add("--tmpfs /tmp --tmpfs /run --ro-bind-try /run/current-system /run/current-system", &[]);
        let hidden_by_that = |path: &PathBuf| path.starts_with("/tmp") || path.starts_with("/run");
        // A link from elsewhere may lead there too.
        let visible = command
            .readable
            .iter()
            .filter_map(|path| Some(path.clone()).filter(hidden_by_that).or_else(|| path.canonicalize().ok()));
        for path in visible.filter(hidden_by_that) {
            add("--ro-bind-try", &[&path, &path]);
        }
    }
    match (command.network, Path::new("/etc/resolv.conf").canonicalize()) {
        (true, Ok(resolver)) => add("--ro-bind", &[&resolver, &resolver]),
        (true, Err(_)) => {}
        (false, _) => add("--unshare-net", &[]),
    }
    for path in hidden {
        add(if path.is_dir() { "--tmpfs" } else { "--ro-bind /dev/null" }, &[path]);
    }
    for path in writable {
        add("--bind", &[path, path]);
    }
    add("--chdir", &[&command.cwd]);
    add("--", &[]);
    arguments
}

/// Paths are passed as parameters, so that none is read as policy.
fn seatbelt_arguments(command: &Command, writable: &[PathBuf], hidden: &[PathBuf]) -> Vec<OsString> {
    let mut policy =
        String::from(r#"(version 1)(allow default)(deny file-write*)(allow file-write* (subpath "/dev"))"#);
    if !command.network {
        policy += r#"(deny network-outbound)(allow network-outbound (remote ip "localhost:*"))"#;
    }
    let mut arguments = vec![OsString::from("/usr/bin/sandbox-exec")];
    let rules = (hidden.iter().map(|path| ("deny file-read*", path)))
        .chain(writable.iter().map(|path| ("allow file-read* file-write*", path)));
    for (index, (rule, path)) in rules.enumerate() {
        policy += &format!(r#"({rule} (subpath (param "P{index}")))"#);
        let mut parameter = OsString::from(format!("-DP{index}="));
        parameter.push(path.canonicalize().unwrap_or_else(|_| path.clone()));
        arguments.push(parameter);
    }
    arguments.extend(["-p".into(), policy.into()]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_installer_cannot_see_the_private_folder_either() {
        let private = vec![PathBuf::from("/home/private")];
        let sandbox = Sandbox { backend: Backend::Bubblewrap("bwrap".into()), supervisor: "self".into(), private };
        let wrapped = sandbox.wrap(&Command { is_installer: true, ..Command::default() }, false).unwrap();
        assert!(wrapped.get_args().any(|argument| argument == "/home/private"));
    }
}
