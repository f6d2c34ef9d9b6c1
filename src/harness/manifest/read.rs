//! Reads a manifest, and finds all that is wrong with it.

use std::cell::RefCell;

use serde_json::Value;

use super::{
    EFFORTS, FORMAT, Field, ISOLATIONS, MAX_SPECIALISTS, MODELS, Manifest, Member, PATTERNS, PRIMITIVES, Primitive,
    Schedule, is_plain_name,
};
use crate::project::{Dimension, Setup};
use crate::spec::Pattern;

const MAX_ENTRIES: usize = 50;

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

    pub fn read(top: &Field) -> Self {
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
            project: project(&top.at("project")),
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
}

pub fn plain_name(field: &Field) -> String {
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
        let is_isolated = entry.at("isolation").choice(&ISOLATIONS);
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
    if !text.is_empty()
        && let Some(fault) = path.fault()
    {
        field.refuse(format!("{text} {fault}"));
    }
    path
}

/// Others' manifests may use the key for something else, so only its `commands` and `services` are read.
fn project(field: &Field) -> Setup {
    fn read<T: serde::de::DeserializeOwned>(field: &Field) -> Option<T> {
        serde_json::from_value(field.given()?.value.clone()).map_err(|error| field.refuse(error)).ok()
    }
    Setup { commands: read(&field.at("commands")).unwrap_or_default(), services: read(&field.at("services")) }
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
            is_being_mended: false,
        }
    };
    names.iter().enumerate().map(dimension).collect()
}

/// MoAI allows any value. One in words is a criterion that must be met in full.
fn threshold(field: &Field) -> (f64, Option<String>) {
    let Some(text) = field.value.as_str().map(str::trim) else {
        let share = if field.value == true { None } else { field.given().and_then(share) };
        return (share.unwrap_or(1.0), None);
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
