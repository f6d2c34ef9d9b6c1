//! The first page of help: the everyday commands with what they do, and the others only by name.

use clap::Command;

const EVERYDAY: [&str; 10] = ["demo", "new", "run", "change", "status", "logs", "decide", "diff", "pr", "doctor"];

pub const EXIT_CODES: &str = "\
Exit codes: 0 done and verified; 1 bad input or usage; 2 the environment is not
ready; 3 stopped for a person; 4 an internal fault; 130 interrupted.";

/// Completions and the reference are made from the whole list, so it is shortened only here.
pub fn shortened(program: Command) -> Command {
    let rank = |command: &Command| EVERYDAY.iter().position(|name| *name == command.get_name());
    let others = program.get_subcommands().filter(|command| rank(command).is_none());
    let others = Vec::from_iter(others.map(Command::get_name)).join(", ");
    let more = format!("More commands: {others}. Each has its own --help.\n\n{EXIT_CODES}");
    program.after_help(more).mut_subcommands(|command| match rank(&command) {
        Some(rank) => command.display_order(rank),
        None => command.hide(true),
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn the_first_page_is_short_and_names_every_command_with_the_everyday_ones_first() {
        let page = shortened(Cli::command()).term_width(80).render_help().to_string();
        let (described, named) = page.split_once("More commands:").unwrap();
        let rows = described.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        assert_eq!(Vec::from_iter(rows.filter(|name| !name.is_empty()).take(EVERYDAY.len())), EVERYDAY);
        let is_named = |command: &Command| EVERYDAY.contains(&command.get_name()) || named.contains(command.get_name());
        assert!(Cli::command().get_subcommands().all(is_named) && page.lines().count() < 45, "{page}");
    }
}
