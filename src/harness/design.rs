//! PLAN: one model call drafts a team, and the program validates it.

use std::cell::RefCell;

use anyhow::Result;
use serde_json::{Value, json};

use super::analysis::ProjectAnalysis;
use super::manifest::{Field, MAX_SPECIALISTS, Manifest, is_plain_name, plain_name};
use crate::agent::{AgentPool, NoTools, Profile};
use crate::config::Role;
use crate::git::{Files, Store};
use crate::planner::{declined, survey};
use crate::project::MAX_INSTRUCTION_BYTES;
use crate::util::error::Exit;
use crate::util::fs::write_atomic;
use crate::util::task_dir::TaskDir;
use crate::util::text::{bullets, clip, fenced_block};
use crate::util::{template, yaml};

const MIN_SPECIALISTS: usize = 3;
const MAX_SKILLS: usize = 12;
const MAX_README_BYTES: usize = 4000;
/// The program writes this skill, from the contract's commands.
pub(super) const VERIFY: &str = "verify";

/// A valid team that is not yet written to the project.
pub struct Draft {
    pub manifest: Manifest,
    /// By member: its prompt, and the names of its skills.
    pub(super) prompts: Vec<(String, Vec<String>)>,
    pub(super) skills: Vec<Skill>,
}

/// A skill file that is written beside a team.
pub(super) struct Skill {
    pub name: String,
    pub description: String,
    pub body: String,
}

/// Where the planner's answer waits for approval. The user may edit it.
pub fn draft_path(dir: &TaskDir) -> std::path::PathBuf {
    dir.root().join("team.yaml")
}

pub async fn plan(
    dir: &TaskDir,
    pool: &AgentPool,
    (store, files): (&Store, &Files),
    analysis: &ProjectAnalysis,
    request: &str,
) -> Result<()> {
    let survey = survey::describe(dir, store, files, "", request, &pool.settings)?;
    let document = |(path, most): (&str, usize)| Some(json!([path, clip(&store.text(*files.get(path)?).ok()?, most)]));
    let whole = ["PRD.md", "AGENTS.md", "CLAUDE.md"].map(|path| (path, MAX_INSTRUCTION_BYTES));
    let documents = whole.into_iter().chain([("README.md", MAX_README_BYTES)]).filter_map(document);
    let documents: Vec<Value> = documents.chain(survey["manifests"].as_array().cloned().unwrap_or_default()).collect();
    let values = json!({"analysis": analysis, "documents": documents, "survey": survey, "request": request});
    let prompt = template::render(include_str!("design_prompt.md"), values)?;
    let route = pool.settings.models.route(Role::Planner);
    let profile = Profile { route, system_prompt: include_str!("design_system.md"), tools: &[] };
    let read = |answer: &str| {
        let text = fenced_block(answer, "specialists");
        let invalid = |problems: Vec<String>| format!("The team is not valid:\n{}", bullets(&problems));
        declined(answer).map_or_else(
            || Draft::parse(&text, analysis).map(|_| Ok(text.clone())).map_err(invalid),
            |why| Ok(Err(why)),
        )
    };
    let again = "Answer with the whole corrected team in one YAML block.";
    match pool.open(Role::Planner, None, profile)?.ask_until(&prompt, &mut NoTools, again, read).await? {
        Ok(Ok(text)) => write_atomic(&draft_path(dir), text),
        Ok(Err(why)) => Err(Exit::BadInput
            .because(format!("the planner made no team: {}", clip(&why, 1000)), "Say what the team is for.")),
        Err(complaint) => Err(Exit::NeedsPerson.because(
            format!("the planner gave no valid team in three answers. {complaint}"),
            "Try a stronger --planner-model. Nothing was written to the project.",
        )),
    }
}

impl Draft {
    pub fn parse(text: &str, analysis: &ProjectAnalysis) -> Result<Self, Vec<String>> {
        let value: Value = yaml::parse(text).map_err(|error| vec![error])?;
        if !value.is_object() {
            return Err(vec!["it must be YAML with name, domain, patterns, specialists and sprint_contract".into()]);
        }
        let errors = RefCell::default();
        let top = Field::top(&value, &errors);
        // A set-up has the network, so only the user gives one.
        let manifest = Manifest { project: Default::default(), ..Manifest::read(&top) };
        if !manifest.name.is_empty() && !is_new_name(&manifest.name) {
            top.at("name").refuse(NAME_RULE);
        }
        let skill = |entry: &Field| Skill {
            name: plain_name(&entry.at("name")),
            description: entry.at("description").text(),
            body: entry.at("body").text(),
        };
        let listed = top.at("skills").list(0, MAX_SKILLS);
        let skills: Vec<Skill> = listed.iter().map(skill).collect();
        for (index, Skill { name, .. }) in skills.iter().enumerate() {
            if name == VERIFY
                || name.len() > 24
                || skills[..index].iter().any(|other| other.name.eq_ignore_ascii_case(name))
            {
                listed[index].at("name").refuse(format!("{name} is taken, or longer than 24 characters"));
            }
        }
        let is_known = |name: &String| skills.iter().any(|skill| skill.name == *name) || analysis.skills.contains(name);
        let skill_name =
            |field: &Field| field.expect(Some(field.text()).filter(is_known), "one of `skills`, or an existing skill");
        let entries = if manifest.members.is_empty() {
            Vec::new()
        } else {
            top.at("specialists").list(MIN_SPECIALISTS, MAX_SPECIALISTS)
        };
        let prompt = |entry: &Field| {
            entry.at("description").text();
            (entry.at("prompt").text(), entry.at("skills").list(0, MAX_SKILLS).iter().filter_map(skill_name).collect())
        };
        let prompts = entries.iter().map(prompt).collect();
        for dimension in manifest.contract.iter().filter(|own| own.command.is_none() && own.criterion.is_none()) {
            top.at("sprint_contract").refuse(format!("{} needs a command or a criterion", dimension.name));
        }
        let errors = errors.take();
        if errors.is_empty() { Ok(Self { manifest, prompts, skills }) } else { Err(errors) }
    }
}

pub const NAME_RULE: &str = "must be up to 32 lower-case letters, digits and hyphens, and start with a letter";

pub fn is_new_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    is_plain_name(name) && name.len() <= 32 && name.starts_with(char::is_alphabetic) && name.chars().all(is_allowed)
}
