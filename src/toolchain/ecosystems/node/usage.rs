//! What the owner of a new Node project types.

use serde_json::Value;

use super::{LINT_SCRIPTS, Node, manager};
use crate::toolchain::ecosystems::folder::entries;
use crate::toolchain::ecosystems::usage::{Distribution, InstalledProgram, Usage};
use crate::toolchain::ecosystems::{Ecosystem, FoundCommands, ProjectFolder, is_shipped, shell_word};

const INSTALL: &str = r#"npm pack --silent --pack-destination "$AUTOKNIT_INSTALL" && npm install --global --prefix "$AUTOKNIT_INSTALL" "$AUTOKNIT_INSTALL"/*.tgz"#;
const NO_COMMAND: &str = "starts with `#!`, but package.json's `bin` names no command. Where the program writes \
                          package.json, the command is `src/cli.js` or `src/cli.ts`";

pub fn of(project: ProjectFolder) -> Usage {
    let (manifest, manager) = (project.data("package.json"), manager(project));
    let scripts = |names: &[&str]| Vec::from_iter(names.iter().filter_map(|name| manager.script(project, name)));
    let first = |names: &[&str]| Vec::from_iter(scripts(names).into_iter().next());
    let install = manager.install(project);
    let (lock, partial_setup) = match manager.name {
        // The project's own `prepare` script would build code that is not there.
        "npm" => ("npm install", Some(vec![format!("{install} --ignore-scripts"), "npm rebuild".into()])),
        "pnpm" => ("pnpm install --lockfile-only --no-frozen-lockfile", None),
        _ => ("YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install", None),
    };
    let mut test = scripts(&["test"]);
    if test.is_empty() {
        test.extend(
            Node.commands(project)
                .test
                .iter()
                .map(|step| format!("npx --no -- {step}").replace("npx --no -- node", "node")),
        );
    }
    let compiles = project.has("tsconfig.json") && manifest["scripts"].to_string().contains("tsc");
    let distribution = distribution(project, &manifest);
    Usage {
        commands: FoundCommands {
            setup: vec![install.into()],
            format: first(&["format", "fmt"]),
            build: scripts(&["build"]),
            lint: scripts(&LINT_SCRIPTS),
            test,
            start: if manifest["bin"].is_null() { first(&["start", "preview"]) } else { Vec::new() },
            ..FoundCommands::default()
        },
        lock: vec![lock.into()],
        tools: if compiles { vec!["typescript@5".into(), "@types/node".into()] } else { Vec::new() },
        partial_setup,
        distribution,
    }
}

/// None for an application, which its build and its start try.
fn distribution(project: ProjectFolder, manifest: &Value) -> Option<Distribution> {
    let name = manifest["name"].as_str()?;
    let is_library = manifest["private"] != true
        && (!manifest["exports"].is_null() || manifest["main"].is_string() && manifest["scripts"]["start"].is_null());
    let programs: Vec<(&str, &str)> = match manifest["bin"].as_str() {
        Some(file) => vec![(name.rsplit('/').next()?, file)],
        None => entries(&manifest["bin"]).filter_map(|(name, file)| Some((name, file.as_str()?))).collect(),
    };
    let program = |(name, file): &(&str, &str)| {
        let file = file.trim_start_matches("./");
        let from_source = format!("node {}", shell_word(file));
        InstalledProgram { name: (*name).into(), file: file.into(), typed: from_source.clone(), from_source }
    };
    let is_lost = |path: &&str| {
        let is_source =
            (path.starts_with("src/") || path.starts_with("bin/")) && Node.is_code(path) && is_shipped(path);
        programs.is_empty() && is_source && project.read(path).starts_with("#!")
    };
    let script = shell_word(include_str!("load_package.mjs"));
    (is_library || !programs.is_empty()).then(|| Distribution {
        install: INSTALL.into(),
        load: Some(format!(
            r#"cd "$AUTOKNIT_INSTALL/lib" && node --input-type=module -e {script} -- {}"#,
            shell_word(name)
        )),
        programs: programs.iter().map(program).collect(),
        lost_programs: project.paths().filter(is_lost).map(|path| (path.to_owned(), NO_COMMAND)).collect(),
        ..Distribution::default()
    })
}
