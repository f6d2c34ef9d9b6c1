//! Proxies, certificates and DeepSeek's addresses. Every host is played by a proxy on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use super::presets::{CLAUDE, CODEX, GEMINI, OPENCODE};
use crate::fixture::*;

const GATEWAY: &str = "https://gateway.invalid";

/// It ends when its stdin closes.
struct Tunnel {
    address: String,
    _process: Child,
}

/// The task trusts the tunnel through SSL_CERT_FILE alone, and has no proxy set.
fn tunnelled() -> (Task, Tunnel) {
    let task = Task::scripted(pair(), |_| Some(Reply::text("OK"))).own_home();
    let key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes";
    let certify = format!(
        "openssl req -x509 {key} -subj /CN=authority -keyout authority.key -out authority.pem
         openssl req -x509 {key} -subj /CN=host -keyout host.key -out host.pem -CA authority.pem -CAkey authority.key \
           -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:gateway.invalid,DNS:api.deepseek.com"
    );
    Outcome::of(bare("sh").args(["-ec", &certify]).current_dir(&task.outside).spawn().unwrap()).exits(0);
    let port = task.model.url.rsplit(':').next().unwrap();
    let mut python = bare("python3");
    python.args(["-c", include_str!("tunnel.py"), "host.pem", "host.key", port, "tunnel.log"]);
    let mut process = python.current_dir(&task.outside).stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let port = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();

    let authority = task.outside.path().join("authority.pem");
    let mut task = task.env("SSL_CERT_FILE", authority).without("NODE_EXTRA_CA_CERTS");
    for name in ["http_proxy", "https_proxy", "all_proxy", "no_proxy"] {
        task = task.without(name).without(&name.to_uppercase());
    }
    (task, Tunnel { address: format!("127.0.0.1:{port}"), _process: process })
}

#[test]
#[ignore = "needs openssl"]
fn deepseeks_documented_addresses_work_with_both_builds() {
    let (newer, older) =
        (shared_home().join("dsh/0.2.1rc2/bin/dsh"), installed("deepseek-harness-runtime-bin==0.1.5rc1", "dsh"));
    let (task, tunnel) = tunnelled();
    let mut task = task.env("HTTPS_PROXY", format!("http://{}", tunnel.address));
    // A host that does not exist comes first, so that the real one is named only once the proxy is seen to hold.
    for (program, agent, given, own_path, path) in [
        (&newer, "dsh", "", "/v1/messages", "/anthropic/v1/messages"),
        (&older, "dsh", "/anthropic", "/chat/completions", "/chat/completions"),
        (&newer, "dsh-acp", "/v1/", "/v1/messages", "/anthropic/v1/messages"),
    ] {
        task = task.env("DSH_BIN", program).env("AUTOKNIT_ALL_AGENT", agent).env("AUTOKNIT_ALL_REASONING", "max");
        for (url, path) in [(GATEWAY.to_owned(), own_path), (format!("https://api.deepseek.com{given}"), path)] {
            task = task.env("DEEPSEEK_BASE_URL", &url);
            task.run("doctor --live").exits(0);
            assert_eq!(task.model.requests().pop().unwrap().path, path, "{agent} at {url}");
        }
    }
    has(&task.read("../tunnel.log"), "CONNECT api.deepseek.com:443");
}

#[test]
#[ignore = "needs openssl"]
fn a_proxy_is_used_or_refused_and_never_bypassed() {
    let (task, tunnel) = tunnelled();
    let socks = format!("socks5://user:hunter2@{}", tunnel.address);
    let task = task.env("ALL_PROXY", &socks).env("AUTOKNIT_ALL_REASONING", "max");
    task.run("doctor --live").exits(0);
    assert!(!task.has("../tunnel.log"), "a server on loopback needs no proxy");

    let task = task.env("DEEPSEEK_BASE_URL", GATEWAY);
    for command in ["run", "doctor"] {
        lacks(
            &task.run(command).exits(2).says("ALL_PROXY is not an HTTP proxy").says("Set HTTPS_PROXY").text,
            "hunter2",
        );
    }
    let task = task.env("no_proxy", "example.org, .invalid");
    task.run("doctor").exits(0);

    // Without a scheme, as curl takes it. Both files of certificates count.
    let other = task.path("../other.pem");
    task.write("../other.pem", "");
    let task = task.without("no_proxy").env("https_proxy", &tunnel.address).env("NODE_EXTRA_CA_CERTS", other);
    task.run("doctor --live").exits(0);
    assert_eq!(task.read("../tunnel.log"), "CONNECT gateway.invalid:443\n");
}

fn reaches_a_gateway_through_the_proxy(agent: &str, package: &str) {
    let (task, tunnel) = tunnelled();
    let route = format!("agent: {agent}, model: m, base_url: '{GATEWAY}', api_key_env: GATEWAY_KEY");
    let task = task.settings(&format!("models: {{all: {{{route}}}}}")).first_on_path(&npm_installed(package));
    let task = task.env("GATEWAY_KEY", "sk-gateway-1111").env("all_proxy", format!("http://{}", tunnel.address));
    task.run("doctor --live").exits(0);
    assert_eq!(task.model.requests()[0].key, "sk-gateway-1111");
}

#[test]
#[ignore = "needs Node"]
fn other_agents_obey_the_proxy_and_the_certificates() {
    for (agent, package) in [("opencode", OPENCODE), ("claude", CLAUDE), ("gemini", GEMINI)] {
        reaches_a_gateway_through_the_proxy(agent, package);
    }
}

#[test]
#[ignore = "Codex's adapter needs Node 22"]
fn codex_obeys_the_proxy_and_the_certificates() {
    reaches_a_gateway_through_the_proxy("codex", CODEX);
}

#[test]
#[ignore = "needs Node"]
fn npm_obeys_the_proxy_and_the_certificates() {
    let (task, tunnel) = tunnelled();
    let home = task.path("../fresh");
    let task = task.env("ALL_PROXY", format!("http://{}", tunnel.address)).env("AUTOKNIT_HOME", home);
    let task = task.env("npm_config_registry", GATEWAY).env("npm_config_fetch_retries", "0");
    // A `cafile` in the machine's npmrc would take the place of all other certificates.
    let no_settings = task.path("../npmrc");
    let task = task.env("npm_config_globalconfig", no_settings);
    task.write("task.yaml", project([crate::languages::TYPESCRIPT.right("core")]).plan);
    // The scripted model is no registry, but only a client that trusts it gets an answer from it.
    task.run("doctor --fix").exits(2).says(&format!("GET {GATEWAY}/"));
}
