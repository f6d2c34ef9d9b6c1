//! Which sockets a command reaches. Those that play the machine's are the test's own.

use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use super::machines::{BUBBLEWRAP, LANDLOCK, NO_NAMESPACES, running};
use crate::fixture::*;

/// Its arguments are addresses, with `@` for an abstract one.
const CONNECT: &str = r#"python - "$@" <<'END'
import os, socket, sys
def reaches(address):
    try:
        socket.socket(socket.AF_UNIX).connect(address.replace("@", "\0"))
        return True
    except OSError:
        return False
print("reached", [address for address in sys.argv[1:] if reaches(address)])
own = [os.environ["TMPDIR"] + "/own-socket-" + "x" * 60, f"@own-{os.urandom(8).hex()}"]
servers = [socket.create_server(address.replace("@", "\0"), family=socket.AF_UNIX) for address in own]
print("own", [reaches(address) for address in own])
END"#;

#[test]
#[ignore = "needs bubblewrap"]
fn no_unix_socket_of_the_machine_is_in_reach_even_with_the_network() {
    for (machine, network) in [(BUBBLEWRAP, true), (LANDLOCK, true), (LANDLOCK, false), (NO_NAMESPACES, true)] {
        // A socket's path must be short.
        let folder = tempfile::tempdir_in("/var/tmp").unwrap();
        let (on_path, name) = (folder.path().join("bin"), format!("mock-{}", folder.path().display()));
        std::fs::create_dir(&on_path).unwrap();
        let paths = [folder.path().join("docker.sock"), on_path.join("agent.sock")];
        let mut mocks: Vec<UnixListener> = paths.iter().map(|path| UnixListener::bind(path).unwrap()).collect();
        mocks.push(UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap());

        let task = running(&[&format!("set -- {} {} @{name}; {CONNECT}", paths[0].display(), paths[1].display())]);
        let task = task.first_on_path(&on_path).settings(&format!("runtime: {{test_network: {network}}}"));
        let results = machine.results(&task);
        has(&results, "reached []");
        let is_refused_outright = machine.run(&task, "doctor").text.contains("Unix sockets");
        has(&results, if is_refused_outright { "Socket type not supported" } else { "own [True, True]" });
    }
}

const SERVING: &str = r#"
def test_serves():
    import asyncio, http.server, subprocess, sys, threading, urllib.request
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://localhost:{server.server_port}/src/core.py"
    assert all(b"def core" in urllib.request.urlopen(url).read() for _ in range(200))
    assert subprocess.run([sys.executable, "-c", f"import urllib.request as u; u.urlopen('{url}')"]).returncode == 0
    assert asyncio.run(asyncio.wait_for(asyncio.open_connection(*server.server_address), 30))

def test_a_closed_port_refuses():
    import socket
    with socket.socket() as finder:
        finder.bind(("127.0.0.1", 0))
        address = finder.getsockname()
    with socket.create_server(address):
        socket.create_connection(address).close()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(address)
"#;

#[test]
#[ignore = "needs bubblewrap"]
fn without_namespaces_a_test_can_serve_itself() {
    let task = Task::new(project([part("core").tests(|tests| tests + SERVING)])).one_round();
    NO_NAMESPACES.run(&task, "run").exits(0).says("4 tests passed");
}

#[test]
#[ignore = "needs bubblewrap"]
fn without_namespaces_the_machines_listeners_get_no_connection() {
    let mock = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = mock.local_addr().unwrap().port();
    let beside = format!(
        "import socket; own = socket.create_server(('127.0.0.2', {port})); socket.create_connection(('127.0.0.1', {port}))"
    );
    let task = running(&[&format!("echo hello > /dev/tcp/127.0.0.1/{port}"), &format!("python -c \"{beside}\"")]);
    let results = NO_NAMESPACES.results(&task);
    has(&results, "connect: Connection refused");
    has(&results, "ConnectionRefusedError");
    mock.set_nonblocking(true).unwrap();
    assert_eq!(mock.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_socket_that_cannot_be_confined_stops_the_run_at_once_with_the_cure_that_doctor_gives() {
    let udp = "def test_udp():\n    import socket\n    \
        assert not socket.socket(type=socket.SOCK_DGRAM).bind(('127.0.0.1', 0))\n";
    let task = Task::new(project([part("core").tests(|tests| tests + udp)])).one_round();
    let cure = "sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0";
    NO_NAMESPACES.run(&task, "run").exits(2).says("a test needs UDP").says(cure);
    NO_NAMESPACES.run(&task, "doctor").exits(0).says("warn  sandbox").says(cure);
    BUBBLEWRAP.run(&task, "run").exits(0);
    assert_eq!(task.prompts("executor", "core").len(), 1);
}
