//! A bare repository as the remote of ../repo, and stand-ins for gh and glab.

use crate::fixture::*;

pub const BRANCH: &str = "autoknit/doubler";

impl Task {
    /// The remote `origin` is ../them.git, under an address on `host`.
    pub fn with_forge(self, host: &str) -> Self {
        self.add_remote("origin", host, "them");
        self.git("../repo", "push -qu origin main");
        self.write("../bin/forge.json", json!({"requests": [], "api": {}}).to_string());
        for program in ["gh", "glab"] {
            let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/shared/forge.py");
            std::os::unix::fs::symlink(script, self.path(&format!("../bin/{program}"))).unwrap();
        }
        let programs = self.path("../bin");
        self.first_on_path(&programs)
    }

    /// Git reaches ../`owner`.git in place of the address.
    pub fn add_remote(&self, name: &str, host: &str, owner: &str) {
        let address = format!("https://{host}/{owner}/calc.git");
        self.git("..", &format!("init -q --bare -b main {owner}.git"));
        self.git("../repo", &format!("remote add {name} {address}"));
        self.git("../repo", &format!("config url.../{owner}.git.insteadOf {address}"));
    }

    pub fn forge(&self) -> Value {
        serde_json::from_str(&self.read("../bin/forge.json")).unwrap()
    }

    pub fn on_the_forge(&self, change: impl FnOnce(&mut Value)) {
        let mut forge = self.forge();
        change(&mut forge);
        self.write("../bin/forge.json", forge.to_string());
    }

    pub fn pull_request_text(&self) -> String {
        self.forge()["requests"].as_array().unwrap().last().unwrap()["body"].as_str().unwrap().to_owned()
    }

    /// Commits to a branch of the clone at `folder`, and leaves it on main.
    pub fn commit_on(&self, folder: &str, branch: &str, files: &[(&str, &str)]) {
        self.git(folder, &format!("switch -q {branch}"));
        files.iter().for_each(|(path, text)| self.write(&format!("{folder}/{path}"), text));
        ["add -A", "commit -qm by-hand", "switch -q main"].iter().for_each(|command| _ = self.git(folder, command));
    }

    /// Another person commits to a branch of the remote, from their clone at ../theirs.
    pub fn they_push(&self, branch: &str, files: &[(&str, &str)]) {
        self.git("..", if self.has("../theirs") { "-C theirs fetch -q" } else { "clone -q them.git theirs" });
        self.commit_on("../theirs", branch, files);
        self.git("../theirs", &format!("push -q origin {branch}"));
    }
}
