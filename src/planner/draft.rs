//! The planner's plan so far. After a fault it answers with edits, since writing a plan again costs thousands of tokens.

use crate::util::text::{clip, fenced_block};

const MARKS: [&str; 3] = ["<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE"];

/// The text of a plan, as the planner knows it.
#[derive(Default)]
pub struct Draft {
    pub text: String,
    pub is_edited: bool,
}

impl Draft {
    /// Takes in a whole plan or edits. If one edit does not apply, none does.
    pub fn after(&mut self, answer: &str) -> Result<&str, String> {
        let edits = edits(answer)?;
        if !edits.is_empty() {
            let edited = edits.iter().try_fold(self.text.clone(), |text, (old, new)| replaced(&text, old, new));
            (self.text, self.is_edited) = (edited.map_err(|why| format!("{why} No edit was made."))?, true);
        } else if answer.contains("modules") || self.text.is_empty() {
            (self.text, self.is_edited) = (fenced_block(answer, "modules"), false);
        } else {
            return Err("The answer holds neither edits nor a plan.".into());
        }
        Ok(&self.text)
    }
}

fn edits(answer: &str) -> Result<Vec<(String, String)>, String> {
    let (mut lines, mut edits) = (answer.lines(), Vec::new());
    while lines.any(|line| line.trim() == MARKS[0]) {
        let mut up_to = |mark: &str| {
            let mut text = Vec::new();
            for line in lines.by_ref() {
                if line.trim() == mark {
                    return Ok(text.join("\n"));
                }
                text.push(line);
            }
            Err(format!("An edit lacks its line {mark}. No edit was made."))
        };
        edits.push((up_to(MARKS[1])?, up_to(MARKS[2])?));
    }
    Ok(edits)
}

fn replaced(text: &str, old: &str, new: &str) -> Result<String, String> {
    match text.matches(old).count() {
        1 if !old.is_empty() => Ok(text.replacen(old, new, 1)),
        times => Err(format!("This SEARCH text is in the plan {times} times, not once:\n{}\n", clip(old, 300))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(old: &str, new: &str) -> String {
        format!("```\n{}\n{old}\n{}\n{new}\n{}\n```\n", MARKS[0], MARKS[1], MARKS[2])
    }

    #[test]
    fn edits_apply_together_or_not_at_all() {
        let mut draft = Draft::default();
        draft.after("Here:\n```yaml\nmodules:\n  a: 1\n  b: 1\n```").unwrap();
        assert!(draft.after(&(edit("a: 1", "a: 2") + &edit("c", "d"))).unwrap_err().contains("0 times"));
        assert!(draft.after(&edit(": 1", ": 2")).unwrap_err().contains("2 times"));
        assert!(draft.after(edit("a: 1", "a: 2").split(MARKS[2]).next().unwrap()).unwrap_err().contains("lacks"));
        assert!(draft.after("Sorry.").unwrap_err().contains("neither"));
        assert_eq!(draft.after(&(edit("a: 1", "a: 2") + &edit("b: 1", "b: 3"))).unwrap(), "modules:\n  a: 2\n  b: 3\n");
    }
}
