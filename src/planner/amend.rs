//! Changes a plan in place, for a request, a revision or an edit of the PRD. All else in task.yaml keeps its words and layout.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use super::accept::overreach;
use super::survey::RepositoryFacts;
use super::team::{self, Matter};
use super::{abridged, declined, describe_attachments, new_project, no_plan, planned_prd, replace_plan};
use crate::agent::{AgentPool, Profile, Tool, Toolbox, tools};
use crate::config::Role;
use crate::git::Store;
use crate::project::requirements::pictures_among;
use crate::project::{Base, ReadOnlyTools, Spec, Team};
use crate::spec::{Module, Numbering, OpenQuestion, Plan, Prd, Statement};
use crate::util::error::Exit;
use crate::util::secret::redact;
use crate::util::task_dir::TaskDir;
use crate::util::text::{bullets, clip, diff, fenced_block, one_line};
use crate::util::{template, yaml};

/// The planner can read the rest in PRD.md.
const MAX_STATEMENT_BYTES: usize = 200;

const AGAIN: &str = "Correct that, with `edit` if task.yaml is at fault, and answer with the forecast.";

const AGAIN_FOR_A_REVISION: &str = "Correct that with `edit`.";

/// Why a plan is amended.
#[derive(Clone, Copy)]
pub enum Reason<'a> {
    /// Of the PRD, an attachment or an answer.
    Edit,
    Change(&'a Prd),
    /// Nothing is built yet, so the plan may change in any way.
    Revision(&'a str),
}

/// The planner's forecast.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Expected {
    pub files: Vec<String>,
    pub symbols: Vec<String>,
    pub may_break: Vec<String>,
}

/// A plan before and after the planner has edited it.
pub struct Amendment {
    pub before: Arc<Spec>,
    pub after: Arc<Spec>,
    pub expected: Expected,
}

impl Amendment {
    pub fn difference(&self) -> String {
        diff(&self.before.plan.text, &self.after.plan.text, 2)
    }

    /// The old task.yaml is kept under .autoknit/.
    pub fn save(&self) -> Result<()> {
        if self.after.plan.text != self.before.plan.text {
            replace_plan(&self.after.dir, &self.after.plan.text)?;
        }
        planned_prd::remember(&self.after)
    }
}

/// Nothing is saved.
pub async fn amend(
    dir: &TaskDir,
    plan: Plan,
    reason: Reason<'_>,
    pool: &AgentPool,
    team: Option<&Team>,
) -> Result<Amendment> {
    let mut prd = Prd::of_task(dir, &plan.task)?;
    let edit = planned_prd::edit(dir, &plan, &prd).map(|edit| edit.lines);
    let (request, brought) = match reason {
        Reason::Edit => (None, None),
        Reason::Change(change) => (Some(change.text.trim()), Some(change)),
        Reason::Revision(sentence) => (Some(sentence), None),
    };
    let is_a_revision = matches!(reason, Reason::Revision(_));
    let mut added = brought.map_or(Vec::new(), |change| change.attachments.clone());
    added.retain(|new| !prd.attachments.iter().any(|old| old.name == new.name && old.fingerprint == new.fingerprint));
    prd = prd.with_added(added);
    let (before, store) = (Spec::unchecked(dir, plan, prd), Store::open_bare(&dir.store())?);
    let landed = pool.journal.view(|state| before.versions(state, |module| module.landed.as_ref()));
    let base = Base::of(&before, &store)?;
    let mut files = base.with_versions(&before, &store, landed)?;
    let topic = request.or(edit.as_deref()).unwrap_or_default();
    let repository = before.repository()?.map(|user| {
        RepositoryFacts { user: &user, base: &base, store: &store, files: &files, project: None }.prompt(
            dir,
            topic,
            &pool.settings,
        )
    });
    let shown = brought.or(is_a_revision.then_some(&before.prd));
    let whole = if is_a_revision { before.plan.modules.iter().collect() } else { abridged::touched(&before, topic) };
    let matter = brought.map(|change| Matter { text: &change.text, code: Some((&store, &files)) });
    let team = team::describe(team, matter, dir, pool).await?;
    let values = json!({
        "team": team,
        "repository": repository.or_else(|| is_a_revision.then(new_project::prompt)).transpose()?,
        "prd": is_a_revision.then(|| before.statements.mark(&before.prd.text)),
        "statements": (!is_a_revision && before.cites_statements()).then(|| statements_in_question(&before, &whole)),
        "plan": abridged::text(&before.plan.text, &whole),
        "request": request,
        "is_a_revision": is_a_revision,
        "attachments": shown.map(describe_attachments),
        "has_attachments": !before.prd.attachments.is_empty(),
        "prd_edit": edit,
    });
    files.insert("PRD.md".into(), store.add(redact(&before.statements.mark(&before.prd.text)).as_bytes())?);

    let profile = Profile {
        route: pool.settings.models.route(Role::Planner),
        system_prompt: if is_a_revision { include_str!("revise_system.md") } else { include_str!("amend_system.md") },
        tools: &[Tool::Edit, Tool::Read, Tool::Search],
    };
    let draft = std::sync::Mutex::new(before.plan.text.clone());
    let mut editor = PlanEditor { reader: ReadOnlyTools { store: &store, files }, draft: &draft };
    let read = |answer: &str| match declined(answer) {
        Some(why) => Ok(Err(why)),
        None => accept(&before, &draft.lock().expect("no edit panics"), answer, reason).map(Ok),
    };
    let prompt = template::render(include_str!("amend_prompt.md"), values)?;
    let mut conversation = pool.open(Role::Planner, None, profile)?;
    conversation.attach(pictures_among(shown.into_iter().flat_map(|prd| &prd.attachments)));
    let again = if is_a_revision { AGAIN_FOR_A_REVISION } else { AGAIN };
    let outcome = conversation.ask_until(&prompt, &mut editor, again, read).await?;
    let (after, expected) = no_plan(outcome, "Try a stronger --planner-model, or edit task.yaml yourself.")?;
    if !Plan::read(dir).is_ok_and(|now| now.text == before.plan.text) {
        let cause =
            "task.yaml was edited while the planner was amending it, so your edit is kept and the planner's is not";
        return Err(Exit::NeedsPerson.because(cause, "Run the command again."));
    }
    Ok(Amendment { before: Arc::new(before), after: Arc::new(after), expected })
}

/// Those that these modules cite, and those that an edit of the PRD has brought, changed or removed.
fn statements_in_question(spec: &Spec, modules: &[&Module]) -> Vec<String> {
    let (planned, now) =
        (Numbering::load(&spec.dir).unwrap_or_default().statements.texts, &spec.numbering.statements.texts);
    let items = modules.iter().flat_map(|module| &module.acceptance);
    let cited = HashSet::<&String>::from_iter(items.flat_map(|item| spec.statements.cited_by(item)).map(|it| &it.id));
    let line = |statement: &Statement| {
        let news = match (planned.get(&statement.id), now.get(&statement.id)) {
            (None, Some(_)) if !planned.is_empty() => " (new)",
            (Some(old), Some(new)) if old != new => " (reworded)",
            _ if cited.contains(&statement.id) => "",
            _ => return None,
        };
        Some(format!("[{}]{news} {}", statement.id, clip(&one_line(&statement.text), MAX_STATEMENT_BYTES)))
    };
    let gone = planned.keys().filter(|id| !now.contains_key(*id)).map(|id| format!("[{id}] (gone; no longer cite it)"));
    spec.statements.all.iter().filter_map(line).chain(gone).collect()
}

/// A whole plan is an answer too.
fn accept(before: &Spec, draft: &str, answer: &str, reason: Reason) -> Result<(Spec, Expected), String> {
    let whole =
        Some(fenced_block(answer, "modules:")).filter(|block| block.lines().any(|line| line.starts_with("modules:")));
    let forecast = || {
        yaml::parse(&fenced_block(answer, "files"))
            .map_err(|error| format!("The forecast is not the YAML asked for: {error}"))
    };
    let is_a_revision = matches!(reason, Reason::Revision(_));
    let expected: Expected = if whole.is_some() || is_a_revision { Expected::default() } else { forecast()? };
    let invalid = |problems: String| format!("task.yaml is not valid now:\n{problems}");
    let plan = Plan::parse_in(&before.dir, whole.as_deref().unwrap_or(draft)).map_err(invalid)?;
    let plan = with_the_users_words(plan, before, reason).map_err(invalid)?;
    // A request or PRD can steer the planner, so it must not reach the settings or what runs the tests. A revision
    // may do what the first plan might have done.
    let guarded = |Plan { task, settings, .. }: &Plan| {
        let once_built = (!is_a_revision || before.prd.sources.is_an_issue)
            .then(|| json!([task.commands, task.services, task.name]));
        json!([settings, task.repo, task.source_prd, once_built])
    };
    if let Some(fault) = overreach(&plan, Some(&before.plan)).filter(|_| is_a_revision) {
        return Err(invalid(fault));
    }
    let has_other_rounds = |module: &Module| {
        module.max_rounds_override != before.planned(&module.id).and_then(|old| old.max_rounds_override)
    };
    if guarded(&plan) != guarded(&before.plan) || plan.modules.iter().any(has_other_rounds) {
        return Err("Leave `runtime`, `budget`, `max_rounds_override`, and the task's `name`, `commands`, `repo` and \
                    `source_prd` as they were."
            .into());
    }
    let after = Spec::new(&before.dir, plan, before.prd.clone()).map_err(|problems| invalid(bullets(&problems)))?;
    let has_owner = |file: &&String| {
        [before, &after].iter().any(|spec| spec.plan.modules.iter().any(|module| spec.may_deliver(module, file)))
    };
    let is_shared =
        |file: &&String| after.packages.is_reserved(file) || after.is_attachment(file) || *file == "task.yaml";
    if let Some(file) = expected.files.iter().find(|file| !has_owner(file) && !is_shared(file)) {
        return Err(format!("No module owns {file}."));
    }
    let files: Vec<String> = expected.files.iter().filter(has_owner).cloned().collect();
    if matches!(reason, Reason::Change(_)) && files.is_empty() && after.plan.text == before.plan.text {
        return Err("Nothing would change: task.yaml is as it was, and the forecast names no file.".into());
    }
    Ok((after, Expected { files, ..expected }))
}

/// The planner cannot answer or revise for the user, or drop what they have said. Only a request overturns an answer.
fn with_the_users_words(plan: Plan, before: &Spec, reason: Reason) -> Result<Plan, String> {
    let (mut questions, mut revisions) = (plan.questions.clone(), before.plan.revisions.clone());
    let answered = Vec::from_iter(before.plan.questions.iter().filter(|known| known.answer.is_some()));
    if matches!(reason, Reason::Edit) {
        for open in &mut questions {
            let known = answered.iter().find(|known| known.question == open.question);
            *open = known.map_or(OpenQuestion { answer: None, ..open.clone() }, |known| (*known).clone());
        }
    }
    let is_dropped = |known: &&OpenQuestion| plan.questions.iter().all(|open| open.question != known.question);
    questions.extend(answered.into_iter().filter(is_dropped).cloned());
    if let Reason::Revision(sentence) = reason {
        revisions.push(sentence.to_owned());
    }
    let mut text = plan.text;
    for (key, now, wanted) in
        [("questions", json!(plan.questions), json!(questions)), ("revisions", json!(plan.revisions), json!(revisions))]
    {
        if now != wanted {
            text = Plan::text_with(&text, key, &wanted).map_err(|error| error.to_string())?;
        }
    }
    Plan::parse_in(&before.dir, &text)
}

struct PlanEditor<'a> {
    reader: ReadOnlyTools<'a>,
    draft: &'a std::sync::Mutex<String>,
}

#[async_trait]
impl Toolbox for PlanEditor<'_> {
    async fn call(&mut self, name: &str, input: &Value) -> Result<String> {
        let is_plan = input["file_path"].as_str().is_some_and(|path| path.trim_start_matches("./") == "task.yaml");
        ensure!(is_plan || name != "edit", "only task.yaml can be edited");
        if !is_plan {
            return self.reader.call(name, input).await;
        }
        let mut draft = self.draft.lock().expect("no edit panics");
        if name != "edit" {
            return Ok(tools::excerpt(draft.as_bytes(), input));
        }
        *draft = tools::edited(&draft, "task.yaml", input)?;
        Ok("ok\n".into())
    }
}
