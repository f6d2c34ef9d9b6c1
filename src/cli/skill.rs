use anyhow::Result;
use serde_json::json;

use super::output::Output;
use crate::util::error::Exit;

const SKILL: &str = include_str!("../../skills/autoknit/SKILL.md");

/// Print the skill that teaches your own coding agent to use autoknit
///
/// Save it as autoknit/SKILL.md in that agent's folder of skills.
#[derive(clap::Args)]
pub struct SkillArgs {}

pub fn run(output: Output) -> Result<Exit> {
    output.verbatim(&json!({"name": "autoknit", "text": SKILL}), || SKILL.to_owned())?;
    Ok(Exit::Done)
}
