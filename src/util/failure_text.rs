//! Finds the cause in what a failed test, command or service has said.

use super::terminal_text::harmless;
use super::text::{clip, one_line};

/// In a frame of a library or of the language itself.
const FOREIGN: [&str; 12] = [
    "node_modules",
    "node:",
    "<anonymous>)",
    "/snapshot/",
    "site-packages",
    "/lib/python",
    "<frozen ",
    "/rustc/",
    "/.cargo/",
    "at java.",
    "at jdk.",
    "at org.junit.",
];
/// How Testing Library begins a print of the page, and a list of its elements.
const PAGE: &str = "Ignored nodes: ";
const ELEMENTS: [&str; 3] =
    ["Here are the accessible roles", "Here are the available roles", "Here are the matching el"];
const MAX_ELEMENTS_BYTES: usize = 300;

/// How programs that start others say that there is no such thing.
const NO_SUCH_TOOL: [&str; 16] = [
    ": No module named ",
    ": can't open file ",
    "sh: 0: cannot open ",
    "] Error 127",
    "No rule to make target",
    "Missing script:",
    "Couldn't find a script named",
    "could not determine executable to run",
    "npm error code E",
    "error: no such command:",
    "is not installed for the toolchain",
    "Failed to spawn:",
    "Command not found:",
    "go: no such tool",
    // `go run tool@latest` and `uvx tool` would fetch it.
    "module lookup disabled by GOPROXY=off",
    "because the network was disabled",
];

/// The program that a shell, in this line, says it has not found.
pub fn program_not_found(line: &str) -> Option<&str> {
    let line = line.trim_end();
    let has_line_number = || line.split(": ").any(|part| part.parse::<u32>().is_ok()) && line.contains("sh: ");
    let by_dash = || line.strip_suffix(": not found").filter(|_| has_line_number());
    line.strip_suffix(": command not found").or_else(by_dash)?.rsplit(": ").next()
}

/// Whether a line says that a command's program, script or package is not there.
pub fn tells_of_a_missing_tool(line: &str) -> bool {
    // An import that fails, and a script of npm's that does, are faults in the code.
    let is_about_code = line.contains("Error: No module named") || line.contains("ELIFECYCLE");
    program_not_found(line).is_some() || !is_about_code && NO_SUCH_TOOL.iter().any(|words| line.contains(words))
}

/// Without colours or prints of a page. Of each stack, the project's own first and last frames stay: they say where.
pub fn without_noise(output: &str) -> String {
    let output = harmless(output);
    let (mut lines, mut kept) = (output.lines().peekable(), Vec::<String>::new());
    while let Some(line) = lines.next() {
        if is_frame(line) {
            let mut own = Vec::new();
            let mut frame = Some(line);
            while let Some(place) = frame {
                // Python quotes the line under its place, and may underline it.
                let is_quote = |next: &&str| is_python_frame(place) && indent(next) > indent(place);
                let quote: Vec<&str> = std::iter::from_fn(|| lines.next_if(is_quote)).collect();
                if !FOREIGN.iter().any(|sign| place.contains(sign)) {
                    own.push(quote.first().map_or(place.to_owned(), |code| format!("{place}: {}", code.trim())));
                }
                frame = lines.next_if(|next| is_frame(next));
            }
            if own.len() > 2 {
                own.drain(1..own.len() - 1);
            }
            kept.extend(own);
        } else if is_page(line) {
            while lines.next_if(|next| !next.trim().is_empty() && !is_frame(next)).is_some() {}
        } else if ELEMENTS.iter().any(|start| line.trim_start().starts_with(start)) {
            kept.extend(named_elements(std::iter::from_fn(|| lines.next_if(|next| !is_page(next) && !is_frame(next)))));
        } else if line.trim() != "Traceback (most recent call last):" {
            kept.push(line.to_owned());
        }
    }
    kept.dedup_by(|next, line| next.trim().is_empty() && line.trim().is_empty());
    kept.join("\n").trim_end().to_owned()
}

/// One line: what has failed, and the error that follows it, if one does.
pub fn headline(failure: &str) -> String {
    let failure = without_noise(failure);
    let mut lines = failure.lines().map(str::trim).filter(|line| !line.is_empty() && !is_frame(line));
    let first = lines.next().unwrap_or_default();
    let Some(subject) = first.strip_suffix(':') else { return first.to_owned() };
    let rest: Vec<&str> = lines.filter(|line| !line.starts_with("likewise ")).collect();
    let starts_an_error = |line: &&&str| {
        let word = line.split([' ', ':', '[']).next().unwrap_or_default().to_lowercase();
        ["error", "exception", "assert", "assertion", "panic", "failed"].iter().any(|end| word.ends_with(end))
    };
    let cause = rest.iter().find(starts_an_error).or(rest.iter().find(|line| !line.ends_with(':')));
    cause.map_or(subject.to_owned(), |cause| {
        format!("{subject}: {}", cause.trim_start_matches("- ").trim_end_matches(':'))
    })
}

/// The title of the web page with which a gateway has answered, if it is one.
pub fn page_title(answer: &str) -> Option<String> {
    let lower = answer.to_ascii_lowercase();
    let inside = |tag: &str| {
        let opening = lower.find(&format!("<{tag}"))?;
        let start = opening + lower[opening..].find('>')? + 1;
        Some(one_line(answer[start..].split('<').next()?)).filter(|text| !text.is_empty())
    };
    let is_a_page = lower.contains("<html") || lower.contains("<!doctype html");
    is_a_page.then(|| inside("title").or_else(|| inside("h1")).unwrap_or("it answered with a web page".into()))
}

fn is_page(line: &str) -> bool {
    line.trim_start().starts_with(PAGE)
}

fn is_python_frame(line: &str) -> bool {
    line.trim_start().starts_with("File \"") && line.contains("\", line ")
}

/// "at least 3 were expected" is none.
fn is_frame(line: &str) -> bool {
    let line = line.trim().trim_end_matches([' ', '{']);
    let after_a_colon = line.trim_end_matches(')').rsplit_once(':').map(|(_, number)| number);
    let has_a_place = after_a_colon.is_some_and(|number| number.parse::<u32>().is_ok())
        || ["<anonymous>)", "(Native Method)", "(Unknown Source)", "(index 0)"].iter().any(|end| line.ends_with(end));
    is_python_frame(line) || (line.starts_with("at ") || line.starts_with("❯ ")) && has_a_place
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// What a page holds is what mends a query that found nothing, so the names stay.
fn named_elements<'a>(listing: impl Iterator<Item = &'a str>) -> Option<String> {
    let (mut role, mut elements) = ("", Vec::new());
    for label in listing.filter_map(|line| line.trim().strip_suffix(':')) {
        match label.strip_prefix("Name ") {
            Some("\"\"") => {}
            Some(name) => elements.push(format!("{role} {name}")),
            None => role = label.trim_start_matches('-'),
        }
    }
    (!elements.is_empty()).then(|| format!("The page has: {}", clip(&elements.join(", "), MAX_ELEMENTS_BYTES)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_that_finds_nothing_says_so_without_the_page() {
        let printed = "TestingLibraryElementError: Unable to find role=\"button\" and name \"Save\"\n\n\
            Here are the accessible roles:\n\n  ------button:\n\n  Name \"Add\":\n  \x1b[36m<button />\x1b[39m\n\n  ------\n\n\
            Ignored nodes: comments, script, style\n\x1b[36m<body>\x1b[39m\n  <button>\n    Add\n  </button>\n</body>\n\
            \x20   at getElementError (node_modules/@testing-library/dom/dist/config.js:37:19)\n\
            \x20   at save (src/form.tsx:9:3)\n    at submit (src/form.tsx:20:3)\n    at new Promise (<anonymous>)\n\
            \x20   at src/form.test.tsx:7:17\n    at process.tick (node:internal/process:95:5)\nat least 1 was expected";
        let wanted = "TestingLibraryElementError: Unable to find role=\"button\" and name \"Save\"\n\n\
            The page has: button \"Add\"\n    at save (src/form.tsx:9:3)\n    at src/form.test.tsx:7:17\n\
            at least 1 was expected";
        assert_eq!(without_noise(printed), wanted);
        assert_eq!(without_noise(wanted), wanted);
    }

    #[test]
    fn a_traceback_keeps_the_projects_own_places_and_its_error() {
        let printed = "`make` failed, with exit code 1:\nTraceback (most recent call last):\n\
            \x20 File \"<frozen runpy>\", line 198, in _run\n  File \"src/a.py\", line 3, in load\n    json.loads(text)\n\
            \x20   ^^^^^^^^^^^^^^^^\n  File \"/usr/lib/python3.13/json/decoder.py\", line 3, in decode\n    raise error\n\
            json.decoder.JSONDecodeError: Expecting value";
        let wanted = "`make` failed, with exit code 1:\n  File \"src/a.py\", line 3, in load: json.loads(text)\n\
            json.decoder.JSONDecodeError: Expecting value";
        assert_eq!([without_noise(printed), without_noise(wanted)], [wanted; 2]);
        assert_eq!(headline(printed), "`make` failed, with exit code 1: json.decoder.JSONDecodeError: Expecting value");
    }

    #[test]
    fn a_headline_has_the_cause() {
        for (failure, wanted) in [
            (
                "t.py::a failed:\nt.py:3: assert f(1) == 2\nassert 3 == 2\n+  where 3 = f(1)",
                "t.py::a failed: assert 3 == 2",
            ),
            ("t.rs::a failed:\nt.rs:4:5:\nattempt to divide by zero", "t.rs::a failed: attempt to divide by zero"),
            ("t.go::A failed:\nt.go:9: got 3\nlikewise B", "t.go::A failed: t.go:9: got 3"),
            ("A2 has no test named for it\nWrite one.", "A2 has no test named for it"),
            ("", ""),
        ] {
            assert_eq!(headline(failure), wanted);
        }
    }

    #[test]
    fn a_gateways_page_is_known_by_its_title() {
        let page = "503 <!DOCTYPE html>\n<html><head><TITLE lang=en>503 Service\n Unavailable</TITLE></head><body>…";
        assert_eq!(page_title(page).unwrap(), "503 Service Unavailable");
        assert_eq!(page_title("expected <title> to be set"), None);
    }
}
