//! Reads declarations and imports, from contracts and from source alike, by a language's symbols.scm.

mod facets;
mod logic;

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use super::tree::{
    self, ByteRanges, Match, QueryFile, SyntaxTree, captured, children, is_block, is_comment, is_docstring,
};
use super::{Import, Language, SyntaxError};
use crate::util::text::{clip, one_line, words};

const MAX_NESTING: usize = 16;
const DO_NOTHING: [&str; 5] = ["pass", "...", "return", "return None", "return NotImplemented"];

/// What a file declares and imports.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    pub symbols: Vec<Symbol>,
    pub imports: Vec<Import>,
    /// It may offer names that it does not spell out.
    pub is_open: bool,
    /// It is built only on some systems.
    pub is_conditional: bool,
    pub error: Option<SyntaxError>,
}

/// A declared function, type, value or member.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Symbol {
    /// `Class.member` for a member.
    pub name: String,
    pub line: usize,
    /// The declaration on one line, without its body.
    pub signature: String,
    /// The first line of its documentation.
    pub purpose: String,
    #[serde(skip)]
    pub documentation: String,
    pub is_public: bool,
    pub is_function: bool,
    /// The same for functions whose bodies differ only in layout and local names. Short ones have none.
    pub logic: Option<u64>,
    /// What callers rely on, free of formatting. Code keeps a contract when it has all the contract's facets.
    #[serde(skip)]
    pub facets: Vec<(String, String)>,
    /// A type, or a value that may stand for one.
    pub is_type: bool,
    /// The types that it inherits from.
    #[serde(skip)]
    pub bases: Vec<String>,
    /// It has no real body, and nothing marks it as meant to have none.
    #[serde(skip)]
    pub is_stub: bool,
    /// A stub that says so itself.
    #[serde(skip)]
    pub is_unwritten: bool,
    /// The whole declaration with its methods, for a symbol that is not a member.
    #[serde(skip)]
    pub source: String,
}

impl Symbol {
    pub fn is_member(&self) -> bool {
        self.name.contains('.')
    }

    pub fn own_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    /// It keeps all of `old`, but for further parameters that have defaults.
    pub fn serves_callers_of(&self, old: &Self) -> bool {
        let parameters = |symbol: &Self| {
            symbol
                .facets
                .iter()
                .find(|(key, _)| key == "parameters")
                .map(|(_, names)| names.clone())
                .unwrap_or_default()
        };
        let is_optional = |name: &str| self.facets.iter().any(|(key, _)| *key == format!("a default of {name}"));
        let only_adds =
            parameters(self).strip_prefix(&parameters(old)).is_some_and(|added| words(added).all(is_optional));
        let others = old.facets.iter().filter(|(key, _)| key != "parameters").cloned().collect();
        only_adds && self.keeps(&Self { facets: others, ..old.clone() })
    }

    pub fn keeps(&self, contract: &Self) -> bool {
        let has = |(key, wanted): &(String, String)| {
            // A value that has a function's type may be written as a function.
            let is_typed = || contract.facets.iter().any(|(key, value)| key == "type" && value != facets::UNKNOWN);
            wanted == facets::UNKNOWN
                || key == "kind" && wanted == "value" && is_typed()
                || self.facets.iter().any(|(own, value)| own == key && (value == wanted || value == facets::UNKNOWN))
        };
        (self.is_public || !contract.is_public) && contract.facets.iter().all(has)
    }
}

impl dyn Language {
    pub fn outline(&self, path: &str, source: &str) -> Outline {
        OutlineReader::read(self, &SyntaxTree::parse(self.grammar(path), source))
    }

    pub fn contract(&self, path: &str, contract: &str) -> Outline {
        let mut outline = self.parse_contract(path, contract, |syntax| OutlineReader::read(self, syntax));
        if !self.has_types(path) {
            let is_only_a_type =
                |symbol: &&Symbol| symbol.is_type && !symbol.facets.contains(&("kind".into(), "class".into()));
            let types: Vec<String> =
                outline.symbols.iter().filter(is_only_a_type).map(|symbol| symbol.name.clone()).collect();
            outline.symbols.retain(|symbol| types.iter().all(|name| symbol.name.split('.').next() != Some(name)));
            let is_about_types = |key: &str| {
                ["type", "returns", "generics", "implements", "a default"].iter().any(|start| key.starts_with(start))
            };
            outline.symbols.iter_mut().for_each(|symbol| symbol.facets.retain(|(key, _)| !is_about_types(key)));
        }
        outline
    }

    pub fn contract_error(&self, path: &str, contract: &str) -> Option<SyntaxError> {
        self.parse_contract(path, contract, |syntax| syntax.error())
    }

    fn parse_contract<T>(&self, path: &str, contract: &str, read: impl FnOnce(&SyntaxTree) -> T) -> T {
        let as_written = SyntaxTree::parse(self.grammar(path), contract);
        if as_written.error().is_none() {
            return read(&as_written);
        }
        read(&SyntaxTree::parse(self.grammar(path), &self.complete(contract)))
    }
}

/// Adds `ending` to each header that `is_header` and that has been left with none of `endings`.
pub fn close_headers(contract: &str, is_header: fn(&str) -> bool, comment: &str, endings: &str) -> String {
    let mut open_brackets = None;
    let complete = |line: &str| {
        let code = line.split(comment).next().unwrap_or(line).trim_end();
        if is_header(code.trim_start()) {
            open_brackets = Some(0);
        }
        let Some(depth) = &mut open_brackets else { return line.to_owned() };
        let mut is_closed = false;
        for letter in code.chars() {
            is_closed |= endings.contains(letter) && *depth == 0 && letter != '[';
            *depth += i32::from("([".contains(letter)) - i32::from(")]".contains(letter));
        }
        let ends_here = open_brackets.take_if(|depth| *depth <= 0).is_some();
        if ends_here && !is_closed { format!("{code}{}", &endings[..1]) } else { line.to_owned() }
    };
    contract.lines().map(complete).collect::<Vec<_>>().join("\n") + "\n"
}

/// Empties the bodies that are written as dots.
pub fn without_dots(contract: &str) -> String {
    ["{ ... }", "{...}", "{ … }"].iter().fold(contract.to_owned(), |text, dots| text.replace(dots, "{}"))
}

/// All the matches that capture one node as `@declaration`. A later pattern outranks an earlier one.
struct Declaration<'m, 't> {
    node: Node<'t>,
    matches: Vec<&'m Match<'t>>,
}

impl<'t> Declaration<'_, 't> {
    fn get(&self, capture: &str) -> Option<Node<'t>> {
        self.matches.iter().rev().find_map(|found| found.get(capture))
    }

    fn property(&self, key: &str) -> Option<&'static str> {
        self.matches.iter().rev().find_map(|found| found.property(key))
    }

    fn is(&self, key: &str) -> bool {
        self.property(key).is_some()
    }
}

#[derive(Clone)]
struct DeclarationScope {
    end: usize,
    /// Of what is declared in it.
    owner: String,
    is_abstract: bool,
    is_constructor: bool,
    holds_members: bool,
}

struct OutlineReader<'a> {
    language: &'a (dyn Language + 'static),
    syntax: &'a SyntaxTree<'a>,
    exported: HashSet<&'a str>,
    /// A later declaration replaces an earlier one, unless either is one variant of several.
    symbols: IndexMap<String, (Symbol, bool)>,
    /// What is declared for a type outside it: facets and source.
    additions: Vec<(String, Symbol)>,
}

impl<'a> OutlineReader<'a> {
    fn read(language: &'a (dyn Language + 'static), syntax: &'a SyntaxTree) -> Outline {
        let matches = syntax.matches(QueryFile::Symbols);
        let exported = captured(&matches, "exported").into_iter().map(|name| syntax.text(name)).collect();
        let mut reader = Self { language, syntax, exported, symbols: IndexMap::new(), additions: Vec::new() };
        let (local, mut scopes) = (ByteRanges::of(captured(&matches, "local")), Vec::<DeclarationScope>::new());
        for declaration in declarations(&matches) {
            scopes.retain(|scope| declaration.node.start_byte() < scope.end);
            let scope = scopes.last();
            let is_wanted = match declaration.is("attribute") {
                true => scope.is_some_and(|scope| scope.is_constructor),
                false => !local.holds(declaration.node) && scope.is_none_or(|scope| scope.holds_members),
            };
            if is_wanted && scopes.len() < MAX_NESTING && !declaration.is("ignored") {
                scopes.extend(reader.declare(&declaration, scope.cloned()));
            }
        }
        let mut imports = language.imports(syntax, &captured(&matches, "import"));
        let mut optional: Vec<_> =
            captured(&matches, "optional").iter().map(|node| tree::line(*node)..=node.end_position().row + 1).collect();
        optional.dedup_by(|inner, outer| inner.end() <= outer.end());
        for import in &mut imports {
            let next = optional.partition_point(|lines| *lines.end() < import.line);
            import.is_optional |= optional.get(next).is_some_and(|lines| lines.contains(&import.line));
        }
        Outline {
            imports,
            is_open: !captured(&matches, "open").is_empty(),
            is_conditional: !captured(&matches, "conditional").is_empty(),
            error: syntax.error(),
            symbols: reader.finish(),
        }
    }

    /// Returns the scope that the declaration opens.
    fn declare(&mut self, declaration: &Declaration, scope: Option<DeclarationScope>) -> Option<DeclarationScope> {
        let (own_name, kind) = (self.syntax.text(declaration.get("name")?), declaration.property("kind")?);
        let stated_owner = declaration.get("owner").map(|owner| self.syntax.text(owner).to_owned());
        let owner = stated_owner.or(scope.as_ref().map(|scope| scope.owner.clone())).unwrap_or_default();
        let name = if owner.is_empty() { own_name.to_owned() } else { format!("{owner}.{own_name}") };
        let is_abstract = declaration.is("abstract") || scope.as_ref().is_some_and(|scope| scope.is_abstract);
        let mut symbol = self.describe(declaration, name.clone(), is_abstract, scope.is_none());
        let is_marked = declaration.is("public") && !declaration.is("private") || self.exported.contains(name.as_str());
        symbol.is_public = self.language.is_public(&symbol, is_marked);

        let is_constructor = declaration.is("constructor");
        if kind == "scope" {
            self.additions.push((name.clone(), symbol));
        } else if !(declaration.is("attribute") && self.symbols.contains_key(&name)) {
            if symbol.is_member() && scope.is_none() {
                let source = std::mem::take(&mut symbol.source);
                self.additions.push((owner.clone(), Symbol { source, ..Symbol::default() }));
            }
            self.insert(symbol, declaration.is("variant"));
        }
        let holds_members = !["function", "value"].contains(&kind);
        let owner = if is_constructor { owner } else { name };
        let end = declaration.node.end_byte();
        (!declaration.is("attribute")).then_some(DeclarationScope {
            end,
            owner,
            is_abstract,
            is_constructor,
            holds_members,
        })
    }

    fn describe(&self, declaration: &Declaration, name: String, is_abstract: bool, is_top_level: bool) -> Symbol {
        let (syntax, body) = (self.syntax, declaration.get("body"));
        let whole = declaration.get("whole").unwrap_or(declaration.node);
        let is_function = declaration.property("kind") == Some("function");
        let header = syntax.flattened(whole, body.map_or(whole.end_byte(), |body| body.start_byte()));
        let header = header.trim_end_matches([':', ';', ',', ' ']);
        let preamble = tree::preamble(whole);
        let (is_empty, gives_up) = body.map_or((true, false), |body| self.lacks_work(body));
        let may_be_empty = is_abstract || declaration.is("trivial") && !gives_up;
        let is_stub = is_function && is_empty && !may_be_empty || declaration.is("stub");
        let documentation = self.documentation(body, &preamble);
        let start = preamble.first().unwrap_or(&whole).start_byte();
        let bases = declaration.matches.iter().filter_map(|found| found.get("type.base"));
        let base_name = |base: Node| words(&facets::canonical_type(syntax, base, "")).next().map(String::from);
        Symbol {
            line: tree::line(declaration.node),
            signature: clip(header, if is_function || body.is_some() { 2000 } else { 160 }),
            purpose: documentation.first().cloned().unwrap_or_default(),
            documentation: documentation.join(" "),
            logic: if is_function { body.and_then(|body| logic::fingerprint(syntax, body)) } else { None },
            facets: facets::of(syntax, declaration, &name),
            is_type: declaration.is("type") || !is_function && declaration.property("kind") != Some("value"),
            bases: bases.filter_map(base_name).collect(),
            is_unwritten: is_stub && gives_up,
            source: if is_top_level { syntax.source[start..whole.end_byte()].to_owned() } else { String::new() },
            is_public: false,
            name,
            is_function,
            is_stub,
        }
    }

    /// Whether a body does nothing, and whether it says that it is not written.
    fn lacks_work(&self, body: Node) -> (bool, bool) {
        let unwrap = |part| if Node::kind(&part) == "statement_list" { children(part) } else { vec![part] };
        let statements: Vec<Node> =
            if is_block(body) { children(body).into_iter().flat_map(unwrap).collect() } else { vec![body] };
        let mut gives_up = false;
        let is_empty = statements.into_iter().all(|statement| {
            let text = self.syntax.text(statement).trim_end_matches(';');
            let excuse = || {
                let has_word = |word: &str| ["NotImplementedError", "TODO", "todo", "unimplemented"].contains(&word);
                words(text).any(has_word) || text.to_lowercase().contains("not implemented")
            };
            let stops = ["raise ", "throw ", "panic(", "panic!", "todo!", "unimplemented!"];
            gives_up |= stops.iter().any(|start| text.starts_with(start)) && excuse();
            gives_up || is_docstring(statement) || DO_NOTHING.contains(&text)
        });
        (is_empty, gives_up)
    }

    fn documentation(&self, body: Option<Node>, preamble: &[Node]) -> Vec<String> {
        let docstring = body.and_then(|body| children(body).into_iter().next()).filter(|first| is_docstring(*first));
        let texts = docstring.into_iter().chain(preamble.iter().copied().filter(|node| is_comment(*node)));
        let lines = texts.flat_map(|node| self.syntax.text(node).lines());
        let bare = lines.map(|line| line.trim_matches(|c: char| c.is_whitespace() || "\"'/*#".contains(c)));
        bare.filter(|line| !line.is_empty()).map(one_line).collect()
    }

    fn insert(&mut self, mut symbol: Symbol, is_variant: bool) {
        match self.symbols.get_mut(&symbol.name) {
            Some((earlier, _)) if is_variant && !earlier.is_stub && !symbol.is_unwritten => {
                earlier.facets.append(&mut symbol.facets);
                earlier.is_public |= symbol.is_public;
                earlier.source += &format!("\n{}", symbol.source);
                return;
            }
            Some((earlier, was_variant)) if is_variant || *was_variant => symbol.facets.append(&mut earlier.facets),
            _ => {}
        }
        self.symbols.insert(symbol.name.clone(), (symbol, is_variant));
    }

    fn finish(mut self) -> Vec<Symbol> {
        for (owner, addition) in self.additions {
            if let Some((symbol, _)) = self.symbols.get_mut(&owner) {
                symbol.facets.extend(addition.facets.into_iter().filter(|(key, _)| key != "kind"));
                symbol.source += &format!("\n{}", addition.source);
            }
        }
        let private: HashSet<String> =
            self.symbols.iter().filter(|(_, (symbol, _))| !symbol.is_public).map(|(name, _)| name.clone()).collect();
        let in_private = |name: &str| name.match_indices('.').any(|(end, _)| private.contains(&name[..end]));
        let symbols = self.symbols.into_values().map(|(symbol, _)| symbol);
        symbols.map(|symbol| Symbol { is_public: symbol.is_public && !in_private(&symbol.name), ..symbol }).collect()
    }
}

fn declarations<'m, 't>(matches: &'m [Match<'t>]) -> Vec<Declaration<'m, 't>> {
    let mut by_node: HashMap<Node, Vec<&Match>> = HashMap::new();
    for found in matches {
        found.get("declaration").into_iter().for_each(|node| by_node.entry(node).or_default().push(found));
    }
    let mut all: Vec<_> = by_node.into_iter().map(|(node, matches)| Declaration { node, matches }).collect();
    all.iter_mut().for_each(|declaration| declaration.matches.sort_by_key(|found| found.pattern));
    all.sort_by_key(|declaration| tree::outer_first(&declaration.node));
    all
}
