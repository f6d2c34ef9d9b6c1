//! A team's manifest.json. Unknown keys are ignored, as MoAI ignores ours.

use std::cell::RefCell;

use serde_json::Value;

use super::fields::Field;
use crate::base::text::slug;
use crate::config::{Intensity, Tier};
use crate::plan::Pattern;
use crate::project::Dimension;

/// Of the keys that autoknit adds.
pub const FORMAT: u64 = 1;
pub const MAX_SPECIALISTS: usize = 7;
const MAX_ENTRIES: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topology {
    Pipeline,
    FanOut,
    ExpertPool,
    ProducerReviewer,
    Supervisor,
    Hierarchy,
}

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

#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub name: String,
    pub domain: String,
    pub request: Option<String>,
    pub patterns: Vec<Topology>,
    pub members: Vec<Member>,
    pub contract: Vec<Dimension>,
    pub companion_skills: Vec<String>,
    pub entry_command: String,
    pub runner: Option<String>,
    pub schedule: Option<Schedule>,
    pub learns: bool,
    /// What a sceptic's doubt needs in order to count.
    pub confidence_floor: f64,
    pub max_findings: usize,
}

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
}

impl Manifest {
    pub fn parse(text: &str) -> Result<Self, Vec<String>> {
        let value: Value = serde_json::from_str(text).map_err(|error| vec![format!("it is not JSON: {error}")])?;
        if !value.is_object() {
            return Err(vec!["it must be a JSON object".into()]);
        }
        let errors = RefCell::default();
        let manifest = Self::read(&Field::top(&value, &errors));
        Some(errors.into_inner()).filter(|errors| !errors.is_empty()).map_or(Ok(manifest), Err)
    }

    pub(super) fn read(top: &Field) -> Self {
        let format = top.at("autoknit_format");
        if format.value.as_u64().is_some_and(|version| version > FORMAT) {
            format.refuse("a newer autoknit wrote this; upgrade autoknit");
        }
        let (name, learning) = (plain_name(&top.at("name")), top.at("learning"));
        learning.given().map(Field::is_table);
        let (floor, most) = (learning.at("confidence_floor"), learning.at("max_findings_per_run"));
        let most =
            most.given().and_then(|_| most.expect(most.value.as_u64(), "a whole number")).filter(|most| *most > 0);
        let may_isolate =
            top.at("worktree_isolation").value.as_str().is_none_or(|word| !word.eq_ignore_ascii_case("none"));
        Self {
            domain: top.at("domain").text(),
            request: top.at("source_request").optional_text(),
            patterns: top.at("patterns").list(1, PATTERNS.len()).iter().map(|name| name.choice(&PATTERNS)).collect(),
            members: members(&top.at("specialists"), may_isolate),
            contract: contract(&top.at("sprint_contract")),
            companion_skills: top.at("companion_skills").list(0, MAX_ENTRIES).iter().map(plain_name).collect(),
            entry_command: top.at("entry_command").optional_text().unwrap_or(format!("/harness:{name}")),
            runner: top.at("runner_workflow").optional_text(),
            schedule: top.at("schedule").given().filter(|field| field.is_table()).map(schedule),
            learns: learning.at("enabled").flag(true),
            confidence_floor: floor.given().and_then(share).unwrap_or(0.7),
            max_findings: most.map_or(20, |most| most as usize),
            name,
        }
    }

    pub fn has(&self, pattern: Topology) -> bool {
        self.patterns.contains(&pattern)
    }
}

pub(super) fn plain_name(field: &Field) -> String {
    let name = field.value.as_str().map(str::trim).filter(|name| is_plain_name(name));
    field.expect(name, "a name of up to 64 letters, digits and hyphens").unwrap_or_default().to_owned()
}

fn share(field: &Field) -> Option<f64> {
    field.expect(field.value.as_f64().filter(|share| (0.0..=1.0).contains(share)), "a number from 0 to 1")
}

fn members(list: &Field, may_isolate: bool) -> Vec<Member> {
    let mut members: Vec<Member> = Vec::new();
    for entry in list.list(1, MAX_SPECIALISTS).iter().filter(|entry| entry.is_table()) {
        let (boss, file) = (entry.at("reports_to"), entry.at("agent_file"));
        let earlier = |role: String| members.iter().position(|other| other.role.eq_ignore_ascii_case(&role));
        let primitive = entry.at("primitive").choice(&PRIMITIVES);
        let is_isolated = entry.at("isolation").choice(&[("none", false), ("worktree", true)]);
        let member = Member {
            role: entry.at("role").text(),
            description: entry.at("description").optional_text().unwrap_or_default(),
            agent_file: file.optional_text().map(|path| self::path(&file, &path).into()),
            primitive,
            is_isolated: is_isolated && may_isolate || primitive == Primitive::Worktree,
            effort: entry.at("effort").choice(&EFFORTS),
            model: entry.at("model").choice(&MODELS),
            paths: entry.at("paths").list(0, MAX_ENTRIES).iter().map(|own| path(own, &own.text())).collect(),
            is_read_only: entry.at("read_only").flag(false),
            reports_to: boss
                .optional_text()
                .and_then(|role| boss.expect(earlier(role), "the role of an earlier specialist")),
            goal: entry.at("goal").optional_text(),
        };
        if member.agent_file.as_ref().is_some_and(|path| !path.is_empty() && !path.ends_with(".md")) {
            file.refuse("must be a Markdown file");
        }
        let id = member.id(members.len());
        let is_same = |(index, other): (usize, &Member)| other.role == member.role || other.id(index) == id;
        if !member.role.is_empty() && members.iter().enumerate().any(is_same) {
            entry.at("role").refuse(format!("{} is there twice", member.role));
        }
        members.push(member);
    }
    members
}

fn path(field: &Field, text: &str) -> Pattern {
    let path = Pattern::from(text);
    path.fault().filter(|_| !text.is_empty()).iter().for_each(|fault| field.refuse(format!("{text} {fault}")));
    path
}

fn contract(field: &Field) -> Vec<Dimension> {
    if !field.is_table() {
        return Vec::new();
    }
    let listed = field.at("dimensions").list(1, MAX_ENTRIES);
    let names: Vec<String> = listed.iter().map(Field::text).collect();
    let position = |name: &str| names.iter().position(|own| own.eq_ignore_ascii_case(name));
    // A misspelt name would silently switch a gate off.
    let require_known = |field: &Field, name: &str| {
        if position(name).is_none() && !name.is_empty() && !names.is_empty() {
            field.refuse(format!("{name} is not one of the dimensions"));
        }
    };
    let [thresholds, commands, criteria, must_pass] =
        ["thresholds", "commands", "criteria", "must_pass"].map(|key| field.at(key));
    for table in [&thresholds, &commands, &criteria] {
        table.keys().into_iter().for_each(|name| require_known(table, name));
    }
    let gates: Vec<String> = must_pass.list(0, MAX_ENTRIES).iter().map(Field::text).collect();
    gates.iter().for_each(|name| require_known(&must_pass, name));
    let dimension = |(index, name): (usize, &String)| {
        if !name.is_empty() && position(name) != Some(index) {
            listed[index].refuse(format!("{name} is there twice"));
        }
        let bar = thresholds.at(name);
        let (threshold, in_words) = threshold(&bar);
        let criterion: Vec<String> = criteria.at(name).optional_text().into_iter().chain(in_words).collect();
        let is_gate = gates.iter().any(|gate| gate.eq_ignore_ascii_case(name));
        Dimension {
            name: name.clone(),
            criterion: (!criterion.is_empty()).then(|| criterion.join("; ")),
            command: commands.at(name).optional_text(),
            threshold,
            // Without the list, a threshold would otherwise mean nothing.
            must_pass: is_gate || must_pass.given().is_none() && bar.given().is_some(),
        }
    };
    names.iter().enumerate().map(dimension).collect()
}

/// MoAI allows any value. One in words is a criterion that must be met in full.
fn threshold(field: &Field) -> (f64, Option<String>) {
    let Some(text) = field.value.as_str().map(str::trim) else {
        return (field.given().filter(|_| field.value != true).and_then(share).unwrap_or(1.0), None);
    };
    match text
        .trim_end_matches('%')
        .parse::<f64>()
        .map(|number| if text.ends_with('%') { number / 100.0 } else { number })
    {
        Ok(number) => {
            (field.expect((0.0..=1.0).contains(&number).then_some(number), "a number from 0 to 1").unwrap_or(1.0), None)
        }
        Err(_) => (1.0, Some(text.to_owned())),
    }
}

fn schedule(field: &Field) -> Schedule {
    field.at("mode").choice(&[("discovery-only", ())]);
    let persists = field.at("mechanism").choice(&[("cron", true), ("loop", false)]);
    Schedule { interval: field.at("interval").text(), persists }
}
