//! The messages of a task's commits. In an existing repository they follow its style, and satisfy its hook.

use anyhow::Result;

use super::description::AS_THE_PRD_ASKS;
use super::inert::closing_nothing;
use crate::gates::TestCopy;
use crate::project::Project;
use crate::spec::Module;
use crate::util::error::Exit;
use crate::util::terminal_text::fit;
use crate::util::text::{bullets, one_line};

const WIDTH: usize = 72;
/// What the user waives it by.
const HOOK: &str = "commit-msg";
/// The usual first words of a request, with the type that Conventional Commits gives it. Anything else is a feature.
const TYPES: [(&str, &str); 6] = [
    ("fix", "fix"),
    ("stop", "fix"),
    ("correct", "fix"),
    ("document", "docs"),
    ("refactor", "refactor"),
    ("rename", "refactor"),
];

/// A message for each module, in turn.
pub async fn messages(project: &Project, modules: &[(&Module, bool)]) -> Result<Vec<String>> {
    let Some((existing, user)) =
        project.existing.as_ref().and_then(|existing| Some((existing, existing.user.as_ref()?)))
    else {
        return Ok(modules.iter().map(|(module, is_edited)| for_new_project(module, *is_edited)).collect());
    };
    let subjects = user.subjects(&project.base.commit);
    let mut messages: Vec<String> = modules.iter().map(|(module, _)| in_style(module, &subjects)).collect();
    if existing.hooks.iter().all(|(name, _)| *name != HOOK) || existing.memory()?.waived.contains(HOOK) {
        // A module's own message says what it first did, so a later change that would repeat it is named by its request.
        let built = project.base.branch(&project.spec).last_built();
        let earlier = built.and_then(|built| user.messages_since(&[&project.base.commit], &built).ok());
        if let Some((earlier, objective)) = earlier.zip(request_under_way(project)) {
            let later = in_style(&Module { objective, ..Module::default() }, &subjects);
            messages.iter_mut().filter(|message| earlier.contains(message)).for_each(|it| it.clone_from(&later));
        }
        return Ok(messages);
    }
    let copy = TestCopy::new(project, &project.base.files)?;
    let context = copy.command_context().await?;
    for (message, (module, _)) in messages.iter_mut().zip(modules) {
        context.tree.write(".git/COMMIT_EDITMSG", message.as_bytes(), false)?;
        let output = project
            .sandbox
            .run(&context.command_without_services().shell(".git/hooks/commit-msg .git/COMMIT_EDITMSG"))
            .await?;
        if !output.succeeded() {
            return Err(Exit::NeedsPerson.because(
                format!("the repository's {HOOK} hook refuses \"{}\", with {}", message.lines().next().unwrap_or_default(), output.summary()),
                format!("In task.yaml, give {} a `commit:` that it accepts. If the hook cannot run in the sandbox, `autoknit waive --only {HOOK}` does without it.", module.id),
            ));
        }
        // A hook may add to it, as Gerrit's does.
        *message = String::from_utf8_lossy(&context.tree.read(".git/COMMIT_EDITMSG")?).into_owned();
    }
    Ok(messages)
}

/// Its first sentence.
fn request_under_way(project: &Project) -> Option<String> {
    let change = project.journal.view(|state| state.change.clone()).filter(|change| change.actual.is_none())?;
    let sentence = change.request.lines().next()?.trim_start_matches(['#', ' ']).split(". ").next()?;
    (!sentence.is_empty() && change.request != AS_THE_PRD_ASKS).then(|| sentence.to_owned())
}

fn for_new_project(Module { id, name, objective, acceptance, .. }: &Module, is_edited_by_hand: bool) -> String {
    let items: Vec<String> = acceptance.iter().map(|item| format!("{}: {}", item.id, item.text)).collect();
    match is_edited_by_hand {
        true => format!("Take up hand edits to {} ({id})\n", one_line(name)),
        false => format!("Build {} ({id})\n\n{}\n\n{}\n", one_line(name), objective.trim(), bullets(&items)),
    }
}

/// The planner's own subject, or else the objective as most of the `earlier` subjects would put it.
fn in_style(module: &Module, earlier: &[String]) -> String {
    if let Some(given) = module.commit.as_deref().map(str::trim).filter(|given| given.contains('\n')) {
        return format!("{given}\n");
    }
    let objective = closing_nothing(&one_line(&module.objective));
    let subject = module.commit.as_deref().map(one_line).filter(|given| !given.is_empty()).unwrap_or_else(|| {
        let sentence = objective.split(". ").next().unwrap_or_default().trim_end_matches('.');
        let mostly =
            |is_so: fn(&str) -> bool| 2 * earlier.iter().filter(|subject| is_so(subject)).count() > earlier.len();
        let lower =
            sentence.chars().take(1).flat_map(char::to_lowercase).chain(sentence.chars().skip(1)).collect::<String>();
        let whole = if mostly(is_conventional) {
            format!(
                "{}: {lower}",
                TYPES.iter().find(|(word, _)| lower.starts_with(word)).map_or("feat", |(_, kind)| kind)
            )
        } else if mostly(|subject| subject.starts_with(char::is_lowercase)) {
            lower
        } else {
            sentence.to_owned()
        };
        fit(&whole, WIDTH)
    });
    let says_it_all = subject.to_lowercase().ends_with(objective.to_lowercase().trim_end_matches('.'));
    if says_it_all { format!("{subject}\n") } else { format!("{subject}\n\n{}\n", wrapped(&objective)) }
}

/// As `fix(parser)!: …`.
fn is_conventional(subject: &str) -> bool {
    let kind = subject.split_once(": ").and_then(|(start, _)| start.split(['(', '!']).next());
    kind.is_some_and(|kind| {
        "feat fix docs chore test refactor build ci perf style revert".split(' ').any(|known| known == kind)
    })
}

fn wrapped(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < WIDTH => *line += &format!(" {word}"),
            _ => lines.push(word.to_owned()),
        }
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_follows_the_earlier_ones() {
        let module = |commit: Option<&str>| Module {
            objective: "Fix the sum of no numbers.".into(),
            commit: commit.map(String::from),
            ..Module::default()
        };
        for (earlier, given, wanted) in [
            ("feat(cli): add x", None, "fix: fix the sum of no numbers\n"),
            ("add x", None, "fix the sum of no numbers\n"),
            ("Add x", None, "Fix the sum of no numbers\n"),
            ("Add x", Some("sum: allow none"), "sum: allow none\n\nFix the sum of no numbers.\n"),
        ] {
            assert_eq!(in_style(&module(given), &[earlier.into()]), wanted);
        }
        assert_eq!(in_style(&Module { objective: "Fix #3.".into(), ..module(None) }, &[]), "Fix (#3)\n");
        let long = in_style(&Module { objective: "Fix it all".to_owned() + &" again".repeat(20), ..module(None) }, &[]);
        assert_eq!(long.lines().next(), Some(&*format!("Fix it all{} …", " again".repeat(10))));
    }
}
