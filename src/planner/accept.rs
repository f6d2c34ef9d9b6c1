//! Makes task.yaml of a planner's answer. A PRD can steer a planner, so what is the user's to say is never taken from it.

use std::path::Path;

use serde_json::{Value, json};

use super::{PlanRequest, mend, new_project};
use crate::config::steers_autoknit;
use crate::project::Spec;
use crate::spec::{Plan, Prd};
use crate::toolchain::{self, ecosystems};
use crate::util::task_dir::TaskDir;
use crate::util::text::bullets;
use crate::util::yaml;

/// A person can answer a handful. The planner is asked for fewer.
const MAX_QUESTIONS: usize = 7;

/// The checked plan and what was mended in it, or what to tell the planner.
pub fn accept(
    dir: &TaskDir,
    request: &PlanRequest,
    text: &str,
    users_settings: &Value,
) -> Result<(Spec, Vec<String>), String> {
    checked(dir, request, text, users_settings).map_err(|problems| format!("The plan is not valid:\n{problems}"))
}

fn checked(
    dir: &TaskDir,
    request: &PlanRequest,
    text: &str,
    users_settings: &Value,
) -> Result<(Spec, Vec<String>), String> {
    let written = yaml::parse::<Value>(text).ok().filter(|plan| plan["task"].is_object() && plan["modules"].is_array());
    let written =
        written.ok_or_else(|| Plan::parse(text).err().unwrap_or_else(|| "it needs `task` and `modules`".into()))?;
    if !written["task"]["repo"].is_null() && request.repo.is_none() {
        return Err("`repo` is for the user to set; leave it out.".into());
    }
    let mut document = written.clone();
    let mut mended = mend::shapes(&mut document);
    set_what_is_the_users(&mut document, dir, request, users_settings);
    let parsed =
        |document: &Value| Plan::parse(&rewritten(text, &written, document).map_err(|error| error.to_string())?);
    let plan = parsed(&document)?;
    // That fault shows only in the text as it was written.
    plan.refuse_cut_sentences(text)?;
    if plan.questions.iter().filter(|open| open.answer.is_none()).count() > MAX_QUESTIONS {
        return Err("keep only the 5 most important `questions`.".into());
    }
    mended.extend(mend::references(&mut document, &Spec::unchecked(dir, plan, request.prd.clone())));
    let plan = parsed(&document)?;
    overreach(&plan, None).map_or(Ok(()), Err)?;
    let spec = Spec::new(dir, plan, request.prd.clone()).map_err(|problems| bullets(&problems))?;
    Ok((spec, mended))
}

/// What a planner may not do, though a user may. What `before` had already is the user's.
pub fn overreach(plan: &Plan, before: Option<&Plan>) -> Option<String> {
    let mut owned = plan.modules.iter().flat_map(|module| &module.owns);
    if let Some(path) = owned.find(|path| steers_autoknit(path.as_str())) {
        return Some(format!("no module may own {}, from which autoknit takes settings.", path.as_str()));
    }
    let emptied = |plan: &Plan| {
        let commands = plan.task.commands.named().into_iter();
        Vec::from_iter(commands.filter(|(_, list)| list.is_given() && list.is_empty()).map(|(key, _)| key))
    };
    let users = before.map(emptied).unwrap_or_default();
    if let Some(key) = emptied(plan).into_iter().find(|key| !users.contains(key)) {
        return Some(format!("only the user may do without the repository's `{key}` commands; leave the key out."));
    }
    if plan.task.repo.is_none() { new_project::fault(plan) } else { None }
}

fn set_what_is_the_users(document: &mut Value, dir: &TaskDir, request: &PlanRequest, settings: &Value) {
    remove(document, &["runtime", "budget", "revisions"]);
    for (key, value) in settings.as_object().into_iter().flatten() {
        document[key] = value.clone();
    }
    entries(document, "modules").for_each(|module| remove(module, &["max_rounds_override"]));
    entries(document, "questions").for_each(|question| remove(question, &["answer"]));
    if let Some(decided) = request.decided() {
        let is_new = |asked: &Value| decided.questions.iter().all(|known| asked["question"] != known.question);
        let asked = entries(document, "questions").map(|asked| asked.clone()).filter(is_new);
        let questions = Vec::from_iter(decided.questions.iter().map(|known| json!(known)).chain(asked));
        for (key, list) in [("questions", json!(questions)), ("revisions", json!(decided.revisions))] {
            if list != json!([]) {
                document[key] = list;
            }
        }
    }
    if request.prd.sources.is_an_issue {
        without_commands(document);
    }
    let source = request.prd_path.strip_prefix(dir.root()).unwrap_or(&request.prd_path);
    let is_found_anyway = Prd::find(dir).as_ref() == Some(&request.prd_path);
    let is_named_rightly =
        document["task"]["source_prd"].as_str().map_or(is_found_anyway, |named| Path::new(named) == source);
    let text =
        |path: &Path| Some(path.to_string_lossy().into_owned()).filter(|text| !text.is_empty()).unwrap_or(".".into());
    let ours = [
        ("name", request.name.clone()),
        ("owner", request.owner.clone()),
        ("repo", request.repo.as_deref().map(text)),
        ("source_prd", (!is_named_rightly).then(|| text(source))),
    ];
    for (key, value) in ours.into_iter().filter(|(_, value)| value.is_some()) {
        document["task"][key] = value.into();
    }
}

/// An issue's author chooses no command. Only a language that nothing else can test keeps its `test`, which runs offline.
fn without_commands(document: &mut Value) {
    let modules = document["modules"].as_array().into_iter().flatten();
    let languages = modules.chain([&document["task"]]).filter_map(|entry| entry["language"].as_str());
    let is_unknown = languages
        .map(str::to_lowercase)
        .any(|name| toolchain::named(&name).is_none() && !ecosystems::is_known_language(&name));
    let test = document["task"]["commands"].get("test").filter(|_| is_unknown).cloned();
    remove(&mut document["task"], &["commands", "services"]);
    if let Some(test) = test {
        document["task"]["commands"] = json!({"test": test});
    }
}

pub fn entries<'a>(table: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    table.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
}

fn remove(table: &mut Value, keys: &[&str]) {
    table.as_object_mut().into_iter().for_each(|table| table.retain(|key, _| !keys.contains(&key.as_str())));
}

/// The parts that are as the planner wrote them keep their layout.
fn rewritten(text: &str, written: &Value, wanted: &Value) -> anyhow::Result<String> {
    if written.as_object().into_iter().flatten().any(|(key, _)| wanted.get(key).is_none()) {
        return yaml::render(wanted);
    }
    let mut changed = wanted.as_object().into_iter().flatten().filter(|(key, value)| written[key] != **value);
    changed.try_fold(format!("{}\n", text.trim_end()), |text, (key, value)| Plan::text_with(&text, key, value))
}
