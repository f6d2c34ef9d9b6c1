//! `task.commands` and `task.services`: how a project is set up and checked.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Shell commands, run at the top of the repository. Those that are left out are worked out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Commands {
    /// Installs the project's packages. Only this has the network.
    pub setup: OneOrMany,
    /// Rewrites files. Only what it does to the changed ones is kept.
    pub format: OneOrMany,
    pub build: OneOrMany,
    /// Linters, type checkers and checks of the format.
    pub lint: OneOrMany,
    pub test: OneOrMany,
    /// Where `test` leaves its JUnit reports, if not at `$AUTOKNIT_REPORT`.
    pub report: OneOrMany,
    /// Starts a server. Of several commands, the last is the server and the others prepare for it.
    pub start: OneOrMany,
    /// A URL on this machine that answers once the server is up.
    pub ready: OneOrMany,
}

impl Commands {
    pub fn named(&self) -> [(&'static str, &OneOrMany); 8] {
        let Self { setup, format, build, lint, test, report, start, ready } = self;
        [
            ("setup", setup),
            ("format", format),
            ("build", build),
            ("lint", lint),
            ("test", test),
            ("report", report),
            ("start", start),
            ("ready", ready),
        ]
    }

    /// Each key that is given takes the place of the one `under` it.
    pub fn over(&self, under: &Self) -> Self {
        let pick = |key: fn(&Self) -> &OneOrMany| key(if key(self).is_given() { self } else { under }).clone();
        Self {
            setup: pick(|commands| &commands.setup),
            format: pick(|commands| &commands.format),
            build: pick(|commands| &commands.build),
            lint: pick(|commands| &commands.lint),
            test: pick(|commands| &commands.test),
            report: pick(|commands| &commands.report),
            start: pick(|commands| &commands.start),
            ready: pick(|commands| &commands.ready),
        }
    }

    /// As `test: pytest`, a line for each command.
    pub fn lines(&self) -> Vec<String> {
        let of_key = |(key, commands): (&'static str, &OneOrMany)| {
            commands.iter().map(|command| format!("{key}: {command}")).collect::<Vec<_>>()
        };
        self.named().into_iter().flat_map(of_key).collect()
    }
}

/// A text or a list of them. An empty list says that there is none, where leaving the key out says nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a command in quotes, or a list of them")]
pub enum OneOrMany {
    #[default]
    NotGiven,
    One(String),
    Many(Vec<String>),
}

impl OneOrMany {
    pub fn is_given(&self) -> bool {
        *self != Self::NotGiven
    }
}

impl std::ops::Deref for OneOrMany {
    type Target = [String];

    fn deref(&self) -> &[String] {
        match self {
            Self::NotGiven => &[],
            Self::One(text) => std::slice::from_ref(text),
            Self::Many(texts) => texts,
        }
    }
}

impl From<Vec<String>> for OneOrMany {
    fn from(texts: Vec<String>) -> Self {
        if texts.is_empty() { Self::NotGiven } else { Self::Many(texts) }
    }
}

/// A throwaway server that is started for the tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TestService {
    Postgres,
    Redis,
}
