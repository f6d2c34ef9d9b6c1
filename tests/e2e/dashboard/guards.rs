use std::os::unix::fs::PermissionsExt;

use super::served::Served;
use super::stories::{Story, node};
use crate::fixture::*;

/// Each that needs the token, as a request line. A test beside the router holds the manual to listing them all.
fn documented_routes(run: &str) -> Vec<String> {
    let rows = include_str!("../../../docs/api.md").lines().filter_map(|row| row.strip_prefix("| `"));
    let routes = rows.filter_map(|row| row.split(['`', '?']).next()).filter(|route| route.contains(" /api/"));
    let private = routes.filter(|route| !["GET /api/health", "POST /api/token"].contains(route));
    let names = [("/api/runs/{id}", run), ("{module}", "core"), ("{question}", "Q1"), ("{name}", "home.png")];
    private
        .map(|route| names.iter().fold(route.to_owned(), |route, (name, value)| route.replace(name, value)))
        .collect()
}

#[test]
fn only_this_page_and_the_tokens_holder_are_served_and_only_from_the_run() {
    let task = Task::new(pair()).own_home();
    let story = Story::begin(&task.root, "guarded", vec![node("core", &[]), node("../../..", &[]), node("user", &[])]);
    story.tell("core", json!({"event": "module.blocked", "cause": "stall", "reason": "stuck"}));
    drop(story);
    let served = Served::start(&task, "");
    let (run, good, port) = (served.run_path(), served.headers(), served.port);
    let (host, answer) = (format!("Host: 127.0.0.1:{port}\r\n"), json!({"command": "A"}).to_string());
    let status = |line: &str, headers: &str| served.send(line, headers, &answer).status;

    let routes = documented_routes(&run);
    assert!(routes.len() >= 27, "{routes:?}");
    for line in &routes {
        for token in ["", &served.token[1..], &served.token[..47], &"0".repeat(48)] {
            assert_eq!(status(line, &format!("{host}Authorization: Bearer {token}\r\n")), 401, "{line}");
        }
        assert_eq!(status(&format!("{line}?token={}", served.token), &host), 401, "{line}");
        for origin in ["http://other.test", "null", "http://127.0.0.1:1", &format!("https://127.0.0.1:{port}")] {
            assert_eq!(status(line, &format!("{good}Origin: {origin}\r\n")), 403, "{line} from {origin}");
        }
        for name in ["other.test", "127.0.0.1.other.test", "localhost:1@other.test"] {
            assert_eq!(status(line, &good.replace("127.0.0.1", name)), 403, "{line} at {name}");
        }
    }
    let refusal = |line: &str, body: &str| {
        let response = served.send(line, &good, body);
        assert!(response.json()["next_step"].is_string(), "{line}: {}", response.body);
        response
    };
    for (method, path) in routes.iter().flat_map(|line| line.split_once(' ')) {
        let wrong = refusal(&format!("DELETE {path}"), "");
        assert_eq!((wrong.status, &wrong.json()["error"]), (405, &json!("method_not_allowed")), "{path}");
        assert!(wrong.head.lines().any(|line| line.starts_with("allow:") && line.contains(method)), "{}", wrong.head);
        if method == "POST" {
            assert_eq!(refusal(&format!("POST {path}"), &" ".repeat(70_000)).status, 413, "{path}");
        }
    }
    assert_eq!([refusal("POST /api/health", "").status, refusal("GET /api/runs/%FF", "").status], [405, 400]);
    assert!(!task.has("../home/.autoknit/private/background"));
    assert!(task.events("module.decided").is_empty());
    assert_eq!([status("GET /api/health", &host), status("GET /api/health", "Host: other.test\r\n")], [200, 403]);
    assert_eq!([status("GET /", ""), status("POST /api/token", &good)], [403, 401]);
    assert_eq!(status("GET /api/runs", "Host: localhost:9\r\nOrigin: http://localhost:9\r\n"), 401);

    let page = served.send("GET /", &host, "");
    ["default-src 'none'", "frame-ancestors http://127.0.0.1:* http://localhost:*;", "referrer-policy: no-referrer"]
        .iter()
        .for_each(|rule| has(&page.head, rule));
    ["access-control", "set-cookie", "unsafe"].iter().for_each(|words| lacks(&page.head, words));

    task.write("../TASK_BOOK.md", "outside the run");
    task.write(".autoknit/modules/user/TASK_BOOK.md", format!("inside, with {KEY}"));
    for link in [".autoknit/modules/core/TASK_BOOK.md", ".autoknit/modules/core/CHANGES.diff", "merge-output/MERGE.md"]
    {
        std::fs::create_dir_all(task.path(link).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(task.path("../TASK_BOOK.md"), task.path(link)).unwrap();
    }
    for route in ["/modules/core", "/modules/core/diff", "/modules/..%2F..%2F..", "/report"] {
        lacks(&served.of_run(route).to_string(), "outside the run");
    }
    assert_eq!(served.of_run("/modules/user")["task_book"], "inside, with [redacted]");
    for path in
        ["/../mod.rs", "/../page/main.js", "/types.d.ts", "/api/runs/ghost", &format!("{run}/modules/..%2Fuser")]
    {
        assert_eq!(status(&format!("GET {path}"), &good), 404, "{path}");
    }
}

#[test]
fn the_token_is_private_and_lasts_as_long_as_its_dashboard() {
    let task = Task::new(pair()).own_home();
    let opener = ["xdg-open", "open"]
        .map(|name| task.script(&format!("../bin/{name}"), "echo \"$1\" > ../o; mv ../o ../opened"));
    let task = task.first_on_path(opener[0].parent().unwrap());
    let mut served = Served::start(&task, "--open");
    let (port, file) = (served.port, format!("../home/.autoknit/private/dashboard-{}.token", served.port));
    let mode = |path: &str| task.path(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        (task.read(&file), mode(&file), mode("../home/.autoknit/private")),
        (served.token.clone(), 0o600, 0o700)
    );

    // A browser's command line holds only a ticket, which buys the token once.
    let opened = || {
        wait_until(|| task.has("../opened"));
        let address = task.read("../opened");
        std::fs::remove_file(task.path("../opened")).unwrap();
        lacks(&address, &served.token);
        served.headers().replace(&served.token, &address.split_once("#ticket=").unwrap().1[..48])
    };
    let with_ticket = opened();
    assert_eq!(served.send("GET /api/runs", &with_ticket, "").status, 401);
    assert_eq!(served.send("POST /api/token", &with_ticket, "").json()["token"], served.token);
    assert_eq!(served.send("POST /api/token", &with_ticket, "").status, 401);
    task.run(&format!("dashboard --port {port} --open")).exits(0).says("already running").says(&served.address);
    assert_eq!(served.send("POST /api/token", &opened(), "").status, 200);

    nix::sys::signal::kill(nix::unistd::Pid::from_raw(served.child.id() as i32), nix::sys::signal::SIGINT).unwrap();
    assert_eq!(served.child.wait().unwrap().code(), Some(130));
    assert!(!task.has(&file));
    assert_ne!(Served::start(&task, "").token, served.token);

    let other = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = other.local_addr().unwrap().port();
    task.write(&format!("../home/.autoknit/private/dashboard-{taken}.token"), "left by a crash");
    task.run(&format!("dashboard --port {taken}")).exits(2).says("another program is using port").says("--port");
    task.run("dashboard ../bin").exits(1).says("there is no plan or run in");
}
