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
        .add_handler(vec!["tr"], row)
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

/// Without header cells, as Google Docs writes every table, each cell would become a paragraph of its own.
fn row(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let children = element.node.children();
    let cells = children.iter().filter(|child| child.tag_name().is_some());
    let cells: Vec<String> = cells.map(|cell| handlers.walk_children_content(&cell, Context::BLOCK)).collect();
    // A table that only lays out the page.
    if cells.len() < 2 {
        return handlers.fallback(element);
    }
    Some(format!("| {} |\n", Vec::from_iter(cells.iter().map(|cell| one_line(cell))).join(" | ")).into())
}
