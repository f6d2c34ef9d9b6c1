//! Changes a plan in place, for a request or an edit of the PRD. All else in task.yaml keeps its words and layout.

use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{declined, no_plan, replace_plan, survey::RepositoryFacts};
use crate::agent::{AgentPool, Profile, Tool, Toolbox, tools};
use crate::config::Role;
use crate::git::Store;
use crate::project::{Base, ReadOnlyTools, Spec};
use crate::spec::{Module, Plan, Prd};
use crate::util::error::Exit;
use crate::util::fs::write_atomic;
use crate::util::secret::redact;
use crate::util::task_dir::TaskDir;
use crate::util::text::{bullets, diff, fenced_block, one_line};
use crate::util::{template, yaml};

const AGAIN: &str = "Correct that, with `edit` if task.yaml is at fault, and answer with the forecast.";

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
        remember_prd(&self.after.dir, &self.after.prd)
    }
}

/// Notes that the plan is in line with this PRD.
pub fn remember_prd(dir: &TaskDir, prd: &Prd) -> Result<()> {
    write_atomic(&dir.internal("planned-prd.md"), redact(&prd.text).as_bytes())
}

/// How the PRD differs from the one that the plan was made for, if in more than its spacing.
pub fn prd_edit(dir: &TaskDir, plan: &Plan) -> Result<Option<String>> {
    let (path, Ok(planned)) = (Spec::prd_path(dir, plan), std::fs::read_to_string(dir.internal("planned-prd.md")))
    else {
        return Ok(None);
    };
    let now = path.exists().then(|| Prd::read(&path)).transpose()?;
    let now = now.map(|now| redact(&now.text).into_owned());
    Ok(now.filter(|now| one_line(now) != one_line(&planned)).map(|now| diff(&planned, &now, 3)))
}

/// Without a `request`, the PRD's edit is the reason. Nothing is saved.
pub async fn amend(dir: &TaskDir, plan: Plan, request: Option<&str>, pool: &AgentPool) -> Result<Amendment> {
    let (edit, prd_path) = (prd_edit(dir, &plan)?, Spec::prd_path(dir, &plan));
    let prd = if prd_path.exists() { Prd::read(&prd_path)? } else { Prd::default() };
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
    let values =
        json!({"repository": repository.transpose()?, "plan": before.plan.text, "request": request, "prd_edit": edit});
    files.insert("PRD.md".into(), store.add(redact(&before.prd.text).as_bytes())?);

    let profile = Profile {
        route: pool.settings.models.route(Role::Planner),
        system_prompt: include_str!("amend_system.md"),
        tools: &[Tool::Edit, Tool::Read, Tool::Search],
    };
    let draft = std::sync::Mutex::new(before.plan.text.clone());
    let mut editor = PlanEditor { reader: ReadOnlyTools { store: &store, files }, draft: &draft };
    let read = |answer: &str| match declined(answer) {
        Some(why) => Ok(Err(why)),
        None => accept(&before, &draft.lock().expect("no edit panics"), answer, request.is_some()).map(Ok),
    };
    let prompt = template::render(include_str!("amend_prompt.md"), values)?;
    let outcome = pool.open(Role::Planner, None, profile)?.ask_until(&prompt, &mut editor, AGAIN, read).await?;
    let (after, expected) = no_plan(outcome, "Try a stronger --planner-model, or edit task.yaml yourself.")?;
    if !Plan::read(dir).is_ok_and(|now| now.text == before.plan.text) {
        let cause =
            "task.yaml was edited while the planner was amending it, so your edit is kept and the planner's is not";
        return Err(Exit::NeedsPerson.because(cause, "Run the command again."));
    }
    Ok(Amendment { before: Arc::new(before), after: Arc::new(after), expected })
}

/// A whole plan is an answer too.
fn accept(before: &Spec, draft: &str, answer: &str, must_change: bool) -> Result<(Spec, Expected), String> {
    let whole =
        Some(fenced_block(answer, "modules:")).filter(|block| block.lines().any(|line| line.starts_with("modules:")));
    let forecast = || {
        yaml::parse(&fenced_block(answer, "files"))
            .map_err(|error| format!("The forecast is not the YAML asked for: {error}"))
    };
    let expected: Expected = if whole.is_some() { Expected::default() } else { forecast()? };
    let invalid = |problems: String| format!("task.yaml is not valid now:\n{problems}");
    let plan = Plan::parse_in(&before.dir, whole.as_deref().unwrap_or(draft)).map_err(invalid)?;
    // A request or PRD can steer the planner, so it must not reach the settings or what runs the tests.
    let guarded = |plan: &Plan| {
        json!([
            plan.settings,
            plan.task.commands,
            plan.task.services,
            plan.task.repo,
            plan.task.source_prd,
            plan.task.name
        ])
    };
    let has_other_rounds = |module: &Module| {
        module.max_rounds_override != before.planned(&module.id).and_then(|old| old.max_rounds_override)
    };
    if guarded(&plan) != guarded(&before.plan) || plan.modules.iter().any(has_other_rounds) {
        return Err("Leave `runtime`, `budget`, `max_rounds_override`, and the task's `name`, `commands`, `repo` and \
                    `source_prd` as they were."
            .into());
    }
    let after = Spec::new(&before.dir, plan, Prd::parse(before.prd.text.clone()))
        .map_err(|problems| invalid(bullets(&problems)))?;
    let has_owner = |file: &&String| {
        [before, &after].iter().any(|spec| spec.plan.modules.iter().any(|module| spec.may_deliver(module, file)))
    };
    let is_shared = |file: &&String| after.packages.is_reserved(file) || *file == "task.yaml";
    if let Some(file) = expected.files.iter().find(|file| !has_owner(file) && !is_shared(file)) {
        return Err(format!("No module owns {file}."));
    }
    let files: Vec<String> = expected.files.iter().filter(has_owner).cloned().collect();
    if must_change && files.is_empty() && after.plan.text == before.plan.text {
        return Err("Nothing would change: task.yaml is as it was, and the forecast names no file.".into());
    }
    Ok((after, Expected { files, ..expected }))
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
