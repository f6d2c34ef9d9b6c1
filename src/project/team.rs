//! A specialist team, as the stages need it. `harness` reads it from a project's files.

use std::collections::HashSet;

use anyhow::Result;

use super::Project;
use crate::config::Route;
use crate::journal::{Event, How, Score};
use crate::spec::{Module, Pattern};
use crate::util::ModuleId;
use crate::util::text::{fingerprint, terms};

/// Words that say nothing of a field of work.
const COMMON_TERMS: [&str; 14] =
    ["and", "the", "for", "with", "that", "from", "into", "each", "src", "code", "file", "module", "write", "test"];

/// A specialist team, as a build uses it.
#[derive(Clone)]
pub struct Team {
    pub name: String,
    pub specialists: Vec<Specialist>,
    pub contract: Vec<Dimension>,
}

/// A team's member, with its briefing and model resolved.
#[derive(Clone)]
pub struct Specialist {
    pub role: String,
    pub description: String,
    /// Its prompt and its preloaded skills.
    pub briefing: String,
    pub route: Route,
    pub paths: Vec<Pattern>,
    pub writes: bool,
}

/// One of a team's pass criteria, scored by a command or by the auditor.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Dimension {
    pub name: String,
    /// What a reviewer looks for.
    pub criterion: Option<String>,
    pub command: Option<String>,
    pub threshold: f64,
    pub must_pass: bool,
}

impl Specialist {
    /// A team that was made from a PRD alone could not know that code goes under src/.
    fn holds(&self, path: &Pattern) -> bool {
        let unprefixed = Pattern::from(path.as_str().trim_start_matches("src/"));
        self.paths.iter().any(|own| own.meets(path) || own.meets(&unprefixed))
    }

    pub fn fingerprint(&self) -> String {
        fingerprint(&format!("{} {} {:?} {}", self.role, self.route.model, self.route.effort, self.briefing))
    }
}

impl Dimension {
    /// One that must be met in full.
    pub fn gate(name: &str, criterion: Option<String>, command: Option<String>) -> Self {
        Self { name: name.into(), criterion, command, threshold: 1.0, must_pass: true }
    }

    /// By a model.
    pub fn scored(&self, score: Option<f64>, reason: &str) -> Score {
        self.score_by(How::Judged, score, reason)
    }

    /// By a command.
    pub fn measured(&self, score: Option<f64>, reason: &str) -> Score {
        self.score_by(How::Run, score, reason)
    }

    pub fn not_applicable(&self, reason: &str) -> Score {
        self.score_by(How::NotApplicable, None, reason)
    }

    fn score_by(&self, how: How, score: Option<f64>, reason: &str) -> Score {
        Score {
            dimension: self.name.clone(),
            how,
            failed_before: false,
            score,
            threshold: self.threshold,
            must_pass: self.must_pass,
            by_command: how == How::Run,
            reason: reason.to_owned(),
            step: None,
        }
    }
}

impl Project {
    /// The writer whose paths hold most of the module, then the one whose field shares most words with it.
    pub fn specialist_for(&self, module: &Module) -> Option<&Specialist> {
        // Its code decides, not its tests or data.
        let languages = &self.spec.languages;
        let is_code = |path: &&Pattern| {
            let path = path.as_str();
            languages.is_source(path)
                || !languages.is_for_tests(path) && (path.ends_with(['/', '*']) || !path.contains('.'))
        };
        let code: Vec<&Pattern> = module.owns.iter().filter(is_code).collect();
        let owned = if code.is_empty() { module.owns.iter().collect() } else { code };
        let paths = owned.iter().map(|path| path.as_str());
        let asked: HashSet<String> =
            paths.chain([&module.name, &module.objective].map(String::as_str)).flat_map(terms).collect();
        let fit = |specialist: &Specialist| {
            let field: HashSet<String> = terms(&specialist.role).chain(terms(&specialist.description)).collect();
            let shared = field.intersection(&asked).filter(|term| !COMMON_TERMS.contains(&term.as_str()));
            (owned.iter().filter(|path| specialist.holds(path)).count(), shared.count())
        };
        let writers = self.team.iter().flat_map(|team| &team.specialists).filter(|specialist| specialist.writes);
        writers.rev().filter(|specialist| fit(specialist) > (0, 0)).max_by_key(|specialist| fit(specialist))
    }

    /// A session that began with another briefing is over, so an edit of a prompt reaches the next turn.
    pub fn assign(&self, id: &ModuleId, specialist: &Specialist) -> Result<()> {
        let briefing = specialist.fingerprint();
        match &self.team {
            Some(team) if self.state(id).writer.briefing != briefing => {
                let (team, specialist) = (team.name.clone(), specialist.role.clone());
                self.journal.record(Some(id), Event::Assigned { team, specialist, briefing })
            }
            _ => Ok(()),
        }
    }
}
