//! Reads declarations, from contracts and from source alike.

use indexmap::IndexMap;
use tree_sitter::Node;

use super::syntax::{Syntax, body, descendants, expression, is_docstring, line, statements, undecorated};
use crate::base::text::{clip, words};
use crate::language::{Symbol, SyntaxError, UNKNOWN};

const MAX_NESTING: usize = 16;
/// Decorators that change how a name is used.
const BINDING_DECORATORS: [&str; 3] = ["property", "staticmethod", "classmethod"];

const NEED_NO_BODY: [&str; 5] = ["abstractmethod", "singledispatch", "singledispatchmethod", "group", "callback"];
/// Special methods that no caller needs to know of.
const UNCALLED: [&str; 3] = ["__post_init__", "__repr__", "__hash__"];

type Facets = Vec<(String, String)>;

pub fn extract(source: &str) -> Result<Vec<Symbol>, SyntaxError> {
    let syntax = Syntax::parse(source)?;
    let mut reader = Reader { syntax: &syntax, symbols: IndexMap::new() };
    reader.read_block(syntax.root(), &Scope::default());
    Ok(reader.symbols.into_values().collect())
}

pub fn imports(source: &str) -> Vec<(String, String)> {
    let Ok(syntax) = Syntax::parse(source) else { return Vec::new() };
    let from_imports =
        statements(syntax.root()).into_iter().filter(|statement| statement.kind() == "import_from_statement");
    let name = |node: Node| match node.kind() {
        "aliased_import" => (syntax.field(node, "alias").to_owned(), syntax.field(node, "name").to_owned()),
        _ => (syntax.text(node).to_owned(), syntax.text(node).to_owned()),
    };
    from_imports.flat_map(|statement| statements(statement).into_iter().skip(1)).map(name).collect()
}

struct Reader<'a> {
    syntax: &'a Syntax<'a>,
    /// As in Python, a later definition replaces an earlier one.
    symbols: IndexMap<String, Symbol>,
}

#[derive(Clone, Default)]
struct Scope {
    /// `Class.`, or empty.
    prefix: String,
    depth: usize,
    /// Its methods may be left for others to write.
    is_abstract: bool,
}

impl Reader<'_> {
    fn read_block(&mut self, block: Node, scope: &Scope) {
        if scope.depth > MAX_NESTING {
            return;
        }
        for statement in statements(block) {
            let (node, decorators) = undecorated(statement);
            match expression(node).kind() {
                "function_definition" => self.read_function(statement, node, &decorators, scope),
                "class_definition" => self.read_class(statement, node, &decorators, scope),
                "assignment" | "type_alias_statement" => self.read_value(expression(node), scope),
                "if_statement" if self.syntax.field(node, "condition").contains("__name__") => {}
                "if_statement" | "elif_clause" | "else_clause" | "try_statement" | "except_clause" | "block" => {
                    self.read_block(node, &Scope { depth: scope.depth + 1, ..scope.clone() });
                }
                _ => {}
            }
        }
    }

    fn read_function(&mut self, whole: Node, function: Node, decorators: &[Node], scope: &Scope) {
        let names: Vec<&str> = decorators.iter().map(|decorator| self.syntax.last_name(*decorator)).collect();
        let name = self.syntax.field(function, "name");
        let is_variant = names.iter().any(|name| ["setter", "deleter", "overload"].contains(name));
        if is_variant && self.symbols.contains_key(&format!("{}{name}", scope.prefix)) {
            return;
        }
        let is_property = names.iter().any(|name| name.ends_with("property"));
        let binding = BINDING_DECORATORS.into_iter().find(|binding| names.iter().any(|name| name.ends_with(binding)));
        let mut facets = vec![facet("kind", if is_property { "value" } else { "function" })];
        if is_property {
            facets.extend(self.annotation("type", function, "return_type"));
        } else if !is_variant {
            facets.push(facet("binding", binding.unwrap_or_default()));
            facets.push(facet("async", &self.syntax.text(function).starts_with("async").to_string()));
            facets.extend(self.parameters(function));
            facets.extend(self.annotation("returns", function, "return_type").filter(|_| name != "__init__"));
        }
        let may_be_empty = scope.is_abstract || is_variant || names.iter().any(|name| NEED_NO_BODY.contains(name));
        let is_stub = !may_be_empty && self.has_no_real_body(function) && !self.is_trivial_by_nature(function);
        let is_unwritten = is_stub && body(function).iter().any(|statement| statement.kind() == "raise_statement");
        self.add(whole, function, name, scope, Symbol { facets, is_stub, is_unwritten, ..Symbol::default() });
        if name == "__init__" || name == "__post_init__" {
            self.read_attributes(function, scope);
        }
    }

    fn parameters(&self, function: Node) -> Facets {
        let (mut order, mut facets) = (Vec::new(), Vec::new());
        for parameter in function.child_by_field_name("parameters").map(statements).unwrap_or_default() {
            let name = self.syntax.text(parameter).split([':', '=']).next().unwrap_or_default().trim();
            let default = parameter.child_by_field_name("value");
            order.push(format!("{name}{}", if default.is_some() { "=" } else { "" }));
            facets.extend(self.annotation(&format!("type of {name}"), parameter, "type"));
            let stated = default.filter(|value| value.kind() != "ellipsis");
            facets.extend(stated.map(|value| facet(&format!("default of {name}"), &self.canonical(value, false))));
        }
        facets.push(facet("parameters", &order.join(",")));
        facets
    }

    fn has_no_real_body(&self, function: Node) -> bool {
        body(function).into_iter().all(|statement| {
            let text = self.syntax.text(statement);
            is_docstring(statement)
                || ["pass", "...", "return", "return None", "return NotImplemented"].contains(&text)
                || statement.kind() == "raise_statement"
                    && (words(text).any(|word| word == "NotImplementedError" || word == "TODO")
                        || text.to_lowercase().contains("not implemented"))
        })
    }

    /// Python calls these, and doing nothing is a whole answer to them.
    fn is_trivial_by_nature(&self, function: Node) -> bool {
        ["__init__", "__exit__", "__aexit__"].contains(&self.syntax.field(function, "name"))
            && !self.syntax.text(function).contains("raise")
    }

    fn read_class(&mut self, whole: Node, class: Node, decorators: &[Node], scope: &Scope) {
        let name = self.syntax.field(class, "name");
        let bases = class.child_by_field_name("superclasses").map(statements).unwrap_or_default();
        let bases: Vec<String> = bases.into_iter().map(|base| self.canonical(base, true)).collect();
        let mut facets = vec![facet("kind", "class")];
        facets.extend(bases.iter().map(|base| facet("base", base)));
        for decorator in decorators {
            facets.push(facet("decorator", self.syntax.last_name(*decorator)));
            let options = decorator.child_by_field_name("arguments").map(statements).unwrap_or_default();
            facets.extend(options.into_iter().map(|option| facet("option", &self.canonical(option, false))));
        }
        // Where fields are constructor arguments, their order counts, and one more is harmless only with a default.
        if facets.contains(&facet("decorator", "dataclass")) || bases.iter().any(|base| base == "NamedTuple") {
            let fields: Vec<Node> = body(class)
                .into_iter()
                .map(expression)
                .filter(|field| field.child_by_field_name("type").is_some())
                .collect();
            let names: Vec<&str> = fields.iter().map(|field| self.syntax.field(*field, "left")).collect();
            let required = names.iter().zip(&fields).filter(|(_, field)| field.child_by_field_name("right").is_none());
            facets.push(facet("required fields", &required.map(|(name, _)| *name).collect::<Vec<_>>().join(",")));
            facets.extend(names.iter().enumerate().map(|(index, name)| facet(&format!("field {index}"), name)));
        }
        let names = bases.iter().filter_map(|base| base.split('[').next()).map(String::from).collect();
        self.add(whole, class, name, scope, Symbol { facets, bases: names, is_type: true, ..Symbol::default() });
        let is_abstract = bases.iter().any(|base| base.starts_with("Protocol"));
        let inner = Scope { prefix: format!("{}{name}.", scope.prefix), depth: scope.depth + 1, is_abstract };
        class.child_by_field_name("body").into_iter().for_each(|block| self.read_block(block, &inner));
    }

    fn read_value(&mut self, assignment: Node, scope: &Scope) {
        let name = self.syntax.field(assignment, "left").split('[').next().unwrap_or_default();
        if words(name).next() != Some(name) {
            return;
        }
        let mut facets = vec![facet("kind", "value")];
        facets.extend(self.annotation("type", assignment, "type"));
        let value = assignment.child_by_field_name("right");
        let literal = value.filter(|value| ["string", "integer", "float", "true", "false"].contains(&value.kind()));
        facets.extend(literal.map(|value| facet("value", &self.canonical(value, false))));
        let is_stub =
            value.is_some_and(|value| value.kind() == "ellipsis") || value.is_none() && scope.prefix.is_empty();
        let is_type = name.starts_with(char::is_uppercase);
        self.add(assignment, assignment, name, scope, Symbol { facets, is_stub, is_type, ..Symbol::default() });
    }

    /// `self.x = …` declares `x`.
    fn read_attributes(&mut self, constructor: Node, scope: &Scope) {
        for assignment in descendants(constructor).filter(|node| node.kind() == "assignment") {
            let targets = self.syntax.field(assignment, "left").trim_matches(['(', ')']).split(',');
            for name in targets.filter_map(|target| target.trim().strip_prefix("self.")) {
                if words(name).next() == Some(name) && !self.symbols.contains_key(&format!("{}{name}", scope.prefix)) {
                    let kind = self.annotation("type", assignment, "type").unwrap_or_else(|| facet("type", UNKNOWN));
                    let facets = vec![facet("kind", "value"), kind];
                    self.add(assignment, assignment, name, scope, Symbol { facets, ..Symbol::default() });
                }
            }
        }
    }

    fn add(&mut self, whole: Node, node: Node, name: &str, scope: &Scope, found: Symbol) {
        let block = node.child_by_field_name("body");
        let header = self.syntax.flattened(whole, block.map_or(whole.end_byte(), |block| block.start_byte()));
        let name = format!("{}{name}", scope.prefix);
        let is_special =
            |part: &str| part.starts_with("__") && block.is_some() && part.ends_with("__") && !UNCALLED.contains(&part);
        let symbol = Symbol {
            line: line(node),
            signature: if block.is_some() {
                header.trim_end_matches([':', ' ']).to_owned()
            } else {
                clip(&header, 160)
            },
            purpose: block.map(|block| self.syntax.docstring_line(block)).unwrap_or_default(),
            is_public: name.split('.').all(|part| !part.starts_with('_') || is_special(part)),
            source: if scope.prefix.is_empty() { self.syntax.text(whole).to_owned() } else { String::new() },
            name: name.clone(),
            ..found
        };
        self.symbols.insert(name, symbol);
    }

    fn annotation(&self, key: &str, node: Node, field: &str) -> Option<(String, String)> {
        node.child_by_field_name(field).map(|kind| facet(key, &self.canonical(kind, true)))
    }

    /// Code without its spacing, quote style and trailing commas. A contract has no imports, so in a type
    /// `datetime.date`, `date` and `"date"` are all one.
    fn canonical(&self, node: Node, is_type: bool) -> String {
        let mut tokens: Vec<&str> = Vec::new();
        for leaf in descendants(node).filter(|leaf| leaf.child_count() == 0 || leaf.kind() == "string_content") {
            match leaf.kind() {
                "comment" | "escape_sequence" => {}
                "string_start" | "string_end" => tokens.push(if is_type { "" } else { "'" }),
                "." if is_type => _ = tokens.pop(),
                "]" | ")" | "}" if tokens.last() == Some(&",") => {
                    *tokens.last_mut().expect("just seen") = self.syntax.text(leaf)
                }
                _ => tokens.push(self.syntax.text(leaf)),
            }
        }
        if is_type { tokens.concat().replace(' ', "") } else { tokens.concat() }
    }
}

fn facet(key: &str, value: &str) -> (String, String) {
    (key.to_owned(), value.to_owned())
}

#[cfg(test)]
mod tests {
    use crate::language::Language;
    use crate::language::python::Python;

    fn keeps(contract: &str, code: &str) -> bool {
        let found = Python.symbols(code).unwrap();
        let wanted = Python.contract_symbols(contract).unwrap();
        assert!(!wanted.is_empty());
        wanted
            .iter()
            .all(|wanted| found.iter().any(|found| found.name == wanted.name && found.keeps(wanted) && !found.is_stub))
    }

    #[test]
    fn formatting_is_not_drift() {
        for (contract, code) in [
            (
                "def f(a: date, b='x') -> list[int]",
                "def f(\n  a: datetime.date,  # when\n  b: str = \"x\",\n) -> 'list[int]':\n return []",
            ),
            (
                "class A\n    def f(self, *, n: int = ...)",
                "class A(Base):\n    def f(self, *, n: int = 3) -> int:\n        return n",
            ),
            (
                "class E(Exception):\n    code: int",
                "class E(Exception):\n    def __init__(self, code: int):\n        self.code = code",
            ),
            ("class A:\n    size: int", "class A:\n    @property\n    def size(self) -> int:\n        return 1"),
            (
                "@dataclass(frozen=True)\nclass P:\n    x: int",
                "@dataclasses.dataclass(slots=True, frozen=True)\nclass P:\n    x: int\n    y: int = 0",
            ),
            ("class R(Protocol):\n    def f(self): ...", "class R(Protocol):\n    def f(self): ..."),
            ("LIMIT: int", "LIMIT: int = 3"),
        ] {
            assert!(keeps(contract, code), "{contract}");
        }
    }

    #[test]
    fn drift_and_stubs_are_caught() {
        for (contract, code) in [
            ("def f(a: int): ...", "def f(b: int): return b"),
            ("def f(a: int): ...", "def f(a: str): return a"),
            ("def f(a): ...", "def f(a, b): return a"),
            ("def f(a=1): ...", "def f(a=2): return a"),
            ("def f(a) -> int: ...", "def f(a): return a"),
            ("def f(): ...", "async def f(): return 1"),
            ("def f(): ...", "def f(): return 1\nf = None"),
            ("def f(): ...", "def f():\n    '''Later.'''\n    raise NotImplementedError('x')"),
            ("def f(): ...", "def f():\n    # TODO\n    pass"),
            ("class A:\n    def f(self): ...", "class A:\n    @staticmethod\n    def f(self): return 1"),
            ("@dataclass\nclass P:\n    x: int\n    y: int", "@dataclass\nclass P:\n    y: int\n    x: int"),
            ("@dataclass\nclass P:\n    x: int", "@dataclass\nclass P:\n    x: int\n    y: int"),
            ("class E(ValueError): ...", "class E(Exception): ..."),
            ("MODE = 'a'", "MODE = 'b'"),
            ("LIMIT: int", "LIMIT: int"),
        ] {
            assert!(!keeps(contract, code), "{code}");
        }
    }

    #[test]
    fn a_syntax_error_has_its_line() {
        assert_eq!(Python.contract_symbols("def f(): ...\n\ndef g(a b) -> int: ...").unwrap_err().line, 3);
    }
}
