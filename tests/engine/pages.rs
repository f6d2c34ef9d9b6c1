//! Starting a server, and looking at its pages.

use std::time::Duration;

use autoknit::browser::{self, Server, Visit};
use autoknit::config::{Flags, Settings};
use autoknit::sandbox::Sandbox;
use autoknit::toolchain::CommandContext;

use crate::fixture::*;
use crate::{block_on, recorded};

const FILES: &str = "python3 -m http.server $PORT --bind 127.0.0.1";
const READY: &str = "http://127.0.0.1:$PORT/";

/// Answers every request with the status in its argument.
const ANSWERING: &str = r#"
import http.server, os, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        print('  File "app/views.py", line 3')
        self.send_response(int(sys.argv[1]))
        self.end_headers()
http.server.HTTPServer(("127.0.0.1", 0 if sys.argv[2:] else int(os.environ["PORT"])), Handler).serve_forever()
"#;

fn site(settings: &str, files: &[(&str, &str)]) -> Task {
    let task = recorded(pair()).settings(&format!("runtime: {{{settings}}}"));
    task.write("site/answering.py", ANSWERING);
    files.iter().for_each(|(name, text)| task.write(&format!("site/{name}"), text));
    task
}

fn visit_within(seconds: u64, task: &Task, start: &[&str], ready: &[&str]) -> Visit {
    let [start, ready] = [start, ready].map(|texts| texts.iter().map(|text| text.to_string()).collect::<Vec<_>>());
    block_on(async {
        let settings = Settings::at(&task.root, &Flags::default())?;
        let sandbox = Sandbox::detect(&settings, BINARY.into()).await?;
        let context =
            CommandContext::new(&sandbox, [].into(), [&task.path("site"), &task.path("scratch")], &settings.runtime)?;
        let mut shell = context.command()?;
        shell.timeout = Duration::from_secs(seconds);
        browser::visit(&sandbox, shell, &Server { start: &start, ready: &ready }, &task.path("shots")).await
    })
}

fn visit(task: &Task, start: &[&str], ready: &[&str]) -> Visit {
    visit_within(60, task, start, ready)
}

#[test]
fn a_server_that_does_not_come_up_is_a_fault_with_its_last_output() {
    let task = site("", &[("app/main.py", "import missing")]);
    let fault = |start: &[&str], ready: &[&str]| visit(&task, start, ready).faults.concat();
    let crash = fault(&["python3 $PWD/app/main.py"], &[READY]);
    has(&crash, "ended with exit code 1 before http://127.0.0.1:");
    has(&crash, r#"File "app/main.py", line 1"#);
    has(&fault(&["echo no table; exit 3", FILES], &[]), "ended with exit code 3. Its last output:\nno table");
    let error = fault(&["python3 answering.py 500"], &[READY]);
    has(&error, "with status 500");
    has(&error, "app/views.py");
    has(&fault(&[FILES], &["file:///index.html"]), "`commands.ready` must be a URL on this machine");
    has(&visit_within(1, &task, &["sleep 60"], &[READY]).faults.concat(), "within 1 s. It printed nothing.");
    assert_eq!(task.processes(), [0; 0]);
}

#[test]
fn without_ready_the_address_is_found_and_a_command_that_ends_is_no_server() {
    let task = site("", &[]);
    has(&visit(&task, &["python3 answering.py 501 on-any-port"], &[]).faults.concat(), "with status 501");
    for start in ["python3 answering.py 404 &", "echo usage"] {
        let Visit { faults, unchecked, screenshots } = visit(&task, &[start], &[]);
        assert_eq!((faults, unchecked, screenshots.len()), (vec![], vec![], 0), "{start}");
    }
}

#[test]
fn someone_elses_server_is_not_taken_for_the_projects() {
    let other = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let visit = visit(&site("sandbox: off", &[]), &[FILES], &[&format!("http://{}/", other.local_addr().unwrap())]);
    has(&visit.unchecked.concat(), "another program has the port");
}

#[test]
#[ignore = "needs Chromium"]
fn errors_failed_requests_and_overflow_are_faults() {
    let home = r#"<!doctype html><script src="app.js"></script><img src="logo.png"><a href="wide.html#top">Wide</a>
        <a href="gone.html">Gone</a> <a href="logout">Log out</a> <a href="answering.py">Source</a>
        <div style="overflow: auto"><p style="width: 2000px">It scrolls in a box of its own.</div>"#;
    let wide = r#"<!doctype html><main><table class="prices" style="width: 600px"><tr><td>Tea</table></main>"#;
    let script = "console.error('no rates');\nnull.total;";
    let task = site("sandbox: landlock", &[("index.html", home), ("wide.html", wide), ("app.js", script)]);
    let mut visit = visit(&task, &[FILES], &[READY]);
    visit.faults.sort();
    assert_eq!(
        visit.faults,
        [
            "The page /: GET /logo.png was answered with status 404",
            "The page /: console error: no rates (at /app.js:1)",
            "The page /: uncaught TypeError: Cannot read properties of null (reading 'total') (at /app.js:2:6)",
            "The page /gone.html, which / links to: GET /gone.html was answered with status 404",
            "The page /wide.html, which / links to: at a width of 390 px it scrolls sideways by 218 px. The widest element is \
             `main > table.prices` (\"Tea\"), at 600 px. Let it shrink or wrap, or scroll in a box of its own",
        ]
    );
    assert_eq!(visit.screenshots[..2], ["shots/home_desktop.png", "shots/home_phone.png"].map(|name| task.path(name)));
    assert!(std::fs::read(&visit.screenshots[1]).unwrap().starts_with(b"\x89PNG"));
}

/// 127.0.0.2 stands for another host.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Chromium"]
fn even_with_no_sandbox_the_browser_reaches_no_other_host() {
    let other = std::net::TcpListener::bind("127.0.0.2:0").unwrap();
    other.set_nonblocking(true).unwrap();
    let address = other.local_addr().unwrap();
    let page =
        format!("<!doctype html><img src='http://{address}/a.png'><script>new WebSocket('ws://{address}')</script>");
    let task = site("sandbox: off", &[("index.html", &page)]);
    let visit = visit(&task, &[FILES], &[]);
    assert_eq!(visit.faults, [""; 0]);
    has(&visit.unchecked.concat(), "without what they load from 127.0.0.2");
    assert!(other.accept().is_err());
    assert_eq!(task.processes(), [0; 0]);
}
