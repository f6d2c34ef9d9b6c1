//! What a PRD leaves open, and what has been decided about it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Plan;
use crate::util::text::{bullets, one_line};

/// Something that the PRD leaves open or contradicts, and the assumption that the plan rests on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OpenQuestion {
    pub question: String,
    pub assumption: String,
    /// The user's. One that repeats the assumption accepts it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
}

/// A question as it is shown.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AskedQuestion {
    /// Q1, Q2…
    pub id: String,
    pub question: String,
    pub assumption: String,
    pub answer: Option<String>,
}

impl OpenQuestion {
    /// The user's answer, where it is not what was assumed.
    pub fn correction(&self) -> Option<&str> {
        self.answer
            .as_deref()
            .filter(|answer| !answer.trim().is_empty() && one_line(answer) != one_line(&self.assumption))
    }
}

impl Plan {
    pub fn asked_questions(&self) -> Vec<AskedQuestion> {
        let asked = |(number, OpenQuestion { question, assumption, answer })| AskedQuestion {
            id: format!("Q{number}"),
            question,
            assumption,
            answer,
        };
        (1..).zip(self.questions.clone()).map(asked).collect()
    }

    /// For every session. Accepting an assumption does not change it, and so reworks nothing.
    pub fn decisions(&self) -> String {
        let decided =
            |open: &OpenQuestion| format!("{} {}", open.question, open.correction().unwrap_or(&open.assumption));
        match Vec::from_iter(self.questions.iter().map(decided).chain(self.revisions.clone())) {
            all if all.is_empty() => String::new(),
            all => format!(
                "\n\nDecided since the PRD was written. Where it or an attachment differs, this holds:\n{}",
                bullets(&all)
            ),
        }
    }
}
