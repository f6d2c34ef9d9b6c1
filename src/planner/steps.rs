//! Planning in steps: a short outline, then each module's items and contract side by side, in copies of that conversation.

use anyhow::Result;
use futures_util::future::try_join_all;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::accept::entries;
use super::{PlanRequest, mend};
use crate::agent::{AgentPool, NoTools, Opening, Profile};
use crate::config::Role;
use crate::spec::Item;
use crate::syntax::Languages;
use crate::toolchain::ecosystems::is_setting;
use crate::util::text::{estimate_tokens, fenced_block};
use crate::util::{template, yaml};

/// Keys that only let the modules' planners agree with each other.
const FOR_THE_NEXT_STEP: [&str; 2] = ["offers", "statements"];
const MAX_MODULES: usize = 200;

/// What the second step adds to a module.
#[derive(Deserialize)]
struct Details {
    acceptance: Vec<Item>,
    contract: Option<IndexMap<String, String>>,
}

/// An existing repository's planner explores, and a copy of its conversation would lack what it has read.
pub fn are_worthwhile(request: &PlanRequest, pool: &AgentPool, profile: &Profile) -> bool {
    request.repo.is_none()
        && estimate_tokens(request.prd.text.len()) >= pool.settings.runtime.plan_in_steps_from_tokens
        && profile.route.is_deepseek()
        && pool.agent.can_copy_conversations(&profile.route)
}

/// The outline, unless the text is a whole plan or no plan at all.
pub fn outline(text: &str) -> Option<Value> {
    let outline: Value = yaml::parse(text).ok()?;
    let modules = outline["modules"].as_array().filter(|modules| (1..=MAX_MODULES).contains(&modules.len()))?;
    modules.iter().all(|module| module["id"].is_string() && module["acceptance"].is_null()).then_some(outline)
}

/// The whole plan's text, or what was last wrong with a module's details.
pub async fn fill_in(
    mut outline: Value,
    opening: &Opening,
    pool: &AgentPool,
    profile: &Profile,
) -> Result<Result<String, String>> {
    let ask = async |module: Value| {
        let mut conversation = pool.open(Role::Planner, None, profile.clone())?;
        conversation.continue_from(opening.clone());
        let prompt = template::render(include_str!("details.md"), json!({"id": module["id"]}))?;
        conversation.ask_until(&prompt, &mut NoTools, "Answer with the whole YAML block again.", read).await
    };
    let asked = Vec::from_iter(entries(&mut outline, "modules").map(|module| ask(module.clone())));
    let details: Vec<Value> = match try_join_all(asked).await?.into_iter().collect() {
        Ok(details) => details,
        Err(complaint) => return Ok(Err(complaint)),
    };
    let mut background = Vec::from_iter(entries(&mut outline, "background").map(|id| id.take()));
    for (module, mut details) in entries(&mut outline, "modules").zip(details) {
        module
            .as_object_mut()
            .into_iter()
            .for_each(|entry| entry.retain(|key, _| !FOR_THE_NEXT_STEP.contains(&key.as_str())));
        for key in ["covers", "acceptance", "contract"].into_iter().filter(|key| !details[key].is_null()) {
            module[key] = details[key].clone();
        }
        background.extend(entries(&mut details, "background").map(Value::take));
    }
    if !background.is_empty() {
        outline["background"] = background.into();
    }
    yaml::render(&outline).map(Ok)
}

fn read(answer: &str) -> Result<Value, String> {
    let text = fenced_block(answer, "acceptance");
    let mut document = json!({"modules": [yaml::parse::<Value>(&text)?]});
    mend::shapes(&mut document);
    let value = document["modules"][0].take();
    let Details { acceptance, contract } =
        Details::deserialize(&value).map_err(|error| format!("It is not valid: {error}"))?;
    yaml::refuse_cut_sentences(&text, acceptance.iter().map(|item| item.text.as_str()).collect())?;
    let languages = Languages::of_any_repository();
    for (file, text) in contract.iter().flatten().filter(|(file, _)| !is_setting(file)) {
        if let Some(error) = languages.of_file(file).and_then(|language| language.contract_error(file, text)) {
            return Err(format!("The contract for {file} does not parse: {error}"));
        }
    }
    Ok(value)
}
