//! The text of a task's pull request: what was asked, what shows that it is done, and what is left to a person.

use anyhow::Result;

use super::inert;
use super::trace::{Trace, TracedItem};
use crate::journal::{State, Status, TestCounts};
use crate::project::Spec;
use crate::util::error::Exit;
use crate::util::secret::redact;
use crate::util::text::{clip, count, one_line};

/// The request of a first change that is too long to be repeated beside its PRD.
pub const AS_THE_PRD_ASKS: &str = "Do what the PRD asks.";
/// In a request that is made from a review. It is for the models alone.
pub const HOW_TO_READ_A_REVIEW: &str =
    " Praise and questions ask for no change, and a `suggestion` block is to replace the lines that its comment is on.";
/// GitHub takes 65,536 characters. GitLab takes more, but `glab` gets the text as one argument.
const MAX_BYTES: usize = 65_000;
/// Less than this would say too little.
const LEAST_BYTES: usize = 4000;
const MAX_ENTRY_BYTES: usize = 600;
const MAX_TITLE_CHARS: usize = 120;
const SHOWN_TESTS: usize = 5;
/// An update replaces what is between these lines, and keeps what people have written around them.
const MARKS: [&str; 2] = ["<!-- autoknit: an update replaces the text from here -->", "<!-- autoknit: to here -->"];

/// Each part is Markdown in which no word of a model or a PRD can act.
pub struct Description {
    summary: String,
    request: Vec<String>,
    assumptions: Vec<String>,
    evidence: Vec<String>,
    to_check: Vec<String>,
    cost: String,
}

/// The subject of a lone module's commit is in the repository's style.
pub fn title(spec: &Spec) -> String {
    let task = &spec.plan.task;
    let subject = if let [only] = &spec.plan.modules[..] { only.commit.as_deref() } else { None };
    let choices = subject.and_then(|it| it.trim().lines().next()).into_iter().chain([&*task.goal, &*task.name]);
    let chosen = choices.map(|it| one_line(&redact(it))).find(|it| !it.is_empty()).unwrap_or("Change".into());
    let sentence = chosen.split(". ").next().unwrap_or_default().trim_end_matches('.');
    inert::title(&console::truncate_str(sentence, MAX_TITLE_CHARS, "…")).chars().take(250).collect()
}

/// A forge may change line ends, and trims the text.
pub fn is_same(one: &str, other: &str) -> bool {
    one.trim().lines().eq(other.trim().lines())
}

impl Description {
    /// `later_commits` are on the branch, and were not when it was last tested.
    pub fn of(spec: &Spec, state: &State, later_commits: usize) -> Self {
        let trace = Trace::of(spec, state);
        Self {
            summary: summary(state, &trace),
            request: request(spec, state),
            assumptions: assumptions(spec, &trace),
            evidence: evidence(&trace),
            to_check: to_check(state, &trace, later_commits),
            cost: cost(state),
        }
    }

    /// The pull request's whole text, which is `earlier` so far. `closes` are the issues that the user has named.
    pub fn put_into(&self, earlier: &str, closes: &[u64]) -> Result<String> {
        let lines = Vec::from_iter(earlier.lines());
        let start = lines.iter().position(|line| line.trim_end() == MARKS[0]);
        let end = lines.iter().rposition(|line| line.trim_end() == MARKS[1]);
        let (mut above, below) = match start.zip(end).filter(|(start, end)| start < end) {
            Some((start, end)) => (lines[..start].join("\n"), lines[end + 1..].join("\n")),
            None => (lines.join("\n"), String::new()),
        };
        for closing in closes.iter().map(|number| format!("Closes #{number}")) {
            if above.lines().chain(below.lines()).all(|line| line.trim() != closing) {
                above = format!("{}\n\n{closing}", above.trim_end());
            }
        }
        let room = MAX_BYTES.saturating_sub(above.len() + below.len());
        if room < LEAST_BYTES {
            let cause = "what people have written in the pull request's text leaves no room for autoknit's";
            return Err(Exit::NeedsPerson.because(cause, "Shorten it, then run the command again."));
        }
        let parts = [above.trim_end(), MARKS[0], &self.within(room), MARKS[1], below.trim_start_matches('\n')];
        Ok(parts.join("\n\n").trim_matches('\n').to_owned() + "\n")
    }

    /// What a person must check gets its room first, and the evidence gets what is left.
    fn within(&self, room: usize) -> String {
        // For the headings, the marks and the lines that count what is left out.
        let mut left = room.saturating_sub(1000 + self.summary.len() + self.cost.len());
        let mut section = |heading: &str, entries: &[String], share: usize, if_none: &str| {
            let (mut text, limit) = (format!("## {heading}\n\n"), left / share);
            let sizes = entries.iter().scan(0, |size, entry| Some(*size + entry.len() + 1).inspect(|sum| *size = *sum));
            let shown = sizes.take_while(|size| *size <= limit).count();
            let body = entries[..shown].join("\n");
            left -= body.len();
            text += if entries.is_empty() { if_none } else { &body };
            if shown < entries.len() {
                text += &format!("\n\n*{} more did not fit here.*", entries.len() - shown);
            }
            text
        };
        let to_check = section("For a person to check", &self.to_check, 3, "Nothing beyond the diff itself.");
        let request = section("Request", &self.request, 4, "The plan was written without one.");
        let assumptions = section("Assumptions", &self.assumptions, 4, "None were recorded.");
        let evidence = section("Requirements and their evidence", &self.evidence, 1, "The plan has none.");
        let cost = format!("## Cost\n\n{}", self.cost);
        [self.summary.clone(), request, assumptions, evidence, to_check, cost].join("\n\n")
    }
}

fn cost(state: &State) -> String {
    let total = &state.tokens.total;
    format!(
        "{total}. The price includes {} more tokens that were read from the cache.",
        total.show(total.cache_read_tokens)
    )
}

fn summary(state: &State, trace: &Trace) -> String {
    let mut text = String::from("Written by models through autoknit.");
    if state.status != Status::Complete {
        text += " **The task is not complete.**";
    }
    if let Some(merge) = &state.merge {
        let tests = TestCounts { passed: merge.tests_passed, failed: merge.tests_failed, skipped: merge.tests_skipped };
        text += &format!(" At {}, {tests}.", merge.commit);
    }
    if trace.last_audit == "passed" {
        text += " A model also tried the result against the request, and no finding of its stands.";
    }
    text
}

/// The first change of a task that began with one is its PRD too.
fn request(spec: &Spec, state: &State) -> Vec<String> {
    let prd = spec.prd.text.trim();
    let later = state.requests.iter().chain(&spec.plan.revisions);
    let later = later.filter(|text| !prd.contains(text.as_str()) && *text != AS_THE_PRD_ASKS);
    let mut lines = inert::quotation(&redact(prd.strip_prefix("# Change\n\n").unwrap_or(prd)));
    for text in later {
        lines.push("\nThen:\n".into());
        lines.extend(inert::quotation(&redact(&text.replacen(HOW_TO_READ_A_REVIEW, "", 1))));
    }
    lines
}

fn assumptions(spec: &Spec, trace: &Trace) -> Vec<String> {
    let questions = spec.plan.questions.iter().map(|open| {
        let (lead, answer) = match &open.answer {
            Some(_) => ("Decided", open.correction().unwrap_or(&open.assumption)),
            None => ("Assumed", open.assumption.as_str()),
        };
        format!("- {} **{lead}:** {}", entry(&open.question), entry(answer))
    });
    let left_out =
        spec.plan.task.prediction_baseline.will_not_have.iter().map(|it| format!("- Out of scope: {}", entry(it)));
    questions.chain(trace.assumptions.iter().map(|it| format!("- {}", entry(it)))).chain(left_out).collect()
}

/// Each statement with the items that cite it, and then the items that cite none, as those of a later change.
fn evidence(trace: &Trace) -> Vec<String> {
    let (mut lines, has_citations) = (Vec::new(), trace.has_citations());
    for statement in trace.requirements.iter().filter(|it| has_citations && it.result != "background") {
        lines.push(format!("- **{}**: {}", in_words(&statement.result), entry(&statement.text)));
        lines.extend(statement.items.iter().map(|item| format!("  {}", item_line(item))));
    }
    lines.extend(trace.other_items.iter().map(item_line));
    lines
}

fn item_line(item: &TracedItem) -> String {
    let mut tests = Vec::from_iter(item.tests.iter().take(SHOWN_TESTS).map(|test| inert::code(&clip(test, 200))));
    tests.extend((item.tests.len() > SHOWN_TESTS).then(|| format!("and {} more", item.tests.len() - SHOWN_TESTS)));
    let tests = if tests.is_empty() { String::new() } else { format!(" ({})", tests.join(", ")) };
    format!("- **{}**: {}{tests}", in_words(&item.result), entry(&item.text))
}

fn in_words(result: &str) -> &'static str {
    match result {
        "proven" => "Proven",
        "tested" => "Tested",
        "ticked" => "Checked by a person",
        "manual" => "For a person",
        "unchecked" => "Not tested",
        "uncited" => "Not planned",
        "out_of_scope" => "Out of scope",
        "failing" => "Failing",
        "not_built" => "Not built",
        "not_done" => "Not done",
        _ => "Not shown",
    }
}

fn to_check(state: &State, trace: &Trace, later_commits: usize) -> Vec<String> {
    let mut lines = Vec::new();
    let mut add = |lead: &str, text: &str| lines.push(format!("- [ ] {lead}{}", entry(text)));
    if later_commits > 0 {
        add("", &format!("The branch has {} that autoknit has not tested.", count(later_commits, "later commit")));
    }
    if let Some(merge) = &state.merge {
        merge.findings.iter().for_each(|it| add("Not ready: ", it));
        merge.tests_removed.iter().for_each(|it| add("A test was removed: ", it));
        merge.trial.unchecked.iter().for_each(|it| add("Not checked: ", it));
    }
    for finding in state.last_audit.standing() {
        add("Fails in use: ", &format!("{} (`{}`)", finding.requirement, finding.command));
    }
    for item in trace.items().filter(|item| !["proven", "tested", "ticked"].contains(&item.result.as_str())) {
        add(if item.result == "manual" { "" } else { "No test shows: " }, &item.text);
    }
    if trace.has_citations() {
        let uncited = trace.requirements.iter().filter(|it| it.result == "uncited");
        uncited.for_each(|it| add("The plan does not cover: ", &it.text));
    }
    state.risks.iter().for_each(|it| add("Known risk: ", it));
    trace.remarks_from_use.iter().for_each(|it| add("Noticed in use: ", it));
    let survivors = trace.test_strength.iter().flat_map(|module| &module.score.survivors);
    survivors.for_each(|it| add("No test noticed a planted fault: ", it));
    lines
}

fn entry(text: &str) -> String {
    inert::line(&clip(&one_line(&redact(text)), MAX_ENTRY_BYTES))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_fits_keeps_what_people_wrote_and_can_be_put_in_again() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..60 {
            let mut list = || {
                let (length, width) = (random.choice([0, 3, 900]).unwrap(), random.choice([2, 300, 3000]).unwrap());
                vec![format!("- {}", "é".repeat(width)); length]
            };
            let (request, assumptions, evidence, to_check) = (list(), list(), list(), list());
            let text = Description { summary: "S".into(), request, assumptions, evidence, to_check, cost: "C".into() };
            let above = format!("Mine {}", "x".repeat(random.usize(1..60_000)));
            let first = text.put_into(&above, &[7]).unwrap();
            let edited = format!("{first}\nBelow.\n").replace('\n', "\r\n");
            let second = text.put_into(&edited, &[7]).unwrap();
            assert!(first.len() <= MAX_BYTES && second.len() <= MAX_BYTES);
            assert!(
                second.starts_with(&format!("{above}\n\nCloses #7\n\n{}", MARKS[0]))
                    && second.ends_with("\n\nBelow.\n")
            );
            assert!(is_same(&text.put_into(&second, &[]).unwrap(), &second) && second.contains("## Cost\n\nC"));
        }
    }
}
