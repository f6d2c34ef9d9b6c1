//! A team's manifest.json. Unknown keys are ignored, as MoAI ignores ours.

mod fields;
mod read;
mod write;

pub use fields::Field;
pub use read::plain_name;

use crate::config::{Intensity, Tier};
use crate::project::{Dimension, Setup};
use crate::spec::Pattern;
use crate::util::text::slug;

/// Of the keys that autoknit adds.
pub const FORMAT: u64 = 1;
pub const MAX_SPECIALISTS: usize = 7;

/// How a team's specialists pass work among themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topology {
    Pipeline,
    FanOut,
    ExpertPool,
    ProducerReviewer,
    Supervisor,
    Hierarchy,
}

/// How a specialist is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primitive {
    SubAgent,
    DynamicWorkflow,
    Worktree,
    Goal,
    Adversarial,
}

pub const PATTERNS: [(&str, Topology); 6] = [
    ("Pipeline", Topology::Pipeline),
    ("Fan-out/Fan-in", Topology::FanOut),
    ("Expert Pool", Topology::ExpertPool),
    ("Producer-Reviewer", Topology::ProducerReviewer),
    ("Supervisor", Topology::Supervisor),
    ("Hierarchical Delegation", Topology::Hierarchy),
];
pub const PRIMITIVES: [(&str, Primitive); 5] = [
    ("sub-agent", Primitive::SubAgent),
    ("dynamic-workflow", Primitive::DynamicWorkflow),
    ("worktree", Primitive::Worktree),
    ("/moai goal", Primitive::Goal),
    ("adversarial-fan-out", Primitive::Adversarial),
];
pub const ISOLATIONS: [(&str, bool); 2] = [("none", false), ("worktree", true)];
pub const EFFORTS: [(&str, Intensity); 5] = [
    ("low", Intensity::Low),
    ("medium", Intensity::Medium),
    ("high", Intensity::High),
    ("xhigh", Intensity::Xhigh),
    ("max", Intensity::Max),
];
pub const MODELS: [(&str, Tier); 4] =
    [("inherit", Tier::Inherit), ("haiku", Tier::Haiku), ("sonnet", Tier::Sonnet), ("opus", Tier::Opus)];

/// How one of the tables above spells a value.
pub fn spelling<T: PartialEq>(table: &[(&'static str, T)], value: T) -> &'static str {
    table.iter().find(|(_, own)| *own == value).map_or("", |(name, _)| name)
}

/// A team's definition: its specialists, topology and pass criteria.
#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub name: String,
    pub domain: String,
    pub request: Option<String>,
    pub patterns: Vec<Topology>,
    pub members: Vec<Member>,
    pub contract: Vec<Dimension>,
    /// How the project is set up and checked, where that is not as its files say.
    pub project: Setup,
    pub companion_skills: Vec<String>,
    pub entry_command: String,
    pub runner: Option<String>,
    pub schedule: Option<Schedule>,
    pub learns: bool,
    /// What a sceptic's doubt needs in order to count.
    pub confidence_floor: f64,
    pub max_findings: usize,
}

/// A specialist, as the manifest describes it.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub role: String,
    pub description: String,
    pub agent_file: Option<String>,
    pub primitive: Primitive,
    pub is_isolated: bool,
    pub effort: Intensity,
    pub model: Tier,
    pub paths: Vec<Pattern>,
    pub is_read_only: bool,
    /// An earlier member.
    pub reports_to: Option<usize>,
    pub goal: Option<String>,
}

/// How often a team is to run by itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    pub interval: String,
    /// Cron, as opposed to a loop that ends with the session.
    pub persists: bool,
}

/// It can be a file's name, and never a path.
pub fn is_plain_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

impl Member {
    /// Its role in plain letters, or else its place in the list.
    pub fn id(&self, index: usize) -> String {
        let id = slug(&self.role).replace('_', "-");
        if is_plain_name(&id) && self.role.is_ascii() { id } else { format!("specialist-{}", index + 1) }
    }

    pub fn agent_name(&self, team: &str, index: usize) -> String {
        format!("hns-{team}-{}-specialist", self.id(index))
    }
}

impl Manifest {
    pub fn has(&self, pattern: Topology) -> bool {
        self.patterns.contains(&pattern)
    }
}
