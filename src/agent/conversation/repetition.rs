//! Notices a model that goes round in circles.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::util::text::fingerprint;

/// How often one call may be made, with no new call in between, before the model is told and before it is stopped.
const SAME_CALL: (usize, usize) = (3, 5);
/// The same for one result, with no file changed in between.
const SAME_RESULT: (usize, usize) = (10, 15);

/// Counts the calls and results that a turn has seen before.
#[derive(Default)]
pub struct Repetition {
    seen: HashSet<String>,
    calls: HashMap<String, usize>,
    results: HashMap<String, usize>,
}

/// Whether a model is getting anywhere.
#[derive(Debug, PartialEq)]
pub enum LoopState {
    Progress,
    Repeating,
    Stuck,
}

impl Repetition {
    pub fn note(&mut self, name: &str, input: &Value, result: &str) -> LoopState {
        // Models add arguments of their own to a command, such as a description.
        let call = fingerprint(&format!("{name}{}", input.get("command").unwrap_or(input)));
        let is_new = self.seen.insert(call.clone());
        if is_new {
            self.calls.clear();
            if matches!(name, "write" | "edit") && !result.starts_with("error") {
                self.results.clear();
            }
        }
        let count = |counts: &mut HashMap<String, usize>, key| *counts.entry(key).and_modify(|n| *n += 1).or_insert(1);
        let (calls, results) = (count(&mut self.calls, call), count(&mut self.results, fingerprint(result)));
        // Writing many files gives one result too, and so do many commands that print nothing.
        let is_silent = result == "ok\n" || is_new && result.trim() == "[exit code 0]";
        let results = if is_silent { 0 } else { results };
        if calls >= SAME_CALL.1 || results >= SAME_RESULT.1 {
            LoopState::Stuck
        } else if calls >= SAME_CALL.0 || results >= SAME_RESULT.0 {
            LoopState::Repeating
        } else {
            LoopState::Progress
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// How many of the calls, each a tool, its argument and its result, are made before the model is stopped.
    fn calls_allowed(call: impl Fn(usize) -> (&'static str, String, String)) -> Option<usize> {
        let mut repetition = Repetition::default();
        (0..300).map(call).position(|(name, argument, result)| {
            repetition.note(name, &json!({"command": argument}), &result) == LoopState::Stuck
        })
    }

    #[test]
    fn a_circle_of_any_length_is_stopped_whatever_it_prints() {
        for length in 1..10 {
            let allowed = calls_allowed(|step| ("bash", format!("test {}", step % length), format!("took {step} ms")));
            assert!(allowed.unwrap() <= 6 * length);
        }
        assert_eq!(calls_allowed(|step| ("bash", format!("ls # {step}"), "src".into())), Some(14));
        assert_eq!(calls_allowed(|step| ("edit", step.to_string(), "error: no such text".into())), Some(14));
    }

    #[test]
    fn testing_after_each_new_edit_is_progress() {
        let work = |step: usize| match step % 2 {
            0 => ("edit", step.to_string(), "ok\n".into()),
            _ => ("bash", "pytest".into(), "1 failed".into()),
        };
        assert_eq!(calls_allowed(work), None);
        assert_eq!(calls_allowed(|step| ("bash", format!("echo {step} >> a"), "[exit code 0]\n".into())), None);
    }
}
