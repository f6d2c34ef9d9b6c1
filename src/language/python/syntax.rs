//! Python syntax trees.

use tree_sitter::{Node, Parser, Tree};

use crate::base::text::{clip, one_line};
use crate::language::SyntaxError;

pub struct Syntax<'a> {
    pub source: &'a str,
    tree: Tree,
}

impl<'a> Syntax<'a> {
    pub fn parse(source: &'a str) -> Result<Self, SyntaxError> {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_python::LANGUAGE.into()).expect("the grammar is built with the parser");
        let tree = parser.parse(source, None).expect("parsing is never cancelled");
        let root = tree.root_node();
        if root.has_error() {
            let row = descendants(root)
                .find(|node| node.is_error() || node.is_missing())
                .unwrap_or(root)
                .start_position()
                .row;
            return Err(SyntaxError {
                line: row + 1,
                text: clip(source.lines().nth(row).unwrap_or_default().trim(), 120),
            });
        }
        Ok(Self { source, tree })
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub fn text(&self, node: Node) -> &'a str {
        &self.source[node.byte_range()]
    }

    pub fn field(&self, node: Node, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |child| self.text(child))
    }

    /// The part of `node` before `end`, on one line and without comments.
    pub fn flattened(&self, node: Node, end: usize) -> String {
        let (mut text, mut from) = (String::new(), node.start_byte());
        for comment in
            descendants(node).take_while(|next| next.start_byte() < end).filter(|next| next.kind() == "comment")
        {
            text += &self.source[from..comment.start_byte()];
            from = comment.end_byte();
        }
        let lines: Vec<_> =
            [text.as_str(), &self.source[from..end]].concat().lines().map(|line| line.trim().to_owned()).collect();
        match &lines[..] {
            [line] => line.clone(),
            _ => lines
                .join(" ")
                .replace("( ", "(")
                .replace(", )", ")")
                .replace(" )", ")")
                .replace("[ ", "[")
                .replace(", ]", "]"),
        }
    }

    /// The last name of what is called or decorated with: `raises` for `pytest.raises(…)`.
    pub fn last_name(&self, node: Node) -> &'a str {
        let target = node.child_by_field_name("function").unwrap_or(node);
        self.text(target.child_by_field_name("attribute").unwrap_or(target))
    }

    pub fn docstring_line(&self, body: Node) -> String {
        let docstring = statements(body).into_iter().next().filter(|first| is_docstring(*first));
        let content = docstring.and_then(|string| descendants(string).find(|part| part.kind() == "string_content"));
        content.and_then(|content| self.text(content).trim().lines().next()).map(one_line).unwrap_or_default()
    }
}

/// `node` and all below it, in source order. No recursion, so no nesting is too deep.
pub fn descendants(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = Some(node.walk());
    std::iter::from_fn(move || {
        let walker = cursor.as_mut()?;
        let current = walker.node();
        if !walker.goto_first_child() {
            while !walker.goto_next_sibling() {
                if !walker.goto_parent() {
                    cursor = None;
                    break;
                }
            }
        }
        Some(current)
    })
}

/// The named children, without comments.
pub fn statements(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

pub fn body(definition: Node<'_>) -> Vec<Node<'_>> {
    definition.child_by_field_name("body").map(statements).unwrap_or_default()
}

/// The definition under any decorators, and the decorators' expressions.
pub fn undecorated(node: Node<'_>) -> (Node<'_>, Vec<Node<'_>>) {
    let decorators = statements(node).into_iter().filter(|child| child.kind() == "decorator");
    (
        node.child_by_field_name("definition").unwrap_or(node),
        decorators.filter_map(|decorator| decorator.named_child(0)).collect(),
    )
}

/// The expression that a statement consists of.
pub fn expression(statement: Node<'_>) -> Node<'_> {
    statement.named_child(0).filter(|_| statement.kind() == "expression_statement").unwrap_or(statement)
}

pub fn is_docstring(statement: Node) -> bool {
    expression(statement).kind() == "string"
}

pub fn line(node: Node) -> usize {
    node.start_position().row + 1
}

/// Adds the colon to each `def` or `class` header that has been left without one.
pub fn with_colons(contract: &str) -> String {
    let mut open_brackets = None;
    let complete = |line: &str| {
        let code = line.split(" #").next().unwrap_or(line).trim_end();
        if ["def ", "async def ", "class "].iter().any(|keyword| code.trim_start().starts_with(keyword)) {
            open_brackets = Some(0);
        }
        let Some(depth) = &mut open_brackets else { return line.to_owned() };
        let mut has_colon = false;
        for letter in code.chars() {
            *depth += i32::from("([{".contains(letter)) - i32::from(")]}".contains(letter));
            has_colon |= letter == ':' && *depth == 0;
        }
        let ends_here = open_brackets.take_if(|depth| *depth <= 0).is_some();
        if ends_here && !has_colon { format!("{code}:") } else { line.to_owned() }
    };
    contract.lines().map(complete).collect::<Vec<_>>().join("\n") + "\n"
}
