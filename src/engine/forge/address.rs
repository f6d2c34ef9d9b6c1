//! The host and path in a git remote's address, or in a page's.

use std::process::{Command, Stdio};

/// It never holds the user's name or token, which an address may.
#[derive(Debug, PartialEq)]
pub struct Address {
    /// With its port, for a web address.
    pub host: String,
    /// Without `.git`.
    pub path: String,
    is_ssh: bool,
}

impl Address {
    /// None for a folder.
    pub fn parse(address: &str) -> Option<Self> {
        let (is_ssh, (server, path)) = match address.split_once("://") {
            Some((scheme, rest)) => (!scheme.starts_with("http"), rest.split_once('/')?),
            None => (true, address.split_once(':').filter(|(server, _)| !server.contains('/'))?),
        };
        let server = server.rsplit('@').next()?;
        let host = if is_ssh { server.split(':').next()? } else { server };
        let path = path.trim_matches('/').trim_end_matches(".git").to_owned();
        host.starts_with(char::is_alphanumeric).then(|| Self { host: host.to_owned(), path, is_ssh })
    }

    /// The host may be a name from the user's ssh settings. `ssh -G` only prints those.
    pub fn without_alias(self) -> Self {
        let settings = self.is_ssh.then(|| Command::new("ssh").args(["-G", &self.host]).stdin(Stdio::null()).output());
        let settings = settings.and_then(Result::ok).map(|output| output.stdout).unwrap_or_default();
        let settings = String::from_utf8_lossy(&settings);
        let host = match settings.lines().find_map(|line| line.strip_prefix("hostname ")).unwrap_or(&self.host) {
            "ssh.github.com" => "github.com",
            "altssh.gitlab.com" => "gitlab.com",
            host => host,
        };
        Self { host: host.to_owned(), ..self }
    }

    pub fn url(&self) -> String {
        format!("https://{}/{}", self.host, self.path)
    }

    pub fn owner(&self) -> &str {
        self.path.split('/').next().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_a_remote_gives_its_page_without_a_login() {
        for remote in [
            "https://me:token@forge.test/a/b.git",
            "git@forge.test:a/b.git",
            "ssh://git@forge.test:2222/a/b",
            "forge.test:/a/b/",
        ] {
            assert_eq!(Address::parse(remote).unwrap().url(), "https://forge.test/a/b");
        }
        for folder in ["/srv/a.git", "../a:b", "file:///srv/a.git", "-oProxyCommand=x:a/b"] {
            assert_eq!(Address::parse(folder), None);
        }
    }
}
