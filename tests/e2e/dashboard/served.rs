//! A running dashboard, a plain HTTP client for it, and a browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command};
use std::time::{Duration, Instant};

use crate::fixture::*;

const PLAYWRIGHT: &str = "playwright-core@1.66.1";
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Served {
    pub child: Child,
    pub address: String,
    pub port: u16,
    pub token: String,
    _stdout: BufReader<ChildStdout>,
}

pub struct Response {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Response {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("{}", self.body))
    }
}

impl Served {
    pub fn start(task: &Task, arguments: &str) -> Self {
        let mut child = task.start(format!("dashboard --port 0 {arguments}").trim());
        let (mut stdout, mut line) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        stdout.read_line(&mut line).unwrap();
        let Some(address) = line.trim().strip_prefix("Dashboard: ") else { panic!("{}", Outcome::of(child).text) };
        let (port, rest) = address.strip_prefix("http://127.0.0.1:").unwrap().split_once("/#token=").unwrap();
        let token = rest.split('&').next().unwrap().into();
        Self { child, address: address.into(), port: port.parse().unwrap(), token, _stdout: stdout }
    }

    /// The API's path for the run that the printed address opens.
    pub fn run_path(&self) -> String {
        format!("/api/runs/{}", self.address.split_once("&run=").unwrap().1)
    }

    /// The headers of a proper request.
    pub fn headers(&self) -> String {
        format!("Host: 127.0.0.1:{}\r\nAuthorization: Bearer {}\r\n", self.port, self.token)
    }

    /// In HTTP/1.0, whose bodies are not cut into chunks.
    fn connect(&self, line: &str, headers: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let request = format!("{line} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        stream.write_all(request.as_bytes()).unwrap();
        stream
    }

    pub fn send(&self, line: &str, headers: &str, body: &str) -> Response {
        let mut bytes = Vec::new();
        // A refusal may close the connection before all of the request is read.
        let _ = self.connect(line, headers, body).read_to_end(&mut bytes);
        let text = String::from_utf8_lossy(&bytes);
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Response { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        let response = self.send(&format!("GET {path}"), &self.headers(), "");
        assert_eq!(response.status, 200, "{path}: {}", response.body);
        response.json()
    }

    #[track_caller]
    pub fn of_run(&self, route: &str) -> Value {
        self.get(&(self.run_path() + route))
    }

    pub fn reply(&self, body: Value) -> Response {
        self.send(&format!("POST {}/reply", self.run_path()), &self.headers(), &body.to_string())
    }

    /// The data of each event.
    pub fn stream(&self, path: &str, more_headers: &str) -> impl Iterator<Item = Value> + use<> {
        let lines = BufReader::new(self.connect(&format!("GET {path}"), &(self.headers() + more_headers), "")).lines();
        // The server's keep-alive lines would let a broken test wait for ever.
        let deadline = Instant::now() + PATIENCE;
        let lines = lines.inspect(move |_| assert!(Instant::now() < deadline, "it never happened"));
        lines.filter_map(|line| serde_json::from_str(line.unwrap().strip_prefix("data:")?).ok())
    }

    /// Runs a script, by its path in this repository, that opens the page in Chromium.
    pub fn browser(&self, task: &Task, script: &str) -> Command {
        let mut node = task.command("node");
        node.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(script));
        node.env("NODE_PATH", playwright()).env("ADDRESS", &self.address).env("AUTOKNIT", BINARY);
        node
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Installed once. It brings no browser of its own.
fn playwright() -> PathBuf {
    let folder = cache().join(autoknit::util::text::slug(PLAYWRIGHT));
    let lock = std::fs::File::create(folder.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    if !folder.join("ready").exists() {
        let mut npm = bare("npm");
        npm.args(["install", "--silent", "--no-save", "--no-package-lock", PLAYWRIGHT, "--prefix"]).arg(&folder);
        Outcome::of(npm.spawn().unwrap()).exits(0);
        std::fs::write(folder.join("ready"), "").unwrap();
    }
    folder.join("node_modules")
}
