//! The work that can be started in the background, and the command line of each kind.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// What is to be done in a task directory. It has no place for a flag, so no front end can pass one on.
#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Order {
    /// Makes the task directory, and plans this specification there.
    New {
        prd: PathBuf,
    },
    /// Plans the task's own PRD, or amends the plan after an edit of it.
    Plan,
    Revise {
        request: String,
    },
    Run,
    Change {
        request: String,
        plan_only: bool,
    },
}

impl Order {
    pub(super) fn command(&self) -> &'static str {
        match self {
            Self::New { .. } => "new",
            Self::Plan => "plan-only",
            Self::Revise { .. } => "revise",
            Self::Run => "run",
            Self::Change { .. } => "change",
        }
    }

    /// Whatever a caller has written comes after `=` or `--`, where it cannot be taken for a flag.
    pub(super) fn arguments(&self, dir: &Path) -> Vec<OsString> {
        let flag = |name: &str, value: Option<&OsStr>| OsString::from_iter([name.as_ref(), value.unwrap_or_default()]);
        let (flags, operands): (Vec<OsString>, Vec<OsString>) = match self {
            Self::New { prd } => (
                vec![flag("--out=", dir.parent().map(Path::as_os_str)), flag("--name=", dir.file_name())],
                vec![prd.into()],
            ),
            Self::Plan | Self::Run => (Vec::new(), vec![dir.into()]),
            Self::Revise { request } => (Vec::new(), vec![request.into(), dir.into()]),
            // As an argument, the request would be read as a file if one had its name.
            Self::Change { plan_only, .. } => {
                (Vec::from_iter(plan_only.then(|| "--plan-only".into())), vec!["-".into(), dir.into()])
            }
        };
        [vec![self.command().into(), "--json".into()], flags, vec!["--".into()], operands].concat()
    }

    pub(super) fn input(&self) -> &str {
        if let Self::Change { request, .. } = self { request } else { "" }
    }
}
