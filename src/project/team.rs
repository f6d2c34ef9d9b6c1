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
    pub domain: String,
    pub specialists: Vec<Specialist>,
    pub contract: Vec<Dimension>,
    pub order: WorkOrder,
    /// Who reviews a module that fits no specialist, by position.
    pub reviewers: Vec<usize>,
}

/// How a team's patterns have one specialist's work follow another's.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkOrder {
    InTurn,
    AtOnce,
    FirstThenAtOnce,
    /// As the work needs.
    Any,
}

/// A team's member, with its briefing and model resolved.
#[derive(Clone)]
pub struct Specialist {
    /// Its role in plain letters.
    pub id: String,
    pub role: String,
    pub description: String,
    /// Its prompt and its preloaded skills.
    pub briefing: String,
    pub route: Route,
    pub paths: Vec<Pattern>,
    pub writes: bool,
    /// It hands out work, so the planner follows its briefing.
    pub leads: bool,
    /// It is heard before a plan is made.
    pub advises: bool,
    /// Who reviews its modules, by position in the team.
    pub reviewers: Vec<usize>,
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
    /// The task is to make its command pass, so old complaints count too.
    #[serde(skip)]
    pub is_being_mended: bool,
}

impl Team {
    pub fn advisers(&self) -> impl Iterator<Item = &Specialist> {
        self.specialists.iter().filter(|specialist| specialist.advises)
    }

    pub fn reviewers_of<'a>(&'a self, author: Option<&'a Specialist>) -> impl Iterator<Item = &'a Specialist> {
        author.map_or(&self.reviewers, |author| &author.reviewers).iter().map(|&member| &self.specialists[member])
    }

    /// The writer that a plan means by this role.
    pub fn writer(&self, role: &str) -> Option<&Specialist> {
        let is_meant =
            |own: &&Specialist| [&own.role, &own.id].iter().any(|name| name.eq_ignore_ascii_case(role.trim()));
        self.specialists.iter().filter(|specialist| specialist.writes).find(is_meant)
    }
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
        Self { name: name.into(), criterion, command, threshold: 1.0, must_pass: true, is_being_mended: false }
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
    /// The writer that the plan names, or else the one whose paths hold most of the module, then the one whose field
    /// shares most words with it.
    pub fn specialist_for(&self, module: &Module) -> Option<&Specialist> {
        let team = self.team.as_ref()?;
        if let Some(named) = module.specialist.as_ref().and_then(|role| team.writer(role)) {
            return Some(named);
        }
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
        let writers = team.specialists.iter().filter(|specialist| specialist.writes);
        writers.rev().filter(|specialist| fit(specialist) > (0, 0)).max_by_key(|specialist| fit(specialist))
    }

    /// A note for each module whose `specialist` is no writer of the team.
    pub fn unknown_specialists(&self) -> Vec<String> {
        let unknown = |module: &Module| {
            let (team, role) = self.team.as_ref().zip(module.specialist.as_ref())?;
            let instead = self.specialist_for(module).map_or("the usual executor", |other| &other.role);
            let note = format!("{} has no writer {role}, so {} goes to {instead}", team.name, module.id);
            team.writer(role).is_none().then_some(note)
        };
        self.spec.plan.modules.iter().filter_map(unknown).collect()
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
