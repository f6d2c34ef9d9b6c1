//! GENERATE: a draft's files, at MoAI's paths, so that Claude Code has the team too.

use anyhow::Result;
use serde_json::json;

use super::analysis::ProjectAnalysis;
use super::design::{Draft, VERIFY};
use super::flow::{Duty, Flow};
use super::manifest::Manifest;
use super::project_dir::{AGENTS, command_path, skill_path, usual_manifest_path};
use super::snapshot::Edits;
use super::sync::marked;
use crate::util::template::render;
use crate::util::text::one_line;

pub(super) const VERIFY_DESCRIPTION: &str = "The commands that must succeed before work is handed on.";
const NO_TESTS: &str = "- Tests: none were found when this team was made. Put their command here.";

impl Draft {
    pub fn files(&self, analysis: &ProjectAnalysis) -> Result<Edits> {
        let manifest = &self.manifest;
        let full_name = |skill: &str| format!("hns-{}-{skill}", manifest.name);
        let tests = analysis.test_commands.iter().map(|command| format!("- Tests: `{command}` must pass.\n"));
        let tests = Some(tests.collect::<String>()).filter(|lines| !lines.is_empty());
        let recipe = format!("{}\n{}", marked(&recipe(manifest)?), tests.as_deref().unwrap_or(NO_TESTS));
        let verify = (VERIFY, VERIFY_DESCRIPTION, recipe.as_str());
        let skills =
            self.skills.iter().map(|skill| (skill.name.as_str(), skill.description.as_str(), skill.body.as_str()));
        let (mut files, mut companions) = (Vec::new(), Vec::new());
        for (name, description, body) in skills.chain([verify]) {
            let front = format!("name: {}\ndescription: {}", full_name(name), json!(one_line(description)));
            files.push((skill_path(&full_name(name)), format!("---\n{front}\n---\n\n{}\n", body.trim())));
            companions.push(full_name(name));
        }
        let has_recipe =
            !analysis.test_commands.is_empty() || manifest.contract.iter().any(|own| own.command.is_some());
        let document = Manifest { companion_skills: companions.clone(), ..manifest.clone() }.document();
        for (index, (prompt, skills)) in self.prompts.iter().enumerate() {
            let named =
                |name: &String| if companions.contains(&full_name(name)) { full_name(name) } else { name.clone() };
            let read_only = manifest.members[index].is_read_only || manifest.only_reviews(index);
            let skills: Vec<String> =
                skills.iter().map(named).chain((has_recipe && !read_only).then(|| full_name(VERIFY))).collect();
            let (name, member) = (agent_name(manifest, index), &document["specialists"][index]);
            let values =
                json!({"name": name, "member": member, "read_only": read_only, "skills": skills, "prompt": prompt});
            files.push((format!("{AGENTS}/{name}.md"), render(include_str!("agent.md"), values)?));
        }
        files.push((usual_manifest_path(&manifest.name), serde_json::to_string_pretty(&document)? + "\n"));
        files.push((command_path(&manifest.name), command(manifest)?));
        Ok(files.into_iter().map(|(path, text)| (path, Some(text.into_bytes()))).collect())
    }
}

fn agent_name(manifest: &Manifest, member: usize) -> String {
    manifest.members[member].agent_name(&manifest.name, member)
}

/// The lines of the skill `verify` that come from the manifest.
pub(super) fn recipe(manifest: &Manifest) -> Result<String> {
    let own = &manifest.project.commands;
    let values =
        json!({"contract": manifest.contract, "checks": ([&own.lint[..], &own.build].concat()), "tests": *own.test});
    Ok(inert(&render(include_str!("verify.md"), values)?))
}

/// Claude Code runs a command that follows an exclamation mark when it loads a file.
fn inert(text: &str) -> String {
    text.replace("!`", "! `").replace("```!", "``` !")
}

fn command(manifest: &Manifest) -> Result<String> {
    let values = json!({
        "name": manifest.name,
        "domain": one_line(&manifest.domain),
        "manifest": usual_manifest_path(&manifest.name),
        "steps": marked(&steps(manifest)?),
    });
    Ok(inert(&render(include_str!("command.md"), values)?))
}

/// The lines of the entry command that come from the manifest.
pub(super) fn steps(manifest: &Manifest) -> Result<String> {
    let agents = |members: Vec<usize>| {
        members.into_iter().map(|member| format!("`{}`", agent_name(manifest, member))).collect::<Vec<_>>()
    };
    let flow = Flow::of_manifest(manifest);
    let steps = flow.steps().into_iter().map(|step| {
        let duty = match step.duty {
            Duty::Work => "does its part",
            Duty::Advise => "advises, and changes nothing",
            Duty::Act => "does the task on that advice",
            Duty::Lead => "says who of its reports does what, and you delegate that",
            Duty::FanOut => "lists independent items, and then does each in a call of its own",
            Duty::Gather => "joins the results",
        };
        json!({
            "id": step.id,
            "agent": agent_name(manifest, step.member),
            "duty": duty,
            "after": step.dependencies,
            "isolated": manifest.members[step.member].is_isolated && step.duty != Duty::Advise,
            "reports": (step.duty == Duty::Lead).then(|| agents(manifest.reports(step.member))),
            "reviewers": agents(flow.reviewers(&step).into_iter().flatten().collect()),
        })
    });
    let values = json!({"steps": steps.collect::<Vec<_>>(), "contract": manifest.contract});
    Ok(inert(&render(include_str!("command_steps.md"), values)?))
}
