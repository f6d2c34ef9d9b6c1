//! Lets a user leave out `new`, or a team's name. A single word may be a slip, so it is never paid for as a request.

use std::ffi::OsString;

use anyhow::Result;
use clap::error::{ContextKind, ErrorKind};
use clap::{ArgMatches, Command};

use crate::harness::{Harness, ProjectDir};
use crate::util::error::{Exit, explain};

/// In a script without spaces, so many letters are more than a name.
const LETTERS_OF_A_PHRASE: usize = 4;

fn is_a_phrase(text: &str) -> bool {
    text.split_whitespace().nth(1).is_some()
        || text.chars().filter(|letter| console::measure_text_width(&letter.to_string()) > 1).count()
            >= LETTERS_OF_A_PHRASE
}

/// Parses the command line, and reads `harness "a request"` as `harness new "a request"`.
pub fn matches(program: Command, arguments: &[OsString]) -> Result<ArgMatches, clap::Error> {
    let error = match program.clone().try_get_matches_from(arguments) {
        Err(error) if matches!(error.kind(), ErrorKind::InvalidSubcommand | ErrorKind::UnknownArgument) => error,
        outcome => return outcome,
    };
    let command = arguments.iter().skip(1).position(|argument| !argument.to_string_lossy().starts_with('-'));
    let Some(after) = command.map(|index| index + 2).filter(|after| arguments[after - 1] == "harness") else {
        return Err(error);
    };
    let verbs = program.find_subcommand("harness").into_iter().flat_map(Command::get_subcommands);
    let verbs = Vec::from_iter(verbs.map(|verb| verb.get_name().to_owned()));
    // `harness "run crew tidy"` has its quotes in the wrong place.
    let is_a_request =
        |text: &str| is_a_phrase(text) && verbs.iter().all(|verb| text.split_whitespace().next() != Some(verb));
    let spelt_out = program.try_get_matches_from([&arguments[..after], &["new".into()], &arguments[after..]].concat());
    let request = match &spelt_out {
        Ok(all) => all.subcommand().and_then(|(_, harness)| harness.subcommand()?.1.get_one("request").cloned()),
        // Then the fault is in its flags, and that is the error to show.
        Err(_) => error.get(ContextKind::InvalidSubcommand).map(ToString::to_string),
    };
    if request.is_some_and(|text| is_a_request(&text)) { spelt_out } else { Err(error) }
}

/// What the arguments of `harness run` mean. A phrase on its own is a task, and a word is a team.
pub fn team_and_task<'a>(
    project_dir: &ProjectDir,
    typed: [Option<&'a String>; 2],
    needs_a_task: bool,
) -> Result<(Harness, Option<&'a String>)> {
    let usual = || project_dir.load(&project_dir.usual_team()?);
    match typed {
        [None, _] => Ok((usual()?, None)),
        [Some(name), Some(task)] => Ok((project_dir.load(name)?, Some(task))),
        [Some(task), None] if is_a_phrase(task) => Ok((usual()?, Some(task))),
        [Some(word), None] => {
            let name = project_dir.find(word).map_err(|error| {
                let failure = explain(&error);
                let hint = "A task of one word needs the team's name before it.";
                failure.exit.because(failure.cause, format!("{} {hint}", failure.next_step))
            })?;
            if needs_a_task {
                let next_step = format!("Say what to do, as in `autoknit harness run {name} \"add pagination\"`.");
                return Err(Exit::BadInput.because(format!("{name} was given no task"), next_step));
            }
            Ok((project_dir.load(&name)?, None))
        }
    }
}
