//! One round of a module: its authors' turns, what they settle between them, and the commit.

use anyhow::Result;
use futures_util::future::join_all;

use super::authors::{Author, are_two};
use super::dispute::{self, Ruling};
use super::turn::{Desk, Turn};
use super::workspace::ModuleWorktree;
use super::{finishing, rules, settings_fault};
use crate::agent::AgentPool;
use crate::git::{Files, Settled, on_top};
use crate::journal::{Authors, Cause, Event, FindingKind, Problem};
use crate::project::Project;
use crate::util::ModuleId;
use crate::util::fs::require_free_space;
use crate::util::text::{clip, labelled_lines, says_nothing};

/// A module of this size is drafted file by file.
const LINES_WORTH_MANY: u64 = 300;

pub async fn write(project: &Project, pool: &AgentPool, id: &ModuleId) -> Result<Event> {
    let module = project.module(id);
    project.specialist_for(&module).map_or(Ok(()), |specialist| project.assign(id, specialist))?;
    let state = project.state(id);
    // No executor is paid while a package that the plan names cannot be installed. A skeleton's manifests come later.
    if !project.spec.has_a_skeleton() && !project.spec.packages.wanted().is_empty() {
        project.installed_tools().await?;
    }
    let machine = rules::machine(project, &module).await?;
    let workspace = ModuleWorktree::open(project, &module)?;
    let before = workspace.keep_what_is_there()?;
    let desk = Desk {
        project,
        pool,
        state: &state,
        machine: &machine,
        author: Author::Sole,
        share: None,
        workspace: &workspace,
        files: &before.own,
    };

    let (turns, mut after, authors) = if are_two(project, &module, &state)? {
        write_apart(desk).await?
    } else {
        let turn = desk.take_turn(None).await?;
        (vec![turn], workspace.settle()?, Authors::One)
    };

    require_free_space(project.spec.dir.root())?;
    if let Some(why) = turns.iter().find_map(|turn| turn.capped.as_ref())
        && after.own == before.own
    {
        return Ok(Event::Blocked(Cause::Environment.because(format!("the executor wrote nothing. {why}"))));
    }
    let undeleted = project.base.lost_claims(&project.module(id), &after.own).into_keys();
    after.dropped.extend(undeleted.map(|path| format!("the deletion of {path} (a claimed file stays)")));
    let finished = finishing::finished(project, &project.module(id), &workspace.beside(), after.own.clone())?;
    project.store.update(&workspace.worktree.folder, &after.own, &finished)?;
    let commit = workspace.worktree.commit(&finished, &format!("{id}: round {}", state.escalation.extra_rounds + 1))?;
    let _ = std::fs::remove_dir_all(project.spec.dir.tests_worktree(id));
    // The same files keep the same commit, and with it their verdict.
    let unchanged = state.commit.clone().filter(|last| project.store.files(last).is_ok_and(|files| files == finished));
    turns.iter().try_for_each(|turn| settings_fault::pass_on(project, &module, &turn.answer))?;
    let dropped = before.dropped.iter().chain(turns.iter().flat_map(|turn| &turn.dropped)).chain(&after.dropped);
    Ok(Event::Written {
        commit: unchanged.unwrap_or(commit),
        dropped: dropped.take(50).cloned().collect(),
        foreign_reads: turns.iter().flat_map(|turn| &turn.foreign_reads).take(50).cloned().collect(),
        fault: turns.iter().find_map(|turn| reported_fault(&turn.answer)),
        authors,
    })
}

/// Returns the turns, and the worktree with each author's share as that author left it.
async fn write_apart(desk: Desk<'_>) -> Result<(Vec<Turn>, Settled, Authors)> {
    let Desk { project, state, workspace, .. } = desk;
    let id = &state.node.id;
    let share = |author: Author, files: &Files| {
        let (module, mut files) = (project.module(id), files.clone());
        files.retain(|path, _| author.may_write(&project.spec, &module, path));
        files
    };
    // What is new among the tests after an interrupted turn may be the doing of the code's author.
    let trusted = match state.work() {
        _ if state.writer.turn_steps == 0 => desk.files.clone(),
        Some(commit) => project.store.files(commit)?,
        None => project.base.share(&project.spec, &project.module(id)),
    };
    let old_tests = share(Author::Tests, &trusted);
    let apart = workspace.for_tests(&old_tests)?;
    let (coder, tester) =
        (Desk { author: Author::Code, ..desk }, Desk { author: Author::Tests, workspace: &apart, ..desk });
    let join = || -> Result<Settled> {
        let (code, tests) = (workspace.settle()?, apart.settle()?);
        let own = on_top(&share(Author::Code, &code.own), &share(Author::Tests, &tests.own));
        project.store.update(&workspace.worktree.folder, &code.own, &own)?;
        let is_undone =
            |(path, blob): &(&String, &_)| own.get(*path) != Some(blob) && old_tests.get(*path) != Some(blob);
        let undone =
            code.own.iter().filter(is_undone).map(|(path, _)| format!("{path} (only the tests' author may write it)"));
        let dropped = undone.chain(code.dropped.iter().cloned()).chain(tests.dropped).collect();
        Ok(Settled { own, dropped })
    };

    let module = project.module(id);
    let [code_shares, test_shares] = [Author::Code, Author::Tests].map(|author| author.shares(&project.spec, &module));
    let is_large_draft = state.commit.is_none() && module.lines() >= LINES_WORTH_MANY && module.first_block.is_none();
    if is_large_draft && code_shares.len() + test_shares.len() > 2 && !project.spec.is_a_change() {
        let shares = code_shares.iter().map(|it| (coder, it)).chain(test_shares.iter().map(|it| (tester, it)));
        let desks = Vec::from_iter(shares.map(|(desk, paths)| Desk { share: Some(paths), ..desk }));
        // After an interruption, what is written is not paid for again.
        let written = join()?.own;
        let is_written =
            |desk: &&Desk| state.writer.turn_steps > 0 && desk.paths().iter().all(|path| written.contains_key(path));
        let turns = join_all(
            desks.iter().filter(|desk| !is_written(desk)).map(|desk| desk.take_turn(None)).collect::<Vec<_>>(),
        )
        .await;
        return Ok((turns.into_iter().collect::<Result<_>>()?, join()?, Authors::Many));
    }

    let both = tokio::join!(coder.take_turn_if_due(), tester.take_turn_if_due());
    let (code_turn, tests_turn) = (both.0?, both.1?);
    let mut after = join()?;
    let objections = code_turn.as_ref().map(|turn| dispute::objections(&turn.answer)).unwrap_or_default();
    let has_failed =
        state.review.refusal.as_ref().is_some_and(|refusal| refusal.kinds.contains(&FindingKind::TestFailed));
    let has_fault = code_turn.as_ref().is_some_and(|turn| turn.answer.contains("FAULT"));
    // To leave the code as it is, with a test failing, is to object too.
    let is_disputed =
        !objections.is_empty() || has_failed && tests_turn.is_none() && after.own == *desk.files && !has_fault;
    let mut turns = Vec::from_iter(code_turn.into_iter().chain(tests_turn));
    if is_disputed && state.commit.is_some() {
        let tests_before = share(Author::Tests, &after.own);
        let turn = tester.take_turn(Some(&dispute::for_the_tests_author(state, &objections)?)).await?;
        after.own = join()?.own;
        let ruling = Ruling::read(&turn.answer, &objections, share(Author::Tests, &after.own) != tests_before);
        ruling
            .assumptions
            .iter()
            .try_for_each(|text| project.journal.record(Some(id), Event::Assumed { text: text.clone() }))?;
        turns.push(turn);
        if let Some(prompt) = ruling.for_the_codes_author() {
            turns.push(coder.take_turn(Some(&prompt)).await?);
            after.own = join()?.own;
        }
    }
    let authors = if share(Author::Tests, &after.own) == old_tests { Authors::Two } else { Authors::TwoWithNewTests };
    Ok((turns, after, authors))
}

fn reported_fault(answer: &str) -> Option<Problem> {
    labelled_lines(answer, "FAULT").find_map(|line| {
        let (kind, why) = line.trim_start_matches([':', ' ']).split_once(':')?;
        let cause = [("contract", Cause::Contract), ("upstream", Cause::Upstream)]
            .into_iter()
            .find(|(name, _)| kind.trim_matches([' ', '`', '*']).eq_ignore_ascii_case(name))?
            .1;
        let why = why.trim_matches([' ', '`', '*']);
        (!says_nothing(why)).then(|| cause.because(format!("the executor reports: {}", clip(why, 2000))))
    })
}
