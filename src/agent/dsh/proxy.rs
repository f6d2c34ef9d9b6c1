//! The user's proxy, in the one form that dsh and the other known agents all obey.
//!
//! They differ in which variables they read, and given a proxy that they cannot use, they connect directly.

use std::net::IpAddr;

use anyhow::Result;
use axum::http::Uri;

use crate::config::{Route, variable};
use crate::util::error::Exit;

const LOOPBACK: &str = "localhost,127.0.0.1,::1";

/// The variables to lay over the user's. Fails if the route's requests would go round a proxy that is set.
pub fn variables(route: &Route) -> Result<Vec<(String, String)>> {
    let url: Uri = route.base_url.as_deref().and_then(|url| url.parse().ok()).unwrap_or_default();
    let is_plain = url.scheme_str() == Some("http");
    let (own, candidates): (_, &[&str]) = match is_plain {
        true => ("http_proxy", &["http_proxy", "all_proxy"]),
        false => ("https_proxy", &["https_proxy", "all_proxy", "http_proxy"]),
    };
    let exceptions = setting("no_proxy").map(|(_, list)| list).unwrap_or_default();
    let (host, port) = (route.host().unwrap_or_default(), url.port_u16().unwrap_or(if is_plain { 80 } else { 443 }));
    let is_direct = is_loopback(&host) || exceptions.split([',', ' ']).any(|entry| covers(entry, &host, port));
    // Some agents send even loopback to a proxy, and opencode talks to itself there. `*` must stand alone.
    let direct = [if is_direct { &host } else { "" }, LOOPBACK, &exceptions].join(",");
    let mut variables = in_both_cases("no_proxy", if exceptions == "*" { "*" } else { direct.trim_matches(',') });
    if is_direct {
        return Ok(variables);
    }
    let set: Vec<(String, String)> = candidates.iter().filter_map(|name| setting(name)).collect();
    let Some((first, _)) = set.first() else { return Ok(variables) };
    let Some(proxy) = set.iter().find_map(|(_, value)| as_http_proxy(value)) else {
        // The value may hold a password.
        let exception = if host.is_empty() { "*" } else { &host };
        return Err(Exit::NotReady.because(
            format!("{first} is not an HTTP proxy, the only kind that {} can be held to", route.agent),
            format!(
                "Set {} to an http:// or https:// proxy. To connect directly, add {exception} to NO_PROXY.",
                own.to_uppercase()
            ),
        ));
    };
    variables.extend(in_both_cases(own, &proxy));
    Ok(variables)
}

/// Its name as the user has it, and its value. Lower case comes first, as for curl.
fn setting(name: &str) -> Option<(String, String)> {
    [name.to_owned(), name.to_uppercase()].into_iter().find_map(|name| variable(&name).map(|value| (name, value)))
}

fn in_both_cases(name: &str, value: &str) -> Vec<(String, String)> {
    vec![(name.to_owned(), value.to_owned()), (name.to_uppercase(), value.to_owned())]
}

/// curl takes a bare `host:port` for one.
fn as_http_proxy(value: &str) -> Option<String> {
    let url = if value.contains("://") { value.to_owned() } else { format!("http://{value}") };
    let parsed: Uri = url.parse().ok()?;
    let address = parsed.authority()?.as_str().rsplit('@').next()?;
    let is_whole = parsed.port_u16().is_some() || Some(address) == parsed.host();
    (is_whole && matches!(parsed.scheme_str(), Some("http" | "https"))).then_some(url)
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback() || address.is_unspecified())
}

/// Whether an entry of NO_PROXY names the host, or a domain above it.
fn covers(entry: &str, host: &str, port: u16) -> bool {
    let entry = entry.to_lowercase();
    let domain = entry.trim_end_matches(&format!(":{port}")).trim_start_matches(['*', '.']);
    entry == "*" || !domain.is_empty() && (host == domain || host.ends_with(&format!(".{domain}")))
}
