//! Go: one module, `go test` and `go vet`.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use async_trait::async_trait;
use indexmap::IndexMap;
use tree_sitter::Node;

use super::harness::{Harness, Progress, Wanted};
use super::symbols::without_dots;
use super::syntax::{ancestors, children, descendants};
use super::*;
use crate::sandbox::{Recipe, Registry};
use crate::util::text::{file_name, fingerprint};

const OLDEST: [u32; 2] = [1, 22];
const REGISTRY_VARIABLES: [&str; 6] = ["GOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE", "GONOPROXY", "GOINSECURE"];
/// With what they import, most of the standard library. It is compiled once, not for each check.
const USUAL_IMPORTS: &str = "archive/zip container/heap database/sql embed encoding/csv encoding/json encoding/xml flag \
    html/template log/slog maps math/rand/v2 net/http/httptest os/exec os/signal slices testing/fstest text/tabwriter";
const STYLE: [&str; 3] = ["unkeyed fields", "unreachable code", "should have signature"];
const SYSTEMS: &str = "linux darwin windows freebsd openbsd netbsd dragonfly solaris illumos aix plan9 js wasip1 \
    android ios zos amd64 arm64 arm 386 wasm riscv64 s390x ppc64 ppc64le loong64 mips mipsle mips64 mips64le";

static GRAMMAR: Grammar =
    Grammar::new(|| tree_sitter_go::LANGUAGE.into(), include_str!("go/symbols.scm"), include_str!("go/tests.scm"));

pub struct Go;

impl Layout for Go {
    fn names(&self) -> &'static [&'static str] {
        &["go"]
    }

    fn prompts(&self) -> Prompts {
        Prompts {
            planning: include_str!("go/planning_rules.md"),
            coding: include_str!("go/coding_rules.md"),
            test_name: "`TestA1<What>`",
            how_to_run: "`go run ./cmd/<name>`",
            test_command: "go test ./...",
        }
    }

    fn is_code(&self, path: &str) -> bool {
        path.ends_with(".go")
    }

    fn is_test(&self, path: &str) -> bool {
        path.ends_with("_test.go")
    }

    fn is_reserved(&self, path: &str) -> bool {
        ["go.mod", "go.sum", "go.work", "go.work.sum"].contains(&file_name(path)) || path.starts_with("vendor/")
    }

    fn litter(&self) -> &'static [&'static str] {
        &["*.test"]
    }

    fn test_paths(&self) -> &'static [&'static str] {
        &["**/*_test.go"]
    }

    fn default_paths(&self, name: &str) -> Vec<String> {
        vec![format!("{name}/")]
    }

    fn package_name(&self, slug: &str) -> String {
        // A module may not take the name of a standard package.
        let is_taken = include_str!("go/standard.txt").split_whitespace().any(|name| name == slug);
        slug.replace('_', "-") + if is_taken { "-app" } else { "" }
    }

    fn scaffold(&self, tree: &Tree, toolchain: Option<&Toolchain>) -> Vec<Source> {
        let installed = Toolchain::manifest(toolchain, "go.mod");
        let is_declared = |line: &str| {
            let module = line.trim().trim_start_matches("require ").split(' ').next().unwrap_or_default();
            tree.packages.iter().any(|package| package.starts_with(module))
        };
        let lines = installed
            .lines()
            .skip(1)
            .map(|line| if is_declared(line) { line.trim_end_matches(" // indirect") } else { line });
        let rest = if installed.is_empty() { "\ngo 1.22".to_owned() } else { lines.collect::<Vec<_>>().join("\n") };
        let sums = Some(Toolchain::manifest(toolchain, "go.sum")).filter(|sums| !sums.is_empty());
        [("go.mod".into(), format!("module {}\n{rest}\n", tree.package))]
            .into_iter()
            .chain(sums.map(|sums| ("go.sum".into(), sums)))
            .collect()
    }

    fn resolver<'a>(&self, tree: &'a Tree) -> Resolver<'a> {
        let manifest = (tree.read)("go.mod");
        let module =
            manifest.lines().find_map(|line| line.strip_prefix("module ")).unwrap_or(&tree.package).trim().to_owned();
        Box::new(move |from, import| {
            let source = import.source.as_str();
            let Some(inside) = source.strip_prefix(&module).filter(|rest| rest.is_empty() || rest.starts_with('/'))
            else {
                let declared = tree.packages.iter().map(|package| package.split('@').next().unwrap_or_default());
                let required = manifest.split_whitespace().filter(|word| word.contains('/'));
                let is_standard = !source.split('/').next().unwrap_or_default().contains('.');
                let is_known = is_standard || declared.chain(required).any(|known| source.starts_with(known));
                return if is_known { Target::Outside } else { Target::Missing(None) };
            };
            let path = inside.trim_start_matches('/');
            // A package's own external tests also see what its other tests declare.
            let is_visible = |file: &&str| Go.is_code(file) && (!Go.is_test(file) || folder(from) == path);
            let files: Vec<&str> = tree.directly_in(path).filter(is_visible).collect();
            if files.is_empty() {
                Target::Missing(Some(path.to_owned()))
            } else {
                Target::Files(files, import.name.clone())
            }
        })
    }

    fn namespace<'a>(&self, path: &'a str) -> &'a str {
        let mut tags = path.trim_end_matches(".go").rsplit('_');
        let is_for_some = path.contains('_')
            && tags.next().is_some_and(|tag| tag == "test" || SYSTEMS.split_whitespace().any(|system| system == tag));
        if is_for_some { path } else { folder(path) }
    }

    fn files_share_namespaces(&self) -> bool {
        true
    }
}

impl Reading for Go {
    fn grammar(&self, _: &str) -> &'static Grammar {
        &GRAMMAR
    }

    fn complete(&self, contract: &str) -> String {
        without_dots(contract) + "\n"
    }

    fn is_public(&self, symbol: &Symbol, _: bool) -> bool {
        symbol.own_name().starts_with(char::is_uppercase)
    }

    /// The package, and each of its names that the file uses.
    fn imports(&self, syntax: &Syntax, imports: &[Node]) -> Vec<Import> {
        let (mut used, mut variables) = (IndexMap::new(), HashSet::new());
        for node in descendants(syntax.root())
            .filter(|node| node.kind().ends_with("identifier") && node.kind() != "field_identifier")
        {
            match syntax.source[node.end_byte()..]
                .strip_prefix('.')
                .and_then(|rest| crate::util::text::words(rest).next().filter(|name| rest.starts_with(name)))
            {
                Some(name) => _ = used.entry((syntax.text(node), name)).or_insert(node),
                None if node.kind() == "identifier" => _ = variables.insert(syntax.text(node)),
                None => {}
            }
        }
        let of_package = |import: &Node| {
            let source = syntax.field(*import, "path").trim_matches(['"', '`']);
            let package =
                Some(syntax.field(*import, "name")).filter(|alias| !alias.is_empty()).unwrap_or(file_name(source));
            let is_optional = variables.contains(package);
            let names = used.iter().filter(move |((owner, _), _)| *owner == package);
            let names = names.map(move |((_, name), node)| Import {
                is_optional,
                ..Import::new(*node, source, Some(name)).called(&format!("{package}.{name}"))
            });
            [Import::new(*import, source, None)].into_iter().chain(names)
        };
        imports.iter().flat_map(of_package).collect()
    }

    fn import_line(&self, package: &str, path: &str, _: &[&str]) -> String {
        format!("import \"{}\"", joined(package, folder(path)))
    }

    /// Results are given names, so that a bare `return` gives their zero values. The flag is set by an `init`, so the
    /// package's variables are still made by real code.
    fn empty(&self, syntax: &Syntax, function: Node) -> Vec<(usize, String)> {
        let is_named = function.kind() != "func_literal" && syntax.field(function, "name") != "init";
        let body = function.child_by_field_name("body").filter(|body| is_named && !children(*body).is_empty());
        let Some(body) = body.filter(|_| ancestors(function).count() == 1) else { return Vec::new() };
        let flag = format!("autoknitHollow{}", fingerprint(syntax.source));
        let mut insertions = vec![
            (body.start_byte() + 1, format!(" if {flag} {{ return }}; ")),
            (syntax.source.len(), format!("\n\nvar {flag} bool\n\nfunc init() {{ {flag} = true }}\n")),
        ];
        match function.child_by_field_name("result") {
            Some(list) if list.kind() == "parameter_list" => {
                let unnamed = children(list).into_iter().filter(|result| result.child_by_field_name("name").is_none());
                insertions.extend(unnamed.map(|result| (result.start_byte(), "_ ".to_owned())));
            }
            Some(only) => insertions.extend([(only.start_byte(), "(_ ".into()), (only.end_byte(), ")".into())]),
            None => {}
        }
        insertions
    }
}

#[async_trait]
impl Tools for Go {
    fn program(&self) -> (&'static str, &'static str) {
        ("go", "Install Go 1.22 or later.")
    }

    async fn check_tools(&self) -> Result<String> {
        bench::version(self.program(), &["env", "GOVERSION"], OLDEST).await
    }

    fn is_package(&self, text: &str) -> bool {
        let (path, version) = text.split_once('@').unwrap_or((text, "latest"));
        is_plain_package(path, "._-/~")
            && is_plain_package(version, ".-+")
            && path.split('/').next().is_some_and(|host| host.contains('.'))
            && !path.contains("..")
    }

    async fn install(&self, installer: &Installer) -> Result<Result<Toolchain, String>> {
        let (version, root) =
            (self.check_tools().await?, PathBuf::from(bench::ask(self.program(), &["env", "GOROOT"]).await?));
        let environment = installer.environment(&format!("{version} {root:?}"));
        let (installation, home) = (environment.lock().await?, environment.root.clone());
        let mut variables =
            settings([("GOTOOLCHAIN", "local"), ("GOWORK", "off"), ("GOFLAGS", "-modcacherw -buildvcs=false")]);
        variables.extend([("GOMODCACHE".into(), home.join("modules").into()), ("GOROOT".into(), root.clone().into())]);
        // Whether C can be linked is part of what the build cache is keyed by.
        variables.push(("CGO_ENABLED".into(), bench::ask(self.program(), &["env", "CGO_ENABLED"]).await?.into()));
        let folders = [("GOCACHE", home.join("cache")), ("GOPATH", home.join("path"))];
        let go = installation
            .command(Registry::Go, std::slice::from_ref(&root), &REGISTRY_VARIABLES)
            .variables(variables.clone())
            .variables(folders)
            .args([root.join("bin/go")]);

        let imports: String = USUAL_IMPORTS.split_whitespace().map(|path| format!("import _ \"{path}\"\n")).collect();
        let paths = installer.packages.iter().map(|package| package.split('@').next().unwrap_or_default());
        let with_subpackages = |package: &String| {
            package.split_once('@').map_or(format!("{package}/..."), |(path, version)| format!("{path}/...@{version}"))
        };
        let mut files = installer.existing.map(|existing| existing.files(&["go.mod", "go.sum"])).unwrap_or_default();
        let mut steps = vec![go.clone().args(if files.is_empty() {
            &["mod", "init", "packages"][..]
        } else {
            &["mod", "download"]
        })];
        files.push(("usual_test.go", format!("package packages\n{imports}")));
        steps.extend(
            (!installer.packages.is_empty())
                .then(|| go.clone().args(["get"]).args(installer.packages.iter().map(with_subpackages))),
        );
        let recipe = Recipe {
            files,
            ways: vec![steps],
            warm_up: vec![go.clone().args(["test", "."]), go.clone().args(["vet", "."]).args(paths)],
            trial: go.args(["list", "-m", "-mod=mod"]),
        };
        let outcome = installation.ensure(installer.sandbox, recipe).await?;
        variables.extend(settings([("GOPROXY", "off")]));
        Ok(outcome.map(|()| Toolchain {
            home,
            path: vec![root.join("bin")],
            roots: vec![root],
            variables,
            ..Toolchain::default()
        }))
    }

    fn enter(&self, toolchain: &Toolchain, _: &Folder, scratch: &Folder) -> Result<Variables> {
        scratch.mirror("go-cache", &toolchain.home.join("cache"), usize::MAX)?;
        // Go would drop the links to entries that are a few days old.
        scratch.write("go-cache/trim.txt", (crate::journal::now_ms() / 1000).to_string().as_bytes(), false)?;
        Ok(vec![("GOCACHE".into(), scratch.path().join("go-cache").into())])
    }

    async fn run_tests(&self, bench: &Bench, order: &Order) -> Result<TestRun> {
        let go = bench.command().args([bench.toolchain(self).path[0].join("go")]);
        let build = bench.sandbox.run(&go.clone().args(["build", "-o", "/dev/null", "./..."])).await?;
        let mut run = TestRun::default();
        if !build.succeeded() {
            run.errors =
                Some(errors(&build.text)).filter(|errors| !errors.is_empty()).unwrap_or_else(|| vec![build.summary()]);
        }
        // In an existing repository, a package that nothing needs may never have built.
        if !run.errors.is_empty() && !bench.toolchain(self).is_for_existing {
            return Ok(run);
        }
        let timeout = format!("-timeout={}ms", order.limit_for_many(bench.timeout * 4 / 5).as_millis());
        for package in order.files.iter().map(|file| folder(file)).collect::<BTreeSet<_>>() {
            let tests = order.cases().filter(|case| folder(&case.file) == package);
            let wanted =
                tests.map(|case| Wanted { id: case.name.clone(), file: case.file.clone(), name: case.name.clone() });
            let command = |ids: &[&str]| {
                let selection = format!("-run=^({})$", ids.join("|"));
                go.clone().args([
                    "test",
                    "-json",
                    "-count=1",
                    "-fullpath",
                    &timeout,
                    &selection,
                    &format!("./{package}"),
                ])
            };
            run.extend(Harness { command: &command, progress, errors }.run(bench, wanted.collect()).await?);
        }
        Ok(run)
    }

    async fn lint(&self, bench: &Bench, files: &[&str]) -> Result<Vec<Lint>> {
        let packages: BTreeSet<String> = files.iter().map(|file| format!("./{}", folder(file))).collect();
        let command = bench.command().args([bench.toolchain(self).path[0].join("go")]).args(["vet"]).args(packages);
        let output = bench.sandbox.run(&command).await?;
        let lint = |text: String| Lint { refuses: !STYLE.iter().any(|words| text.contains(words)), text };
        Ok(errors(&output.text).into_iter().map(lint).collect())
    }
}

/// The lines that name a place in a file, with those indented under them. Newer releases wrap them in JSON.
fn errors(output: &str) -> Vec<String> {
    let unwrapped = |line: &str| match serde_json::from_str::<Value>(line) {
        Ok(event) => text(&event["Output"]).trim_end().to_owned(),
        Err(_) => line.to_owned(),
    };
    let mut errors: Vec<String> = Vec::new();
    for line in output.lines().map(unwrapped) {
        let place = line.trim_start_matches("vet: ").trim_start_matches("./");
        match errors.last_mut() {
            Some(last) if line.starts_with('\t') => *last += &format!("\n{}", line.trim()),
            _ => errors.extend((place.contains(".go:") || place.contains("import cycle")).then(|| place.to_owned())),
        }
    }
    errors
}

/// From the events that `go doc test2json` describes.
fn progress(events: &str) -> Vec<Progress> {
    let mut tests: IndexMap<String, Progress> = IndexMap::new();
    for event in json_lines(events).filter(|event| event["Test"].is_string()) {
        let name = text(&event["Test"]);
        let (id, variant) = name.split_at(name.find('/').unwrap_or(name.len()));
        let new = || Progress { id: id.into(), variant: variant.into(), ..Progress::default() };
        let test = tests.entry(name.to_owned()).or_insert_with(new);
        let outcomes = [("pass", Outcome::Passed), ("fail", Outcome::Failed), ("skip", Outcome::Skipped)];
        test.outcome = outcomes
            .into_iter()
            .find(|(action, _)| event["Action"] == *action)
            .map(|(_, outcome)| outcome)
            .or(test.outcome);
        test.seconds = event["Elapsed"].as_f64().unwrap_or(test.seconds);
        test.detail += text(&event["Output"]);
    }
    let mut tests: Vec<Progress> = tests.into_values().collect();
    for test in &mut tests {
        // Of a stack, only the places are kept. The harness drops those outside the repository.
        let (message, stack) = test.detail.split_once("\ngoroutine ").unwrap_or((&test.detail, ""));
        let places =
            stack.lines().filter(|line| line.starts_with('\t')).map(|line| line.split(" +0x").next().unwrap_or(line));
        let lines = message
            .lines()
            .chain(places)
            .map(str::trim)
            .filter(|line| !["=== ", "--- ", "[signal"].iter().any(|start| line.starts_with(start)));
        test.detail = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
    }
    // A failed subtest says more than the test that it fails.
    tests.sort_by_key(|test| test.detail.is_empty());
    tests
}
