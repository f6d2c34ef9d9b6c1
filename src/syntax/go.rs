//! Go.

use std::collections::HashSet;

use indexmap::IndexMap;
use tree_sitter::Node;

use super::tree::{Grammar, SyntaxTree, ancestors, children, descendants};
use super::{FileNaming, FileTree, Import, ImportRules, ImportTarget, Parsing, Resolver, Symbol};
use crate::util::text::{file_name, fingerprint, folder, joined, words};

const SYSTEMS: &str = "linux darwin windows freebsd openbsd netbsd dragonfly solaris illumos aix plan9 js wasip1 \
    android ios zos amd64 arm64 arm 386 wasm riscv64 s390x ppc64 ppc64le loong64 mips mipsle mips64 mips64le";

static GRAMMAR: Grammar = Grammar::new(
    || tree_sitter_go::LANGUAGE.into(),
    [include_str!("go/symbols.scm"), include_str!("go/tests.scm"), include_str!("go/faults.scm")],
);

/// Go, where a folder is a package.
pub struct GoSyntax;

impl FileNaming for GoSyntax {
    fn names(&self) -> &'static [&'static str] {
        &["go"]
    }

    fn is_code(&self, path: &str) -> bool {
        path.ends_with(".go")
    }

    fn is_test(&self, path: &str) -> bool {
        path.ends_with("_test.go")
    }
}

impl Parsing for GoSyntax {
    fn grammar(&self, _: &str) -> &'static Grammar {
        &GRAMMAR
    }

    fn is_public(&self, symbol: &Symbol, _: bool) -> bool {
        symbol.own_name().starts_with(char::is_uppercase)
    }

    fn failing_test(&self, _: &str) -> String {
        "func TestPlanted(t *testing.T) {\n\tt.Fail()\n}\n".into()
    }

    /// Results are given names, so that a bare `return` gives their zero values. The flag is set by an `init`, so the
    /// package's variables are still made by real code.
    fn empty(&self, syntax: &SyntaxTree, function: Node) -> Vec<(usize, String)> {
        let is_named = function.kind() != "func_literal" && syntax.field(function, "name") != "init";
        let Some(body) = function.child_by_field_name("body") else { return Vec::new() };
        if !is_named || children(body).is_empty() || ancestors(function).count() != 1 {
            return Vec::new();
        }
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

impl ImportRules for GoSyntax {
    /// The package, and each of its names that the file uses.
    fn imports(&self, syntax: &SyntaxTree, imports: &[Node]) -> Vec<Import> {
        let (mut used, mut variables) = (IndexMap::new(), HashSet::new());
        for node in descendants(syntax.root())
            .filter(|node| node.kind().ends_with("identifier") && node.kind() != "field_identifier")
        {
            match syntax.source[node.end_byte()..]
                .strip_prefix('.')
                .and_then(|rest| words(rest).next().filter(|name| rest.starts_with(name)))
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

    fn resolver<'a>(&self, tree: &'a FileTree) -> Resolver<'a> {
        let manifest = (tree.read)("go.mod");
        let module =
            manifest.lines().find_map(|line| line.strip_prefix("module ")).unwrap_or(tree.package).trim().to_owned();
        Box::new(move |from, import| {
            let source = import.source.as_str();
            let Some(inside) = source.strip_prefix(&module).filter(|rest| rest.is_empty() || rest.starts_with('/'))
            else {
                let declared = tree.dependencies.iter().map(|package| package.split('@').next().unwrap_or_default());
                let required = manifest.split_whitespace().filter(|word| word.contains('/'));
                let is_standard = !source.split('/').next().unwrap_or_default().contains('.');
                let is_known = is_standard || declared.chain(required).any(|known| source.starts_with(known));
                return if is_known { ImportTarget::Outside } else { ImportTarget::Missing(None) };
            };
            let path = inside.trim_start_matches('/');
            // A package's own external tests also see what its other tests declare.
            let is_visible = |file: &&str| GoSyntax.is_code(file) && (!GoSyntax.is_test(file) || folder(from) == path);
            let files: Vec<&str> = tree.directly_in(path).filter(is_visible).collect();
            if files.is_empty() {
                ImportTarget::Missing(Some(path.to_owned()))
            } else {
                ImportTarget::Files(files, import.name.clone())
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
