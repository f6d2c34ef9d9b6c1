//! Reads agent files and skills, and makes of a harness the team that the stages work with.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::Value;

use super::Harness;
use super::manifest::{Topology, is_plain_name};
use super::project_dir::skill_path;
use crate::config::Settings;
use crate::project::{Specialist, Team, WorkOrder};
use crate::util::yaml;

/// Markdown with YAML front matter.
#[derive(Default)]
pub struct Document {
    front: String,
    pub body: String,
}

impl Document {
    pub fn parse(text: &str) -> Self {
        let mut lines = text.trim_start().lines();
        let is_rule = |line: &&str| line.trim_end() == "---";
        if lines.next().filter(is_rule).is_none() || !lines.clone().any(|line| is_rule(&line)) {
            return Self { front: String::new(), body: text.trim().to_owned() };
        }
        let front = lines.by_ref().take_while(|line| !is_rule(line)).collect::<Vec<_>>().join("\n");
        Self { front, body: lines.collect::<Vec<_>>().join("\n").trim().to_owned() }
    }

    /// Each key is read alone, since real files have descriptions that are not valid YAML.
    fn value(&self, key: &str) -> Value {
        let mut lines = self.front.lines().skip_while(|line| !line.starts_with(&format!("{key}:")));
        let first = lines.next().into_iter();
        let entry: Vec<&str> =
            first.chain(lines.take_while(|line| line.is_empty() || line.starts_with([' ', '-']))).collect();
        yaml::parse::<Value>(&entry.join("\n")).map_or(Value::Null, |table| table[key].clone())
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.value(key).as_str().map(String::from)
    }

    /// A YAML list, or names with commas between them.
    pub fn list(&self, key: &str) -> Option<Vec<String>> {
        match self.value(key) {
            Value::String(names) => Some(names.split(',').map(|name| name.trim().to_owned()).collect()),
            list => serde_json::from_value(list).ok(),
        }
    }
}

impl Harness {
    /// Empty if it is missing.
    pub(super) fn document(&self, path: &str) -> Result<Document> {
        Ok(if self.project_dir.has(path) {
            Document::parse(&self.as_the_manifest_has_it(path, self.project_dir.read(path)?)?)
        } else {
            Document::default()
        })
    }

    /// Those that the agent file lists, or else all the team's.
    pub(super) fn skills(&self, agent: &Document) -> Vec<String> {
        let skills = agent.list("skills").unwrap_or_else(|| self.manifest.companion_skills.clone());
        skills.into_iter().filter(|skill| is_plain_name(skill)).collect()
    }

    /// A specialist whose agent file is missing works from its description.
    pub fn team(&self, settings: &Settings) -> Result<Team> {
        let mut specialists = Vec::new();
        for (index, member) in self.manifest.members.iter().enumerate() {
            let agent = self.document(&self.agent_file(index))?;
            let own =
                [&agent.body, &member.description, &self.manifest.domain].into_iter().find(|text| !text.is_empty());
            let mut briefing = own.cloned().unwrap_or_default();
            for skill in self.skills(&agent) {
                let body = Some(self.document(&skill_path(&skill))?.body).filter(|body| !body.is_empty());
                briefing.extend(body.map(|body| format!("\n\n<skill name=\"{skill}\">\n{body}\n</skill>")));
            }
            let can_write = |tool: &String| ["write", "edit", "multiedit", "*"].contains(&tool.to_lowercase().as_str());
            specialists.push(Specialist {
                id: member.id(index),
                role: member.role.clone(),
                description: member.description.clone(),
                briefing,
                route: settings.specialist_route(member.model, member.effort),
                paths: member.paths.clone(),
                writes: !member.is_read_only
                    && !self.manifest.only_reviews(index)
                    && agent.list("tools").is_none_or(|tools| tools.iter().any(can_write)),
                leads: !self.manifest.reports(index).is_empty(),
                advises: false,
                reviewers: Vec::new(),
            });
        }
        Ok(self.with_duties(specialists))
    }

    /// What the patterns mean for `run` and `change`. One who only reads advises if it comes before every writer, and
    /// otherwise reviews.
    fn with_duties(&self, mut specialists: Vec<Specialist>) -> Team {
        let (manifest, is_a_pool) = (&self.manifest, self.manifest.has(Topology::ExpertPool));
        let first_writer = specialists.iter().position(|own| own.writes).unwrap_or(specialists.len());
        let mut later_readers = Vec::new();
        for (index, own) in specialists.iter_mut().enumerate().filter(|(index, _)| !manifest.only_reviews(*index)) {
            let only_reads = !own.writes && !own.leads;
            own.advises = is_a_pool || only_reads && index < first_writer;
            later_readers.extend((only_reads && index > first_writer).then_some(index));
        }
        let reviewers = |author: usize| {
            let all = manifest.reviewers(author).into_iter().flatten().chain(later_readers.iter().copied());
            Vec::from_iter(BTreeSet::from_iter(all))
        };
        specialists.iter_mut().enumerate().for_each(|(index, own)| own.reviewers = reviewers(index));
        let order = match (manifest.has(Topology::Pipeline), manifest.has(Topology::FanOut)) {
            (true, false) => WorkOrder::InTurn,
            (true, true) if first_writer == 0 => WorkOrder::FirstThenAtOnce,
            (_, true) => WorkOrder::AtOnce,
            (false, false) => WorkOrder::Any,
        };
        // As if it came after the last of them.
        let reviewers = reviewers(specialists.len().saturating_sub(1));
        let (name, domain, contract) = (self.name.clone(), manifest.domain.clone(), manifest.contract.clone());
        Team { name, domain, specialists, contract, order, reviewers }
    }
}
