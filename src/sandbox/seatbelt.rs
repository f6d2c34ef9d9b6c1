//! Turns a view into a policy for macOS's `sandbox-exec`.

use std::ffi::OsString;

use super::view::{PathAccess, Rules};

/// Not `file-read*`: finding a real path takes the metadata of every folder on the way.
const READ: &str = "file-read-data file-read-xattr";

/// Of the rules for an operation, the last that matches counts. Paths are parameters, so that none is read as policy.
pub fn arguments(rules: &Rules, network: bool) -> Vec<OsString> {
    let mut policy = format!("(version 1)(allow default)(deny {READ} file-write* network-outbound)");
    // The dynamic loader opens the root.
    policy += &format!(r#"(allow {READ} (literal "/"))(allow {READ} file-write* (subpath "/dev"))"#);
    policy += if network {
        r#"(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))"#
    } else {
        r#"(allow network-outbound (remote ip "localhost:*"))"#
    };
    let mut arguments = vec![OsString::from("/usr/bin/sandbox-exec")];
    for (index, (path, access)) in rules.iter().enumerate() {
        let inside = format!(r#"(subpath (param "P{index}"))"#);
        policy += &match access {
            PathAccess::Hidden => format!("(deny {READ} file-write* {inside})"),
            PathAccess::Read => format!("(allow {READ} {inside})"),
            PathAccess::Write => {
                format!("(allow {READ} file-write* {inside})(allow network-outbound (remote unix-socket {inside}))")
            }
        };
        let mut parameter = OsString::from(format!("-DP{index}="));
        parameter.push(path);
        arguments.push(parameter);
    }
    arguments.extend(["-p".into(), policy.into()]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(rules: &Rules, network: bool) -> String {
        arguments(rules, network).pop().unwrap().into_string().unwrap()
    }

    #[test]
    fn all_is_denied_first_and_inner_paths_come_after_outer_ones() {
        let odd = r#"/usr/src/a") (allow default"#;
        let rules = Rules::from([
            (odd.into(), PathAccess::Write),
            ("/usr/src".into(), PathAccess::Hidden),
            ("/usr".into(), PathAccess::Read),
        ]);
        assert_eq!(arguments(&rules, false)[1..4], ["-DP0=/usr", "-DP1=/usr/src", &format!("-DP2={odd}")]);
        let policy = policy(&rules, false).replace(READ, "READ");
        assert!(policy.starts_with("(version 1)(allow default)(deny READ file-write* network-outbound)"));
        assert!(policy.ends_with(concat!(
            r#"(allow READ (subpath (param "P0")))"#,
            r#"(deny READ file-write* (subpath (param "P1")))"#,
            r#"(allow READ file-write* (subpath (param "P2")))"#,
            r#"(allow network-outbound (remote unix-socket (subpath (param "P2"))))"#,
        )));
    }

    #[test]
    fn the_network_brings_no_socket_but_the_resolvers() {
        let (open, closed) = (policy(&Rules::new(), true), policy(&Rules::new(), false));
        assert!(open.ends_with(r#"(remote ip "*:*") (literal "/private/var/run/mDNSResponder"))"#));
        assert!(closed.ends_with(r#"(allow network-outbound (remote ip "localhost:*"))"#));
    }
}
