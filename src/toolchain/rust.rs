//! Rust: one crate, cargo and clippy.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use async_trait::async_trait;
use indexmap::{IndexMap, IndexSet};
use tree_sitter::Node;

use super::harness::{Harness, Progress, Wanted};
use super::symbols::{close_headers, without_dots};
use super::syntax::{ancestors, children};
use super::*;
use crate::sandbox::{Command, Recipe, Registry, cargo_home};
use crate::util::text::{clip, file_name, words};

const OLDEST: [u32; 2] = [1, 70];
const STANDARD: [&str; 5] = ["std", "core", "alloc", "proc_macro", "test"];
const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else enum extern false \
    final fn for if impl in let loop macro match mod move mut override priv pub ref return self static struct super \
    trait true try type typeof unsafe unsized use virtual where while yield build deps examples incremental";
/// Returns the type's default, or `Ok` of one. For any other type, a function can only panic.
/// `extern crate` reaches `core` in every edition.
const NOTHING: &str = "extern crate core as hollow_core; struct Of<T>(hollow_core::marker::PhantomData<T>); \
    trait Plain<T> { fn nothing(&self) -> T; } \
    impl<T: hollow_core::default::Default> Plain<T> for Of<T> { fn nothing(&self) -> T { T::default() } } \
    trait Fallible<T> { fn nothing(&self) -> T; } \
    impl<T: hollow_core::default::Default, E> Fallible<hollow_core::result::Result<T, E>> for Of<hollow_core::result::Result<T, E>> { \
    fn nothing(&self) -> hollow_core::result::Result<T, E> { hollow_core::result::Result::Ok(T::default()) } } \
    trait Other<T> { fn nothing(&self) -> T { hollow_core::panic!() } } \
    impl<T> Other<T> for &Of<T> {}";

static GRAMMAR: Grammar = Grammar::new(
    || tree_sitter_rust::LANGUAGE.into(),
    include_str!("rust/symbols.scm"),
    include_str!("rust/tests.scm"),
);

pub struct Rust;

impl Layout for Rust {
    fn names(&self) -> &'static [&'static str] {
        &["rust"]
    }

    fn prompts(&self) -> Prompts {
        Prompts {
            planning: include_str!("rust/planning_rules.md"),
            coding: include_str!("rust/coding_rules.md"),
            test_name: "`fn a1_<what>`",
            how_to_run: "`cargo run --quiet -- <arguments>`",
            test_command: "cargo test",
        }
    }

    fn is_code(&self, path: &str) -> bool {
        path.ends_with(".rs")
    }

    fn is_test(&self, _: &str) -> bool {
        true
    }

    fn is_for_tests(&self, path: &str) -> bool {
        file_name(path) == "tests.rs" || path.starts_with("benches/")
    }

    fn is_reserved(&self, path: &str) -> bool {
        let settings = ["cargo.toml", "cargo.lock", "build.rs", "rust-toolchain", "rust-toolchain.toml", "clippy.toml"];
        settings.contains(&path.trim_start_matches('.'))
            || file_name(path) == "cargo.toml"
            || path.starts_with(".cargo/")
    }

    fn litter(&self) -> &'static [&'static str] {
        &["/target/", "/Cargo.lock"]
    }

    fn test_paths(&self) -> &'static [&'static str] {
        &["tests/*.rs", "tests/*/main.rs", "src/**/*.rs"]
    }

    fn default_paths(&self, name: &str) -> Vec<String> {
        vec![format!("src/{name}.rs"), format!("src/{name}/"), format!("tests/{name}.rs")]
    }

    fn package_name(&self, slug: &str) -> String {
        let is_taken = KEYWORDS.split_whitespace().chain(STANDARD).any(|name| name == slug);
        format!("{slug}{}", if is_taken { "_app" } else { "" })
    }

    /// Each file gets the `mod` line that its parent lacks, and a folder without a file of its own gets one.
    fn scaffold(&self, tree: &Tree, toolchain: Option<&Toolchain>) -> Vec<Source> {
        let mut parents: BTreeMap<&str, BTreeSet<&str>> = [("src", BTreeSet::new())].into();
        for path in tree.under("src").filter(|path| self.is_code(path) && !path.starts_with("src/bin/")) {
            let modules = std::iter::successors(Some(self.namespace(path)), |module| Some(folder(module)));
            for module in modules.take_while(|module| !["src", "src/lib", "src/main"].contains(module)) {
                parents.entry(folder(module)).or_default().insert(file_name(module));
            }
        }
        let with_mod_lines = |(parent, children): (&str, BTreeSet<&str>)| {
            let path = if parent == "src" {
                "src/lib.rs".to_owned()
            } else {
                module_file(tree, parent).map_or(format!("{parent}/mod.rs"), String::from)
            };
            let own = (tree.read)(&path);
            let above = module_file(tree, folder(parent)).unwrap_or("src/lib.rs");
            // A module that is written inline names its own files.
            if !tree.paths.contains(path.as_str())
                && (tree.read)(above).contains(&format!("mod {} {{", file_name(parent)))
            {
                return None;
            }
            let main = if parent == "src" { (tree.read)("src/main.rs") } else { String::new() };
            // A module of the command's own is not the library's, unless a test looks for it there.
            let is_tested = |name: &str| {
                tree.under("tests").any(|test| (tree.read)(test).contains(&format!("{}::{name}", tree.package)))
            };
            let is_lacking = |name: &&str| {
                words(name).eq([*name]) && !declares(&own, name) && (!declares(&main, name) || is_tested(name))
            };
            let line = |name: &str| match name {
                "tests" => "#[cfg(test)]\nmod tests;\n".to_owned(),
                _ => format!(
                    "pub mod {}{name};\n",
                    if KEYWORDS.split_whitespace().any(|word| word == name) { "r#" } else { "" }
                ),
            };
            let lines: String = children.into_iter().filter(is_lacking).map(line).collect();
            let gap = if own.is_empty() || lines.is_empty() { "" } else { "\n" };
            (!lines.is_empty() || !tree.paths.contains(path.as_str())).then(|| (path, format!("{own}{gap}{lines}")))
        };
        let installed = Toolchain::manifest(toolchain, "Cargo.toml");
        let dependencies = installed.split_once("[dependencies]").map_or("", |(_, table)| table.trim());
        let values = json!({"name": tree.package, "goal": tree.goal, "dependencies": dependencies});
        [cargo_toml(values)].into_iter().chain(parents.into_iter().filter_map(with_mod_lines)).collect()
    }

    fn resolver<'a>(&self, tree: &'a Tree) -> Resolver<'a> {
        let manifest = (tree.read)("Cargo.toml");
        let name = manifest.lines().find_map(|line| line.strip_prefix("name = ")).unwrap_or(&tree.package);
        let own_crate = name.trim_matches('"').replace('-', "_");
        Box::new(move |from, import| {
            let mut names = import
                .source
                .split("::")
                .chain(import.name.as_deref())
                .map(|name| name.trim_start_matches("r#"))
                .peekable();
            let is_in_library = from.starts_with("src/") && from != "src/main.rs" && !from.starts_with("src/bin/");
            let mut module = match names.peek().copied().unwrap_or_default() {
                first if first == own_crate || first == "crate" && is_in_library => "src",
                "self" | "super" if is_in_library && from != "src/lib.rs" => Rust.namespace(from),
                // Anything else may be a name in scope, so only the compiler can tell.
                _ => return Target::Outside,
            }
            .to_owned();
            names.next_if(|first| *first != "super");
            while names.next_if_eq(&"super").is_some() {
                module = folder(&module).to_owned();
            }
            while let Some(child) = names.next_if(|name| module_file(tree, &joined(&module, name)).is_some()) {
                module = joined(&module, child);
            }
            let name = names.next().map(String::from);
            let roots = ["src/lib.rs", "src/main.rs"].into_iter().filter_map(|root| tree.first_of([root.to_owned()]));
            let files: Vec<&str> =
                if module == "src" { roots.collect() } else { Vec::from_iter(module_file(tree, &module)) };
            // An exported macro is a name at the top, wherever it is written.
            let is_macro = |name: &String| {
                tree.under("src").any(|path| (tree.read)(path).contains(&format!("macro_rules! {name}")))
            };
            match files.is_empty()
                || module == "src"
                    && name
                        .as_ref()
                        .is_some_and(|name| !words(&(tree.read)(files[0])).any(|word| word == name) && is_macro(name))
            {
                true => Target::Outside,
                false => Target::Files(files, name),
            }
        })
    }

    fn namespace<'a>(&self, path: &'a str) -> &'a str {
        path.trim_end_matches(".rs").trim_end_matches("/mod")
    }
}

fn declares(source: &str, module: &str) -> bool {
    let forms = [format!("mod {module};"), format!("mod r#{module};"), format!("mod {module} {{")];
    source.lines().any(|line| !line.trim_start().starts_with("//") && forms.iter().any(|form| line.contains(form)))
}

fn module_file<'a>(tree: &Tree<'a>, module: &str) -> Option<&'a str> {
    tree.first_of([format!("{module}.rs"), format!("{module}/mod.rs")])
}

fn cargo_toml(values: Value) -> Source {
    manifest("Cargo.toml", include_str!("rust/Cargo.toml.jinja"), values)
}

impl Reading for Rust {
    fn grammar(&self, _: &str) -> &'static Grammar {
        &GRAMMAR
    }

    fn complete(&self, contract: &str) -> String {
        let is_header = |line: &str| {
            !line.starts_with("//")
                && words(line.split('(').next().unwrap_or(line)).any(|word| word == "fn")
                && !line.contains(": fn")
        };
        close_headers(&without_dots(contract), is_header, " //", ";{")
    }

    fn imports(&self, syntax: &Syntax, nodes: &[Node]) -> Vec<Import> {
        let mut imports = Vec::new();
        // The paths inside a `use` or a longer path are read with it.
        let mut covered = 0;
        for &node in nodes.iter().filter(|node| node.start_byte() >= std::mem::replace(&mut covered, node.end_byte())) {
            let is_in_module = ancestors(node).any(|up| up.kind() == "mod_item");
            let mut open = vec![(String::new(), node.child_by_field_name("argument").unwrap_or(node))];
            while let Some((prefix, part)) = open.pop() {
                let path = format!(
                    "{prefix}{}",
                    syntax.text(
                        part.child_by_field_name("path")
                            .filter(|_| !part.kind().ends_with("identifier"))
                            .unwrap_or(part)
                    )
                );
                match part.kind() {
                    "use_list" => open.extend(children(part).into_iter().rev().map(|item| (prefix.clone(), item))),
                    "scoped_use_list" => open.extend(part.child_by_field_name("list").map(|list| (path + "::", list))),
                    // These start from a module that has no file.
                    _ if is_in_module && (path.starts_with("self") || path.starts_with("super")) => {}
                    _ => {
                        let (source, name) = path.rsplit_once("::").unwrap_or((&path, "self"));
                        let name = Some(name).filter(|name| !["self", "*"].contains(name));
                        imports.push(Import::new(part, source, name).called(syntax.field(part, "alias")));
                    }
                }
            }
        }
        imports
    }

    fn import_line(&self, _: &str, path: &str, names: &[&str]) -> String {
        let module =
            self.namespace(path).strip_prefix("src/").filter(|module| *module != "main" && !module.starts_with("bin/"));
        let path = module.map(|module| if module == "lib" { String::new() } else { module.replace('/', "::") + "::" });
        path.map(|path| format!("use crate::{path}{{{}}};", names.join(", "))).unwrap_or_default()
    }

    fn empty(&self, syntax: &Syntax, function: Node) -> Vec<(usize, String)> {
        let is_const = children(function)
            .iter()
            .any(|part| part.kind() == "function_modifiers" && syntax.text(*part).contains("const"));
        let body = function.child_by_field_name("body").filter(|_| function.kind() == "function_item" && !is_const);
        let first =
            body.map(children).unwrap_or_default().into_iter().find(|first| first.kind() != "inner_attribute_item");
        let returns = function.child_by_field_name("return_type").map(|kind| syntax.flattened(kind, kind.end_byte()));
        let guard = match returns {
            None => "if true { return; }; ".to_owned(),
            Some(kind) if kind == "!" || words(&kind).any(|word| word == "impl") => {
                "if true { extern crate core as hollow_core; hollow_core::panic!() }; ".to_owned()
            }
            Some(kind) => format!(
                "#[allow(warnings)] let () = if true {{ {NOTHING} return (&Of::<{kind}>(hollow_core::marker::PhantomData)).nothing(); }}; "
            ),
        };
        Vec::from_iter(first.map(|first| (first.start_byte(), guard)))
    }
}

#[async_trait]
impl Tools for Rust {
    fn program(&self) -> (&'static str, &'static str) {
        ("rustc", "Install Rust with cargo, for instance by rustup.")
    }

    async fn check_tools(&self) -> Result<String> {
        bench::version(self.program(), &["--version"], OLDEST).await
    }

    fn is_package(&self, text: &str) -> bool {
        let mut parts = text.split('+');
        let first = parts.next().unwrap_or_default();
        let (name, version) = first.split_once('@').unwrap_or((first, "1"));
        is_plain_package(name, "_-")
            && is_plain_package(version.trim_start_matches(['=', '^', '~']), ".-")
            && parts.all(|feature| is_plain_package(feature, "_-"))
    }

    async fn install(&self, installer: &Installer) -> Result<Result<Toolchain, String>> {
        let (version, root) =
            (self.check_tools().await?, PathBuf::from(bench::ask(self.program(), &["--print", "sysroot"]).await?));
        let environment = installer.environment(&format!("{version} {root:?}"));
        let (installation, home) = (environment.lock().await?, environment.root.clone());
        // The user's own, for its registry settings. Only cargo's downloads may write there.
        let cargo_home = cargo_home();
        let roots = vec![root.clone(), cargo_home.clone()];
        let mut variables =
            settings([("CARGO_PROFILE_DEV_DEBUG", "0"), ("CARGO_INCREMENTAL", "0"), ("RUSTC_WRAPPER", "")]);
        variables.extend([
            ("CARGO_HOME".into(), cargo_home.clone().into()),
            ("RUSTUP_TOOLCHAIN".into(), root.clone().into()),
            ("RUSTC".into(), root.join("bin/rustc").into()),
        ]);
        let mut step = installation
            .command(Registry::Cargo, &roots, &["CARGO_HTTP_", "CARGO_NET_"])
            .variables(variables.clone())
            .variables([("CARGO_TARGET_DIR", home.join("target"))]);
        let toolchain = Toolchain { home, path: vec![root.join("bin")], roots, ..Toolchain::default() };

        let mut recipe = Recipe {
            ways: vec![Vec::new()],
            trial: cargo(&toolchain, step.clone()).args(["--version"]),
            ..Recipe::default()
        };
        std::fs::create_dir_all(&cargo_home)?;
        step.writable.push(cargo_home);
        if let Some(existing) = installer.existing {
            step.readable.push(existing.folder.path().to_owned());
            let copy = Command { cwd: toolchain.home.join("source"), ..step.clone() };
            let cargo = cargo(&toolchain, copy.clone());
            // The repository's own crates are built afresh in each check.
            let forget = r#""$0" clean --offline $("$0" tree --offline --workspace --depth 0 --prefix none | awk 'NF { print "-p", $1 }')"#;
            recipe = Recipe {
                ways: vec![vec![
                    step.args(["cp", "-R"]).args([existing.folder.path()]).args(["source"]),
                    cargo.clone().args(["fetch", "--quiet"]),
                ]],
                warm_up: vec![
                    cargo.clone().args(["test", "--no-run", "--offline", "--workspace"]),
                    linter(&toolchain, copy.clone()).args(["--offline", "--workspace"]),
                    copy.args(["/bin/sh", "-c", forget]).args([toolchain.path[0].join("cargo")]),
                ],
                trial: cargo.args(["fetch", "--offline"]),
                files: Vec::new(),
            };
        } else if !installer.packages.is_empty() {
            let cargo = cargo(&toolchain, step.clone());
            let add = |package: &String| {
                let (name, features) = package.split_once('+').unwrap_or((package, ""));
                cargo.clone().args(["add", "--quiet", name, "--features", &features.replace('+', ",")])
            };
            let values = json!({"name": "autoknit_packages", "goal": "", "dependencies": ""});
            recipe = Recipe {
                files: vec![("Cargo.toml", cargo_toml(values).1), ("src/lib.rs", String::new())],
                ways: vec![
                    installer.packages.iter().map(add).chain([cargo.clone().args(["fetch", "--quiet"])]).collect(),
                ],
                warm_up: vec![
                    cargo.clone().args(["test", "--no-run", "--offline"]),
                    linter(&toolchain, step).args(["--offline"]),
                ],
                trial: cargo.args(["fetch", "--offline"]),
            };
        }
        let outcome = installation.ensure(installer.sandbox, recipe).await?;
        variables.extend(settings([("CARGO_NET_OFFLINE", "true")]));
        Ok(outcome.map(|()| Toolchain { variables, ..toolchain }))
    }

    fn enter(&self, toolchain: &Toolchain, tree: &Folder, scratch: &Folder) -> Result<Variables> {
        scratch.mirror("cargo-target", &toolchain.home.join("target"), usize::MAX)?;
        // It keeps cargo to the versions that are already compiled.
        let lock = Toolchain::manifest(
            Some(toolchain),
            if toolchain.is_for_existing { "source/Cargo.lock" } else { "Cargo.lock" },
        );
        if !lock.is_empty() && !tree.has("Cargo.lock") {
            tree.write("Cargo.lock", lock.as_bytes(), false)?;
        }
        Ok(vec![("CARGO_TARGET_DIR".into(), scratch.path().join("cargo-target").into())])
    }

    async fn run_tests(&self, bench: &Bench, order: &Order) -> Result<TestRun> {
        let integration = order.files.iter().filter_map(|file| file.strip_prefix("tests/"));
        let targets = integration.filter_map(|path| {
            path.strip_suffix("/main.rs").or(path.strip_suffix(".rs")).filter(|name| !name.contains('/'))
        });
        let (build, is_existing) =
            (cargo(bench.toolchain(self), bench.command()), bench.toolchain(self).is_for_existing);
        let build = match order.files {
            _ if is_existing => build.args(["test", "--no-run", "--workspace"]),
            [] => build.args(["build"]),
            _ => build
                .args(["test", "--no-run", "--lib", "--bins", "--examples"])
                .args(targets.map(|name| format!("--test={name}"))),
        };
        let (messages, output) = bench.capture(build.args(["--message-format=json"])).await?;
        let mut run = TestRun::default();
        if !output.succeeded() {
            run.errors = diagnostics(&messages).into_iter().filter(|lint| lint.refuses).map(|lint| lint.text).collect();
            run.errors.extend(run.errors.is_empty().then(|| bench.local(&output.summary())));
            return Ok(run);
        }
        let programs: Vec<Value> = json_lines(&messages).filter(|message| message["executable"].is_string()).collect();
        let (tests, commands): (Vec<_>, Vec<_>) =
            programs.iter().partition(|program| program["profile"]["test"] == true);
        let commands = commands.iter().map(|program| {
            (format!("CARGO_BIN_EXE_{}", text(&program["target"]["name"])), text(&program["executable"]))
        });
        // The flag lets a stable toolchain's test programs report in JSON.
        let shell = bench.command().variables(commands).variables([("RUSTC_BOOTSTRAP", "1")]);
        for program in tests {
            let package = std::path::Path::new(text(&program["manifest_path"])).parent().unwrap_or(bench.tree.path());
            let start =
                Command { cwd: package.to_owned(), ..shell.clone() }.variables([("CARGO_MANIFEST_DIR", package)]);
            let (start, root) =
                (start.args([text(&program["executable"])]), bench.local(text(&program["target"]["src_path"])));
            let (list, _) = bench.capture(start.clone().args(["--list", "--format=terse"])).await?;
            let all =
                list.lines().filter_map(|line| line.strip_suffix(": test")).map(|id| locate(&bench.tree, &root, id));
            let command = |ids: &[&str]| Command {
                timeout: order.limit_for_many(bench.timeout),
                // One at a time, a hang has one suspect. A real run is parallel, as the user's will be.
                ..start
                    .clone()
                    .args(["-Zunstable-options", "--format=json", "--report-time", "--exact"])
                    .args(order.is_hollow.then_some("--test-threads=1"))
                    .args(ids)
            };
            let wanted = all.filter(|test| order.files.contains(&test.file.as_str())).collect();
            run.extend(Harness { command: &command, progress, errors: |_| Vec::new() }.run(bench, wanted).await?);
        }
        if is_existing && !order.is_hollow {
            run.results.extend(doc_tests(bench).await?);
        }
        Ok(run)
    }

    async fn lint(&self, bench: &Bench, files: &[&str]) -> Result<Vec<Lint>> {
        let command = linter(bench.toolchain(self), bench.command()).args(["--workspace", "--message-format=json"]);
        let mut lints = diagnostics(&bench.capture(command).await?.0);
        lints.retain(|lint| lint.refuses || files.iter().any(|file| lint.text.starts_with(file)));
        Ok(lints)
    }
}

/// They are named by their lines, which move, so they count as one test.
async fn doc_tests(bench: &Bench<'_>) -> Result<Option<TestResult>> {
    let output = bench
        .sandbox
        .run(&cargo(bench.toolchain(&Rust), bench.command()).args(["test", "--doc", "--workspace", "--quiet"]))
        .await?;
    Ok(output.text.contains("test result:").then(|| TestResult {
        file: "Cargo.toml".into(),
        name: "doc-tests".into(),
        variant: String::new(),
        outcome: if output.succeeded() { Outcome::Passed } else { Outcome::Failed },
        detail: bench.local(output.text.split_once("failures:").map_or("", |(_, failures)| failures.trim())),
        seconds: 0.0,
    }))
}

fn cargo(toolchain: &Toolchain, command: Command) -> Command {
    command.args([toolchain.path[0].join("cargo")])
}

/// clippy, where the toolchain has it.
fn linter(toolchain: &Toolchain, command: Command) -> Command {
    match toolchain.path[0].join("cargo-clippy") {
        clippy if clippy.exists() => {
            command.variables([("CARGO", toolchain.path[0].join("cargo"))]).args([clippy]).args(["clippy"])
        }
        _ => cargo(toolchain, command).args(["check"]),
    }
}

/// The file of the test `a::b::t` is that of its innermost module that has one.
fn locate(tree: &Folder, root: &str, id: &str) -> Wanted {
    let in_file = |(end, _): (usize, &str)| {
        let module = joined(folder(root), &id[..end].replace("::", "/").replace("r#", ""));
        let file = [format!("{module}.rs"), format!("{module}/mod.rs")]
            .into_iter()
            .find(|file| tree.has(file) && file != root)?;
        Some((file, &id[end + 2..]))
    };
    let (file, name) = id.rmatch_indices("::").find_map(in_file).unwrap_or((root.to_owned(), id));
    Wanted { id: id.to_owned(), file, name: name.to_owned() }
}

/// Errors as the compiler shows them, and warnings on one line.
fn diagnostics(messages: &str) -> Vec<Lint> {
    let with_place =
        json_lines(messages).map(|mut line| line["message"].take()).filter(|message| message["spans"][0].is_object());
    let lints = with_place.map(|message| match message["level"] == "error" {
        true => (
            true,
            clip(
                text(&message["rendered"])
                    .lines()
                    .filter(|line| line.contains(char::is_alphanumeric) && !line.contains("for further information"))
                    .collect::<Vec<_>>()
                    .join("\n")
                    .as_str(),
                1000,
            ),
        ),
        false => (
            false,
            format!(
                "{}:{}: {}",
                text(&message["spans"][0]["file_name"]),
                message["spans"][0]["line_start"],
                text(&message["message"])
            ),
        ),
    });
    lints.collect::<IndexSet<_>>().into_iter().map(|(refuses, text)| Lint { text, refuses }).collect()
}

fn progress(events: &str) -> Vec<Progress> {
    let mut tests: IndexMap<String, Progress> = IndexMap::new();
    for event in json_lines(events).filter(|event| event["type"] == "test") {
        let outcomes = [("ok", Outcome::Passed), ("failed", Outcome::Failed), ("ignored", Outcome::Skipped)];
        let said = format!("{}\n{}", text(&event["stdout"]), text(&event["message"]));
        let lines = said.lines().filter(|line| !line.trim().is_empty() && !line.contains("RUST_BACKTRACE"));
        let test = Progress {
            id: text(&event["name"]).to_owned(),
            outcome: outcomes.into_iter().find(|(name, _)| event["event"] == *name).map(|(_, outcome)| outcome),
            detail: lines
                .map(|line| line.split_once(" panicked at ").map_or(line, |(_, place)| place))
                .collect::<Vec<_>>()
                .join("\n"),
            seconds: event["exec_time"].as_f64().unwrap_or_default(),
            variant: String::new(),
        };
        tests.insert(test.id.clone(), test);
    }
    tests.into_values().collect()
}
