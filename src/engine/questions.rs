//! The questions that a plan rests on: asking them, and keeping the answers in task.yaml.

use anyhow::Result;
use async_trait::async_trait;

use super::Task;
use crate::planner::replace_plan;
use crate::spec::{AskedQuestion, Plan};
use crate::util::error::Exit;
use crate::util::task_dir::TaskDir;

/// A front end with a person at it.
#[async_trait]
pub trait Interviewer: Send + Sync {
    /// An empty answer accepts the assumption, and None leaves the question open.
    async fn ask(&self, question: &AskedQuestion) -> Result<Option<String>>;
}

/// None if there is no plan, or a broken one.
pub fn questions(dir: &TaskDir) -> Vec<AskedQuestion> {
    Plan::read(dir).map(|plan| plan.asked_questions()).unwrap_or_default()
}

/// An empty text accepts the assumption. Another answer has the plan amended when it is next used, and this says so.
pub fn answer_question(dir: &TaskDir, id: &str, text: &str) -> Result<bool> {
    let mut plan = Plan::read(dir)?;
    let is_meant = |asked: &AskedQuestion| asked.id.eq_ignore_ascii_case(id.trim()) || asked.id[1..] == *id.trim();
    let index = plan.asked_questions().iter().position(is_meant).ok_or_else(|| {
        Exit::BadInput.because(format!("the plan has no question {id}"), "See its questions with `autoknit decide`.")
    })?;
    let open = &mut plan.questions[index];
    let before = open.correction().map(String::from);
    open.answer = Some(if text.trim().is_empty() { open.assumption.clone() } else { text.trim().to_owned() });
    let is_news = open.correction() != before.as_deref();
    dir.refuse_links()?;
    replace_plan(dir, &Plan::text_with(&plan.text, "questions", &plan.questions)?).map(|()| is_news)
}

impl Task {
    /// With nobody to ask, the assumptions stand. Each answer is saved as it is given.
    pub(super) async fn ask_open_questions(&mut self) -> Result<()> {
        let Some(interviewer) = self.engine.interviewer.clone() else { return Ok(()) };
        let open = Vec::from_iter(self.plan()?.asked_questions().into_iter().filter(|it| it.answer.is_none()));
        if let Some(first) = open.first() {
            self.notifier().notify_of_question(first).await;
        }
        for question in &open {
            if let Some(text) = self.engine.unless_interrupted(interviewer.ask(question)).await? {
                answer_question(&self.dir, &question.id, &text)?;
                (self.plan, self.spec) = (Some(Plan::read(&self.dir)?), None);
            }
        }
        Ok(())
    }
}
