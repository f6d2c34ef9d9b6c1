//! The user's own compilers and interpreters.

use anyhow::Result;

use crate::util::error::Exit;

/// A trusted program that must be on PATH.
#[derive(Clone, Copy)]
pub struct Program {
    pub name: &'static str,
    /// How to get it.
    pub cure: &'static str,
}

impl Program {
    pub fn require(self) -> Result<()> {
        which::which(self.name).map(drop).map_err(|_| self.unusable("is not on PATH"))
    }

    /// What it prints. Asking it leads past shims, which would not work in a sandbox.
    pub async fn ask(self, arguments: &[&str]) -> Result<String> {
        let output = tokio::process::Command::new(self.name).args(arguments).current_dir("/").output().await;
        let output = output.ok().filter(|output| output.status.success());
        let output = output.ok_or_else(|| self.unusable("is not on PATH, or does not run"))?;
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    /// Its own words for its version, if that is at least `oldest`.
    pub async fn version(self, arguments: &[&str], oldest: [u32; 2]) -> Result<String> {
        let said = self.ask(arguments).await?;
        let numbers = said.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse::<u32>().ok());
        if numbers.take(2).ge(oldest) { Ok(said) } else { Err(self.unusable(&format!("is too old: {said}"))) }
    }

    fn unusable(self, problem: &str) -> anyhow::Error {
        Exit::NotReady.because(format!("`{}` {problem}", self.name), self.cure)
    }
}
