//! TypeScript and JavaScript: ES modules, tsc, node:test or vitest, and oxlint. They share a package.json.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result};
use async_trait::async_trait;

use super::results::attribute;
use super::symbols::without_dots;
use super::syntax::{children, descendants, is_block};
use super::*;
use crate::sandbox::{Command, Environment, Recipe, Registry};
use crate::util::text::file_name;

const OLDEST: [u32; 2] = [20, 19];
const TYPESCRIPT: [&str; 4] = ["ts", "tsx", "mts", "cts"];
const JAVASCRIPT: [&str; 4] = ["js", "jsx", "mjs", "cjs"];
const REAL_ERRORS: [&str; 5] =
    ["no-undef", "no-const-assign", "no-import-assign", "no-dupe-class-members", "no-this-before-super"];
/// Emptied functions keep working until the first test, since a file that no longer loads proves nothing.
const LOADING: &str = "globalThis.autoknitLoading";

static TS: Grammar = grammar(|| tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into());
/// Also for JavaScript, whose contracts leave bodies out as only TypeScript can.
static TSX: Grammar = grammar(|| tree_sitter_typescript::LANGUAGE_TSX.into());

const fn grammar(language: fn() -> tree_sitter::Language) -> Grammar {
    Grammar::new(language, include_str!("node/symbols.scm"), include_str!("node/tests.scm"))
}

pub struct Node;

fn split_ending(path: &str) -> (&str, &str) {
    path.rsplit_once('.').unwrap_or((path, ""))
}

fn is_typescript(path: &str) -> bool {
    TYPESCRIPT.contains(&split_ending(path).1)
}

/// As it is imported, and as tsc writes it.
fn as_javascript(path: &str) -> String {
    let (stem, ending) = split_ending(path);
    format!("{stem}.{}", ending.trim_end_matches('x').replace("ts", "js"))
}

/// Without its version or the path inside it.
fn package_of(text: &str) -> &str {
    let mut ends = text.match_indices(['/', '@']).map(|(at, _)| at).filter(|at| *at > 0);
    &text[..ends.nth(usize::from(text.starts_with('@'))).unwrap_or(text.len())]
}

/// The types are those of the Node in use, as vitest demands. Not every release of Node has its own.
fn tools(version: &str) -> [String; 3] {
    let major = version.split(|c: char| !c.is_ascii_digit()).find(|number| !number.is_empty()).unwrap_or_default();
    ["typescript@5".into(), format!("@types/node@<={major}"), "oxlint@1".into()]
}

fn uses_vitest(packages: &[String]) -> bool {
    packages.iter().any(|package| package_of(package) == "vitest")
}

impl Layout for Node {
    fn names(&self) -> &'static [&'static str] {
        &["typescript", "javascript"]
    }

    fn prompts(&self) -> Prompts {
        Prompts {
            planning: include_str!("node/planning_rules.md"),
            coding: include_str!("node/coding_rules.md"),
            test_name: "\"A1 <what>\"",
            how_to_run: "`node dist/src/<file>.js`, or `node src/<file>.js` where there is no TypeScript",
            test_command: "npm install && npm test",
        }
    }

    fn is_code(&self, path: &str) -> bool {
        is_typescript(path) || JAVASCRIPT.contains(&split_ending(path).1)
    }

    fn is_test(&self, path: &str) -> bool {
        [".test", ".spec"].iter().any(|ending| split_ending(path).0.ends_with(ending))
    }

    fn may_be_test(&self, path: &str) -> bool {
        let is_support = ["fixture", "helper", "support", "util", ".d."].iter().any(|word| path.contains(word));
        split_ending(path).0 == "test" || !is_support && (path.starts_with("test/") || path.contains("__tests__/"))
    }

    fn is_reserved(&self, path: &str) -> bool {
        let settings =
            ["tsconfig.json", "package-lock.json", ".npmrc", ".oxlintrc.json", ".eslintignore", "node.config.json"];
        file_name(path) == "package.json"
            || settings.contains(&path)
            || ["vitest.config.", "vitest.workspace."].iter().any(|start| path.starts_with(start))
    }

    fn litter(&self) -> &'static [&'static str] {
        &["node_modules/", "/dist/", "*.tsbuildinfo"]
    }

    fn test_paths(&self) -> &'static [&'static str] {
        &["tests/*.test.*", "**/*.test.*", "**/*.spec.*"]
    }

    fn default_paths(&self, name: &str) -> Vec<String> {
        vec![format!("src/{name}/"), format!("tests/{name}.test.*")]
    }

    fn scaffold(&self, tree: &Tree, toolchain: Option<&Toolchain>) -> Vec<Source> {
        let is_sample = |path: &str| {
            !self.is_test(path)
                && path.split('/').any(|name| set::DATA_FOLDERS.contains(&name))
                && !path.starts_with("src/")
        };
        let code: Vec<&str> = tree.under("").filter(|path| self.is_code(path) && !is_sample(path)).collect();
        let is_compiled = code.iter().any(|path| is_typescript(path));
        let built = |path: &str| if is_compiled { format!("dist/{}", as_javascript(path)) } else { path.to_owned() };
        let entry =
            |stem: &str| code.iter().find(|path| split_ending(path).0 == stem).map(|path| format!("./{}", built(path)));
        // Only a shell's patterns find tests in the same way under every release of Node.
        let pattern = |path: &str| {
            joined(
                folder(path),
                &format!(
                    "*.{}",
                    file_name(path)
                        .rsplitn(3, '.')
                        .take(2)
                        .collect::<Vec<_>>()
                        .into_iter()
                        .rev()
                        .collect::<Vec<_>>()
                        .join(".")
                ),
            )
        };
        let patterns: BTreeSet<String> =
            code.iter().filter(|path| self.is_test(path)).map(|path| pattern(&built(path))).collect();
        let quoted = patterns.iter().map(|pattern| {
            pattern
                .chars()
                .flat_map(|c| (!c.is_alphanumeric() && !"*./_-".contains(c)).then_some('\\').into_iter().chain([c]))
                .collect::<String>()
        });
        let is_vitest = uses_vitest(toolchain.map_or(tree.packages, |toolchain| &toolchain.packages));
        let runner = if is_vitest {
            "vitest run".to_owned()
        } else {
            format!("node --test {}", quoted.collect::<Vec<_>>().join(" "))
        };

        let installed: Value =
            serde_json::from_str(&Toolchain::manifest(toolchain, "package.json")).unwrap_or_default();
        let declared = |name: &str| tree.packages.iter().any(|package| package_of(package) == name);
        let is_tool = |name: &str| name.starts_with("@types/") || ["typescript", "vitest"].contains(&name);
        let versions = |for_tools: bool| -> Value {
            let all = installed["dependencies"].as_object().into_iter().flatten();
            all.filter(|(name, _)| is_tool(name) == for_tools && (declared(name) || is_compiled && is_tool(name)))
                .map(|(name, version)| (name.clone(), version.clone()))
                .collect()
        };
        let mut package = json!({
            "name": tree.package,
            "version": "0.1.0",
            "description": tree.goal,
            "type": "module",
            "bin": entry("src/cli").map(|file| json!({&tree.package: file})),
            "exports": entry("src/index").map_or_else(|| json!({"./*": format!("./{}", built("src/*.js"))}), Value::from),
            "files": [folder(&built("src/*.js"))],
            "scripts": match is_compiled {
                true => json!({"build": "tsc", "prepare": "tsc", "test": format!("tsc && {}", runner.trim_end())}),
                false => json!({"test": runner.trim_end()}),
            },
            "dependencies": versions(false),
            "devDependencies": versions(true),
        });
        package
            .as_object_mut()
            .into_iter()
            .for_each(|keys| keys.retain(|_, value| !value.is_null() && *value != json!({})));
        let top_level: BTreeSet<&str> = code.iter().filter_map(|path| path.split('/').next()).collect();
        let has_jsx = code.iter().any(|path| path.ends_with('x'));
        let values = json!({"include": top_level, "samples": set::DATA_FOLDERS.map(|name| format!("tests/**/{name}")), "has_jsx": has_jsx});
        let mut files = vec![("package.json".to_owned(), format!("{package:#}\n"))];
        files.extend(is_compiled.then(|| manifest("tsconfig.json", include_str!("node/tsconfig.json.jinja"), values)));
        files.extend(is_vitest.then(|| ("vitest.config.js".into(), vitest_config(&[]))));
        files
    }

    fn resolver<'a>(&self, tree: &'a Tree) -> Resolver<'a> {
        let manifest = (tree.read)("package.json");
        Box::new(move |from, import| {
            let source = import.source.split('?').next().unwrap_or_default();
            if !source.starts_with('.') {
                let name = package_of(source);
                let is_known = source.contains(':')
                    || source.starts_with(['#', '/', '~'])
                    || source.starts_with("@/")
                    || include_str!("node/standard.txt").split_whitespace().any(|standard| standard == name)
                    || tree.packages.iter().any(|package| package_of(package).trim_start_matches("@types/") == name)
                    || manifest.contains(&format!("{name}\""));
                return if is_known { Target::Outside } else { Target::Missing(None) };
            }
            let step = |path: String, name: &str| match name {
                "." | "" => path,
                ".." => folder(&path).to_owned(),
                _ => joined(&path, name),
            };
            let path = source.split('/').fold(folder(from).to_owned(), step);
            let stem = if Node.is_code(&path) { split_ending(&path).0 } else { &path };
            let endings = TYPESCRIPT.iter().chain(&JAVASCRIPT).chain(&["d.ts", "json"]);
            let with_ending = [stem.to_owned(), joined(&path, "index")]
                .into_iter()
                .flat_map(|stem| endings.clone().map(move |ending| format!("{stem}.{ending}")));
            // Types may be declared beside the code.
            let types = tree.first_of(["ts", "mts", "cts"].map(|ending| format!("{stem}.d.{ending}")));
            match tree.first_of([path.clone()].into_iter().chain(with_ending)) {
                Some(file) => Target::Files(
                    [file].into_iter().chain(types).collect(),
                    import.name.clone().filter(|_| Node.is_code(file)),
                ),
                None if path.starts_with("dist/") => Target::Outside,
                None => Target::Missing(Some(stem.to_owned())),
            }
        })
    }

    fn namespace<'a>(&self, path: &'a str) -> &'a str {
        if ["mjs", "cjs", "mts", "cts"].contains(&split_ending(path).1) { path } else { split_ending(path).0 }
    }
}

fn vitest_config(setup_files: &[String]) -> String {
    format!(
        "export default {:#};\n",
        json!({"test": {"exclude": ["dist/**", "**/node_modules/**"], "setupFiles": setup_files}})
    )
}

impl Reading for Node {
    fn grammar(&self, path: &str) -> &'static Grammar {
        if is_typescript(path) && !path.ends_with('x') { &TS } else { &TSX }
    }

    fn has_types(&self, path: &str) -> bool {
        is_typescript(path)
    }

    fn complete(&self, contract: &str) -> String {
        without_dots(contract) + "\n"
    }

    fn imports(&self, syntax: &Syntax, nodes: &[tree_sitter::Node]) -> Vec<Import> {
        let of_statement = |&node: &tree_sitter::Node| {
            let argument = node.child_by_field_name("arguments").and_then(|arguments| arguments.named_child(0));
            let source = argument
                .map_or(syntax.field(node, "source"), |argument| syntax.text(argument))
                .trim_matches(['"', '\'']);
            let specifiers = descendants(node).filter(|part| part.kind().ends_with("port_specifier"));
            let named = specifiers.map(|part| {
                Import::new(part, source, Some(syntax.field(part, "name"))).called(syntax.field(part, "alias"))
            });
            Some(named.collect::<Vec<_>>())
                .filter(|named| !named.is_empty())
                .unwrap_or_else(|| vec![Import::new(node, source, None)])
        };
        nodes.iter().flat_map(of_statement).collect()
    }

    fn import_line(&self, _: &str, path: &str, names: &[&str]) -> String {
        format!("import {{ {} }} from \"<relative path to>/{}\"", names.join(", "), as_javascript(path))
    }

    fn empty(&self, syntax: &Syntax, function: tree_sitter::Node) -> Vec<(usize, String)> {
        let Some(body) = function.child_by_field_name("body") else { return Vec::new() };
        if !is_block(body) {
            return vec![(body.start_byte(), format!("{LOADING} ? (")), (body.end_byte(), ") : undefined".into())];
        }
        // A subclass's constructor may not return before it has called its parent's.
        let statements = children(body);
        let after_super = statements
            .iter()
            .position(|statement| syntax.text(*statement).starts_with("super("))
            .map_or(0, |index| index + 1);
        Vec::from_iter(
            statements.get(after_super).map(|first| (first.start_byte(), format!(";if (!{LOADING}) return; "))),
        )
    }
}

#[async_trait]
impl Tools for Node {
    fn program(&self) -> (&'static str, &'static str) {
        ("node", "Install Node.js 20.19 or later, with npm.")
    }

    async fn check_tools(&self) -> Result<String> {
        which::which("npm").map_err(|_| bench::missing(("npm", self.program().1), "is not on PATH"))?;
        Ok(format!("Node.js {}", bench::version(self.program(), &["--version"], OLDEST).await?))
    }

    fn is_package(&self, text: &str) -> bool {
        let name = package_of(text);
        let version = text[name.len()..].strip_prefix('@').unwrap_or(if name == text { "1" } else { "" });
        let is_name = |part: &str| is_plain_package(part, "._-") && !is_archive(part);
        name.trim_start_matches('@').split('/').all(is_name)
            && name.starts_with('@') == name.contains('/')
            && is_plain_package(version.trim_start_matches(['^', '~', '>', '=']), ".-")
            && !is_archive(version)
    }

    async fn install(&self, installer: &Installer) -> Result<Result<Toolchain, String>> {
        let (version, node) =
            (self.check_tools().await?, PathBuf::from(bench::ask(self.program(), &["-p", "process.execPath"]).await?));
        let tools = tools(&version);
        let environment = installer.environment(&format!("{version} {node:?} {tools:?}"));
        let (installation, home) = (environment.lock().await?, environment.root.clone());
        let folder = node.parent().unwrap_or(&node).to_owned();
        let roots = vec![node.clone(), folder.parent().unwrap_or(&folder).to_owned()];
        let step = installation.command(Registry::Npm, &roots, &["NPM_CONFIG_"]).variables(path_past_shims(&folder));
        let certificates = Environment::certificates_for_node(&step.scratch)?;
        let step = step.variables(certificates).variables([("npm_config_cache", Environment::cache().join("npm"))]);
        let mut files = installer
            .existing
            .map(|existing| existing.files(&["package.json", "package-lock.json"]))
            .unwrap_or_default();
        files.extend(files.is_empty().then(|| ("package.json", "{}".into())));
        let is_lacking = |tool: &&String| {
            let name = package_of(tool);
            installer.packages.iter().all(|package| package_of(package) != name)
                && !files[0].1.contains(&format!("\"{name}\":"))
        };
        let npm = step.clone().args([
            "npm",
            "install",
            "--no-audit",
            "--no-fund",
            "--save",
            "--include=optional",
            "--include=dev",
        ]);
        // A repository's own install scripts would look for its source, which is not here.
        let unscripted = installer.existing.map(|_| step.clone().args(["npm", "pkg", "delete", "scripts"]));
        let way = |option: Option<&str>| -> Vec<Command> {
            let install = npm.clone().args(option).args(["--"]);
            let install = install.args(tools.iter().filter(is_lacking)).args(installer.packages);
            unscripted.clone().into_iter().chain([install]).collect()
        };
        // A repository's peers may conflict. Ignoring them comes last, as it also leaves out those that vitest needs.
        let lenient = installer.existing.map(|_| way(Some("--legacy-peer-deps")));
        let recipe = Recipe {
            ways: [way(None)].into_iter().chain(lenient).collect(),
            trial: step.args([&node]).args(["node_modules/oxlint/bin/oxlint", "--version"]),
            files,
            ..Recipe::default()
        };
        let outcome = installation.ensure(installer.sandbox, recipe).await?;
        let path = vec![folder, home.join("node_modules/.bin")];
        let variables = settings([("NO_COLOR", "1")]);
        Ok(outcome.map(|()| Toolchain { home, path, roots, variables, ..Toolchain::default() }))
    }

    fn enter(&self, toolchain: &Toolchain, tree: &Folder, _: &Folder) -> Result<Variables> {
        tree.remove_all("node_modules");
        tree.mirror("node_modules", &toolchain.home.join("node_modules"), 1).map(|()| Vec::new())
    }

    async fn run_tests(&self, bench: &Bench, order: &Order) -> Result<TestRun> {
        let (mut run, is_existing) = (TestRun::default(), bench.toolchain(self).is_for_existing);
        // An existing repository's tests run from where they are.
        let is_compiled = bench.tree.has("tsconfig.json") && !is_existing;
        if is_compiled || bench.tree.has("tsconfig.json") && !order.is_hollow {
            // Types are of no interest once bodies are emptied. Otherwise tsc still writes its output, so tests can run.
            let tsc = tool(bench, "tsc")
                .args(["--pretty", "false"])
                .args(order.is_hollow.then_some("--noCheck"))
                .args(is_existing.then_some("--noEmit"));
            let output = bench.sandbox.run(&tsc).await?;
            if !output.succeeded() {
                let said = Some(output.text.trim())
                    .filter(|said| !said.is_empty())
                    .map_or_else(|| output.summary(), String::from);
                run.errors =
                    said.replace("\n ", "\0").lines().map(|error| bench.local(&error.replace('\0', "\n"))).collect();
            }
        }
        if order.files.is_empty() {
            return Ok(run);
        }
        let is_vitest = bench.toolchain(self).home.join("node_modules/vitest").exists();
        let report = bench.new_name("xml");
        let runner = if is_vitest { "vitest" } else { "node:test" };
        let script = format!(
            "import {{ beforeEach }} from '{runner}';\n{LOADING} = true;\nbeforeEach(() => {{ {LOADING} = false; }});\n"
        );
        let setup = Vec::from_iter(order.is_hollow.then(|| format!("./{}", bench.new_name("mjs"))));
        setup.iter().try_for_each(|path| bench.tree.write(path, script.as_bytes(), false))?;
        let built = |path: &&str| {
            if is_compiled && !is_vitest { format!("dist/{}", as_javascript(path)) } else { (*path).to_owned() }
        };
        let command = if is_vitest {
            if !is_existing {
                bench.tree.write("vitest.config.js", vitest_config(&setup).as_bytes(), false)?;
            }
            let output_file = format!("--outputFile={}", bench.scratch.path().join(&report).display());
            tool(bench, "vitest").args(["run", "--no-cache", "--reporter=junit", &output_file])
        } else {
            bench.scratch.write("reporter.mjs", include_bytes!("node/reporter.mjs"), false)?;
            (bench.command().args(["node", "--enable-source-maps", "--test"]))
                .args([format!("--test-timeout={}", order.limit_for_many(bench.timeout * 4 / 5).as_millis())])
                .args(["--test-reporter".into(), bench.scratch.path().join("reporter.mjs")])
                .args((is_existing && bench.tree.has("node_modules/tsx")).then_some("--import=tsx"))
                .args(setup.iter().flat_map(|path| ["--test-force-exit", "--import", path]))
        };
        let (lines, output) =
            bench.capture(command.args(order.files.iter().map(|file| format!("./{}", built(file))))).await?;
        let mut cases = junit::read(&bench.local(&bench.report(&report))).unwrap_or_default();
        cases.extend(
            bench.local(&lines).lines().filter(|_| !is_vitest).filter_map(|line| serde_json::from_str(line).ok()),
        );
        for case in &mut cases {
            let place = if is_vitest { std::mem::take(&mut case.class) } else { case.file.clone() };
            case.file = order.files.iter().find(|file| built(file) == place).map_or(place, |file| (*file).to_owned());
            case.name = if case.name == case.file { String::new() } else { std::mem::take(&mut case.name) };
            case.detail = explanation(&case.detail);
        }
        run.results = attribute(cases, order);
        name_the_tests_that_hang(&mut run.results, order);
        if !output.succeeded() && run.results.iter().all(|result| result.outcome != Outcome::Failed) {
            run.extend(TestRun::broken_off(&bench.local(&output.summary())));
        }
        Ok(run)
    }

    async fn lint(&self, bench: &Bench, files: &[&str]) -> Result<Vec<Lint>> {
        let rules = json!({"env": {"builtin": true, "node": true, "browser": true}, "rules": {"no-undef": "warn"}});
        bench.scratch.write("oxlint.json", rules.to_string().as_bytes(), false)?;
        let command = tool(bench, "oxlint")
            .args(["--format=json", "--disable-nested-config", "--config"])
            .args([bench.scratch.path().join("oxlint.json")]);
        let (report, output) = bench.capture(command.args(files.iter().map(|file| format!("./{file}")))).await?;
        let report: Value = serde_json::from_str(&report).context(bench::did_not_run("oxlint", &output))?;
        let lints = report["diagnostics"].as_array().into_iter().flatten().filter_map(|finding| {
            let (path, code) = (text(&finding["filename"]).trim_start_matches("./"), text(&finding["code"]));
            let is_real =
                finding["severity"] == "error" || REAL_ERRORS.iter().any(|rule| code.contains(&format!("({rule})")));
            let text = format!("{path}:{}: {} {code}", finding["labels"][0]["span"]["line"], text(&finding["message"]));
            // In TypeScript, tsc knows better.
            (!(is_real && is_typescript(path))).then(|| Lint { text: text.trim_end().to_owned(), refuses: is_real })
        });
        Ok(lints.collect())
    }
}

/// A version manager's shim would look for its settings in the user's home, which an installer does not see.
fn path_past_shims(node_folder: &Path) -> Option<(&'static str, OsString)> {
    which::which("npm").ok().filter(|npm| npm.ends_with("shims/npm"))?;
    let users = std::env::var_os("PATH")?;
    let path = std::env::join_paths([node_folder.to_owned()].into_iter().chain(std::env::split_paths(&users)));
    Some(("PATH", path.ok()?))
}

fn tool(bench: &Bench, name: &str) -> Command {
    bench.command().args([bench.toolchain(&Node).home.join("node_modules/.bin").join(name)])
}

/// Some releases of Node time only whole files. The first test without a result is then the one that was running.
fn name_the_tests_that_hang(results: &mut [TestResult], order: &Order) {
    for index in 0..results.len() {
        let TestResult { file, name, detail, .. } = &results[index];
        let has_no_result =
            |case: &&TestCase| case.file == *file && results.iter().all(|other| other.name != case.name);
        if let Some(case) =
            order.cases().filter(|_| name.is_empty() && detail.contains("timed out")).find(has_no_result)
        {
            results[index].name = case.name.clone();
        }
    }
}

/// The message, and the frames that are in the repository.
fn explanation(stack: &str) -> String {
    let is_frame = |line: &str| line.starts_with("at ") || line.starts_with('❯');
    let is_foreign =
        |line: &str| line.contains("node:") || line.contains("node_modules") || line.contains("<anonymous>)");
    let lines = stack
        .lines()
        .map(str::trim)
        .filter(|line| line.contains(char::is_alphanumeric) || line.starts_with(['+', '-']));
    let kept = lines.filter(|line| {
        !(is_frame(line) && is_foreign(line) || line.starts_with("node:") || line.starts_with("Node.js v"))
    });
    kept.collect::<Vec<_>>().join("\n")
}
