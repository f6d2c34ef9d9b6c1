//! HTML as Markdown. The library does the work; this adds what exports say through styles and bare tables.

use htmd::element_handler::{Context, Element, HandlerResult, Handlers};
use htmd::options::{BulletListMarker, NestingDepthLimit, Options};

use crate::util::text::one_line;

const MAX_NESTING: usize = 120;

pub fn to_markdown(page: &str) -> std::io::Result<String> {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        nesting_depth_limit: NestingDepthLimit::Error(MAX_NESTING),
        ..Options::default()
    };
    let marks = [("font-weight:700", "**"), ("font-weight:bold", "**"), ("line-through", "~~")];
    let marks = marks.map(|(style, mark)| (style, classes_with(page, style), mark));
    let styled = move |handlers: &dyn Handlers, element: &Element| {
        let [classes, style] =
            ["class", "style"].map(|name| element.node.attr(name).map(|value| value.to_string()).unwrap_or_default());
        let applies = |wanted: &str, with_it: &[String]| {
            style.replace(' ', "").contains(wanted)
                || classes.split(' ').any(|class| with_it.iter().any(|its| its == class))
        };
        let mark = marks.iter().rfind(|(wanted, with_it, _)| applies(wanted, with_it));
        mark.map_or_else(|| handlers.fallback(element), |(_, _, mark)| marked(handlers, element, mark))
    };
    htmd::HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(vec!["head", "script", "style", "svg", "template"])
        .add_handler(vec!["span"], styled)
        .add_handler(vec!["s", "del", "strike"], |handlers: &dyn Handlers, element: &Element| {
            marked(handlers, element, "~~")
        })
        .add_handler(vec!["table"], table)
        .add_handler(vec!["tr"], row)
        .add_handler(vec!["ul", "ol"], list)
        .build()
        .convert(page)
}

/// Google Docs marks bold text with a rule such as `.c3{font-weight:700}`.
fn classes_with(page: &str, style: &str) -> Vec<String> {
    let rules = page.split("</style>").next().unwrap_or_default().split('}').filter_map(|rule| rule.rsplit_once('{'));
    let with_it = rules.filter(|(_, body)| body.replace(' ', "").contains(style));
    with_it
        .filter_map(|(selector, _)| Some(selector.rsplit('>').next()?.trim().strip_prefix('.')?.to_owned()))
        .collect()
}

fn marked(handlers: &dyn Handlers, element: &Element, mark: &str) -> Option<HandlerResult> {
    let text = handlers.walk_children_content(element.node, element.context);
    let words = text.trim();
    Some(if words.is_empty() { text.clone() } else { text.replacen(words, &format!("{mark}{words}{mark}"), 1) }.into())
}

/// Google Docs writes an inner list after its outer one, with the depth in its class: `lst-kix_a1b2-1`.
fn list(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let classes = element.node.attr("class").map(|value| value.to_string()).unwrap_or_default();
    let class = classes.split(' ').find(|class| class.starts_with("lst-kix_"));
    let depth = class.and_then(|class| class.rsplit('-').next()?.parse::<usize>().ok()).unwrap_or(0).min(9);
    let text = handlers.fallback(element)?.content;
    let indented = |line: &str| if line.trim().is_empty() { line.to_owned() } else { "   ".repeat(depth) + line };
    Some(text.split_inclusive('\n').map(indented).collect::<String>().into())
}

/// The library's own needs a row of headers. It drops cells where the headers are in a column, as in Confluence's and
/// Notion's page properties, and makes a paragraph of each cell where there are none, as in Google Docs.
fn table(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let text = handlers.walk_children_content(element.node, Context::BLOCK);
    let mut rows = Vec::from_iter(text.lines().filter(|line| !line.trim().is_empty()).map(String::from));
    let Some(first) = rows.iter().position(|row| row.starts_with("| ")) else { return Some(text.into()) };
    rows.insert(first + 1, "| - ".repeat(rows[first].matches(" |").count()) + "|");
    Some(format!("\n\n{}\n\n", rows.join("\n")).into())
}

fn row(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let children = element.node.children();
    let cells = children.iter().filter(|child| child.tag_name().is_some());
    let cells: Vec<String> = cells.map(|cell| handlers.walk_children_content(&cell, Context::BLOCK)).collect();
    // A table that only lays out the page.
    if cells.len() < 2 {
        return Some(format!("\n\n{}\n\n", cells.concat()).into());
    }
    Some(
        format!("| {} |\n", Vec::from_iter(cells.iter().map(|cell| one_line(cell).replace('|', "\\|"))).join(" | "))
            .into(),
    )
}
