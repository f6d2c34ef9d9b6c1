//! Files that only a machine or a service of the user's can run. A test that matches their text shows nothing.

use crate::git::Files;
use crate::syntax::TestCase;
use crate::util::text::file_name;

/// Parts of paths, and what it takes to run such a file.
const KINDS: [(&[&str], &str); 5] = [
    (&["dockerfile", "containerfile", "docker-compose.", "/compose.y"], "Docker"),
    (&["/.github/workflows/"], "GitHub"),
    (&["/.gitlab-ci."], "GitLab"),
    (&["/k8s/", "/kubernetes/", "/helm/"], "a Kubernetes cluster"),
    (&[".tf/", ".service/", "/procfile/", "/fly.toml/"], "the place where it is deployed"),
];

/// What it takes to run a file, if autoknit cannot.
pub fn needs(path: &str) -> Option<&'static str> {
    let path = format!("/{}/", path.to_lowercase());
    let is_code = [".py/", ".js/", ".ts/", ".go/", ".rs/"].iter().any(|ending| path.ends_with(ending));
    KINDS.iter().find(|(parts, _)| !is_code && parts.iter().any(|part| path.contains(part))).map(|(_, what)| *what)
}

/// A line for the user about each.
pub fn among(files: &Files) -> impl Iterator<Item = String> {
    files.keys().filter_map(|path| Some(format!("{path}, which needs {}", needs(path)?)))
}

/// Whether a test is about one of a module's own such files. `code` is its whole file.
pub fn is_read_by(test: &TestCase, code: &str, own: &Files) -> bool {
    own.keys().filter(|path| needs(path).is_some()).map(|path| file_name(path)).any(|name| {
        // It may reach the file through a constant.
        let mut constants = code.lines().filter(|line| line.contains(name) && !line.starts_with(' '));
        let holds_it = |line: &str| {
            line.split_once('=')
                .and_then(|(left, _)| left.split_whitespace().last())
                .is_some_and(|constant| test.source.contains(constant))
        };
        test.source.contains(name) || constants.any(holds_it)
    })
}
