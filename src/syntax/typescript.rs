//! TypeScript and JavaScript.

use tree_sitter::Node;

use super::tree::{Grammar, SyntaxTree, children, descendants, is_block};
use super::{FileNaming, FileTree, Import, ImportRules, ImportTarget, Parsing, Resolver};
use crate::util::text::{file_name, folder, joined};

const TYPESCRIPT: [&str; 4] = ["ts", "tsx", "mts", "cts"];
const JAVASCRIPT: [&str; 4] = ["js", "jsx", "mjs", "cjs"];
/// Emptied functions keep working until the first test, since a file that no longer loads proves nothing.
pub const LOADING: &str = "globalThis.autoknitLoading";

static TS: Grammar = grammar(|| tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into());
/// Also for JavaScript, whose contracts leave bodies out as only TypeScript can.
static TSX: Grammar = grammar(|| tree_sitter_typescript::LANGUAGE_TSX.into());

const fn grammar(language: fn() -> tree_sitter::Language) -> Grammar {
    Grammar::new(
        language,
        [
            include_str!("typescript/symbols.scm"),
            include_str!("typescript/tests.scm"),
            include_str!("typescript/faults.scm"),
        ],
    )
}

/// TypeScript, and JavaScript read by its grammar.
pub struct TypeScriptSyntax;

impl TypeScriptSyntax {
    /// Whether Node has a module of that name.
    pub fn is_standard(name: &str) -> bool {
        include_str!("typescript/standard.txt").split_whitespace().any(|standard| standard == name)
    }
}

impl FileNaming for TypeScriptSyntax {
    fn names(&self) -> &'static [&'static str] {
        &["typescript", "javascript"]
    }

    fn is_code(&self, path: &str) -> bool {
        is_typescript(path) || JAVASCRIPT.contains(&split_ending(path).1)
    }

    fn is_test(&self, path: &str) -> bool {
        [".test", ".spec"].iter().any(|ending| split_ending(path).0.ends_with(ending))
    }

    fn may_be_test(&self, path: &str) -> bool {
        let is_support = ["fixture", "helper", "support", "util", ".d."].iter().any(|word| path.contains(word));
        let stem = split_ending(file_name(path)).0;
        let is_in_folder = folder(path).split('/').any(|name| ["test", "tests", "spec", "__tests__"].contains(&name));
        stem == "test" || stem.starts_with("test-") || stem.ends_with("-test") || is_in_folder && !is_support
    }
}

impl Parsing for TypeScriptSyntax {
    fn grammar(&self, path: &str) -> &'static Grammar {
        if is_typescript(path) && !path.ends_with('x') { &TS } else { &TSX }
    }

    fn has_types(&self, path: &str) -> bool {
        is_typescript(path)
    }

    fn skewing_function(&self) -> &'static str {
        include_str!("typescript/skewed.js")
    }

    fn failing_test(&self, file: &str) -> String {
        let says_it = file.lines().any(|line| ["it(", "it."].iter().any(|start| line.trim_start().starts_with(start)));
        format!(
            "{}(\"planted\", () => {{\n  throw new Error(\"planted\");\n}});\n",
            if says_it { "it" } else { "test" }
        )
    }

    fn empty(&self, syntax: &SyntaxTree, function: Node) -> Vec<(usize, String)> {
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

impl ImportRules for TypeScriptSyntax {
    fn imports(&self, syntax: &SyntaxTree, nodes: &[Node]) -> Vec<Import> {
        let of_statement = |&node: &Node| {
            let argument = node.child_by_field_name("arguments").and_then(|arguments| arguments.named_child(0));
            let source = argument
                .map_or(syntax.field(node, "source"), |argument| syntax.text(argument))
                .trim_matches(['"', '\'']);
            let specifiers = descendants(node).filter(|part| part.kind().ends_with("port_specifier"));
            let named = specifiers.map(|part| {
                Import::new(part, source, Some(syntax.field(part, "name"))).called(syntax.field(part, "alias"))
            });
            let named: Vec<Import> = named.collect();
            if named.is_empty() { vec![Import::new(node, source, None)] } else { named }
        };
        nodes.iter().flat_map(of_statement).collect()
    }

    fn import_line(&self, _: &str, path: &str, names: &[&str]) -> String {
        format!("import {{ {} }} from \"<relative path to>/{}\"", names.join(", "), as_javascript(path))
    }

    fn resolver<'a>(&self, tree: &'a FileTree) -> Resolver<'a> {
        let manifest = (tree.read)("package.json");
        Box::new(move |from, import| {
            let source = import.source.split('?').next().unwrap_or_default();
            if !source.starts_with('.') {
                let name = package_of(source);
                let is_known = tree.has_own_layout
                    || source.contains(':')
                    || source.starts_with(['#', '/', '~'])
                    || source.starts_with("@/")
                    || Self::is_standard(name)
                    || tree
                        .dependencies
                        .iter()
                        .any(|package| package_of(package).trim_start_matches("@types/") == name)
                    || manifest.contains(&format!("{name}\""));
                return if is_known { ImportTarget::Outside } else { ImportTarget::Missing(None) };
            }
            let step = |path: String, name: &str| match name {
                "." | "" => path,
                ".." => folder(&path).to_owned(),
                _ => joined(&path, name),
            };
            let path = source.split('/').fold(folder(from).to_owned(), step);
            let stem = if TypeScriptSyntax.is_code(&path) { split_ending(&path).0 } else { &path };
            let endings = TYPESCRIPT.iter().chain(&JAVASCRIPT).chain(&["d.ts", "json"]);
            let with_ending = [stem.to_owned(), joined(&path, "index")]
                .into_iter()
                .flat_map(|stem| endings.clone().map(move |ending| format!("{stem}.{ending}")));
            // Types may be declared beside the code.
            let types = tree.first_of(["ts", "mts", "cts"].map(|ending| format!("{stem}.d.{ending}")));
            match tree.first_of([path.clone()].into_iter().chain(with_ending)) {
                Some(file) => ImportTarget::Files(
                    [file].into_iter().chain(types).collect(),
                    if TypeScriptSyntax.is_code(file) { import.name.clone() } else { None },
                ),
                None if path.starts_with("dist/") => ImportTarget::Outside,
                None => ImportTarget::Missing(Some(stem.to_owned())),
            }
        })
    }

    fn namespace<'a>(&self, path: &'a str) -> &'a str {
        if ["mjs", "cjs", "mts", "cts"].contains(&split_ending(path).1) { path } else { split_ending(path).0 }
    }
}

pub fn split_ending(path: &str) -> (&str, &str) {
    path.rsplit_once('.').unwrap_or((path, ""))
}

pub fn is_typescript(path: &str) -> bool {
    TYPESCRIPT.contains(&split_ending(path).1)
}

/// As it is imported, and as tsc writes it.
pub fn as_javascript(path: &str) -> String {
    let (stem, ending) = split_ending(path);
    format!("{stem}.{}", ending.trim_end_matches('x').replace("ts", "js"))
}

/// Without its version or the path inside it.
pub fn package_of(text: &str) -> &str {
    let mut ends = text.match_indices(['/', '@']).map(|(at, _)| at).filter(|at| *at > 0);
    &text[..ends.nth(usize::from(text.starts_with('@'))).unwrap_or(text.len())]
}
