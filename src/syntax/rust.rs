//! Rust.

use tree_sitter::Node;

use super::symbols::{close_headers, without_dots};
use super::tree::{Grammar, SyntaxTree, ancestors, children};
use super::{FileNaming, FileTree, Import, ImportRules, ImportTarget, Parsing, Resolver};
use crate::util::text::{file_name, folder, joined, words};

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
    [include_str!("rust/symbols.scm"), include_str!("rust/tests.scm"), include_str!("rust/faults.scm")],
);

/// Rust, where any file may hold tests.
pub struct RustSyntax;

impl FileNaming for RustSyntax {
    fn names(&self) -> &'static [&'static str] {
        &["rust"]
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
}

impl Parsing for RustSyntax {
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

    fn failing_test(&self, _: &str) -> String {
        "#[test]\nfn planted() {\n    panic!();\n}\n".into()
    }

    fn empty(&self, syntax: &SyntaxTree, function: Node) -> Vec<(usize, String)> {
        let is_const = children(function)
            .iter()
            .any(|part| part.kind() == "function_modifiers" && syntax.text(*part).contains("const"));
        if function.kind() != "function_item" || is_const {
            return Vec::new();
        }
        let body = function.child_by_field_name("body");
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

impl ImportRules for RustSyntax {
    fn imports(&self, syntax: &SyntaxTree, nodes: &[Node]) -> Vec<Import> {
        let mut imports = Vec::new();
        // The paths inside a `use` or a longer path are read with it.
        let mut covered = 0;
        for &node in nodes.iter().filter(|node| node.start_byte() >= std::mem::replace(&mut covered, node.end_byte())) {
            let is_in_module = ancestors(node).any(|up| up.kind() == "mod_item");
            let mut open = vec![(String::new(), node.child_by_field_name("argument").unwrap_or(node))];
            while let Some((prefix, part)) = open.pop() {
                let inner = if part.kind().ends_with("identifier") { None } else { part.child_by_field_name("path") };
                let path = format!("{prefix}{}", syntax.text(inner.unwrap_or(part)));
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

    fn resolver<'a>(&self, tree: &'a FileTree) -> Resolver<'a> {
        let manifest = (tree.read)("Cargo.toml");
        let name = manifest.lines().find_map(|line| line.strip_prefix("name = ")).unwrap_or(tree.package);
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
                "self" | "super" if is_in_library && from != "src/lib.rs" => RustSyntax.namespace(from),
                // Anything else may be a name in scope, so only the compiler can tell.
                _ => return ImportTarget::Outside,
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
            let is_unmentioned = |name: &String| !words(&(tree.read)(files[0])).any(|word| word == name);
            if files.is_empty()
                || module == "src" && name.as_ref().is_some_and(|name| is_unmentioned(name) && is_macro(name))
            {
                return ImportTarget::Outside;
            }
            ImportTarget::Files(files, name)
        })
    }

    fn namespace<'a>(&self, path: &'a str) -> &'a str {
        path.trim_end_matches(".rs").trim_end_matches("/mod")
    }
}

pub fn module_file<'a>(tree: &FileTree<'a>, module: &str) -> Option<&'a str> {
    tree.first_of([format!("{module}.rs"), format!("{module}/mod.rs")])
}
