//! Maven and Gradle projects, where those are installed. Neither can list all that a build downloads, so the set-up runs one.

use std::path::Path;

use anyhow::Result;
use async_trait::async_trait;

use super::{Ecosystem, FoundCommands, ProjectFolder, SetupTools, ToolRequest, Usage};
use crate::config;
use crate::git::Folder;
use crate::journal::NewPackage;
use crate::sandbox::Registry;
use crate::toolchain::installer::Variables;

pub struct Jvm;

#[async_trait]
impl Ecosystem for Jvm {
    fn languages(&self) -> &'static [&'static str] {
        &["java", "kotlin"]
    }

    fn is_code(&self, path: &str) -> bool {
        path.ends_with(".java") || path.ends_with(".kt")
    }

    fn program(&self, project: ProjectFolder) -> &'static str {
        if project.has("pom.xml") { "mvn" } else { "gradle" }
    }

    fn manifests(&self) -> &'static [&'static str] {
        &["pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"]
    }

    fn locks(&self) -> &'static [&'static str] {
        &["libs.versions.toml", "gradle.properties"]
    }

    fn has_member(&self, _: ProjectFolder, _: &str) -> bool {
        true
    }

    fn commands(&self, project: ProjectFolder) -> FoundCommands {
        // The classes of the set-up's build would look newer than the changed source.
        let (setup, outputs, test, report) = match project.has("pom.xml") {
            true => (
                "mvn --batch-mode verify -Dmaven.test.failure.ignore",
                "target",
                "mvn --batch-mode --offline verify -Dmaven.test.failure.ignore",
                "**/target/*-reports/TEST-*.xml",
            ),
            false if self.manifests().iter().any(|name| project.has(name)) => (
                "{ gradle --no-daemon --continue check || gradle --no-daemon testClasses; }",
                "build",
                "gradle --no-daemon --offline --continue check",
                "**/build/test-results/**/*.xml",
            ),
            false => return FoundCommands::default(),
        };
        let forget = format!("find . -type d -name {outputs} -not -path '*/src/*' -prune -exec rm -r {{}} +");
        let [test, report] = [test, report].map(|text| vec![text.to_owned()]);
        FoundCommands { setup: vec![setup.into(), forget], test, report, ..FoundCommands::default() }
    }

    fn usage(&self, project: ProjectFolder) -> Usage {
        let (setup, test) = match project.has("pom.xml") {
            true => ("mvn --batch-mode verify", "mvn --batch-mode --offline verify"),
            false => ("gradle --no-daemon build", "gradle --no-daemon --offline check"),
        };
        let [setup, test] = [setup, test].map(|step| vec![step.to_owned()]);
        Usage { commands: FoundCommands { setup, test, ..FoundCommands::default() }, ..Usage::default() }
    }

    fn lists(&self, _: ProjectFolder, _: &str, _: &NewPackage) -> bool {
        false
    }

    fn add_command(&self, _: ProjectFolder, _: &str, _: &NewPackage) -> Result<String, String> {
        Err("Maven and Gradle have no command that adds a package".into())
    }

    async fn tools(&self, request: &ToolRequest) -> Result<SetupTools> {
        let java_home = config::variable("JAVA_HOME");
        let options = format!("-Dmaven.repo.local={}", request.home.join("maven").display());
        Ok(SetupTools {
            version: format!("{java_home:?}"),
            installations: java_home.iter().map(Into::into).collect(),
            registry: Some(Registry::Maven),
            settings: &["JAVA_TOOL_OPTIONS"],
            variables: java_home
                .map(|home| ("JAVA_HOME".into(), home.into()))
                .into_iter()
                .chain([("MAVEN_OPTS".into(), options.into())])
                .collect(),
            online: vec![("GRADLE_USER_HOME".into(), request.home.join("gradle").into())],
            // Offline, Maven refuses what it has downloaded from a mirror unless its settings still name that mirror.
            warm_up: vec!["find ../maven -name _remote.repositories -delete".into()],
            ..SetupTools::default()
        })
    }

    fn activate(&self, home: &Path, scratch: &Folder) -> Result<Variables> {
        let folders =
            [("GRADLE_USER_HOME", scratch.path().join("gradle")), ("GRADLE_RO_DEP_CACHE", home.join("gradle/caches"))];
        Ok(folders.map(|(name, folder)| (name.into(), folder.into())).into())
    }
}
