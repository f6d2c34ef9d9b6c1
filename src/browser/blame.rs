//! Which of a project's files a fault in a page comes from. The browser knows only URLs.

/// How `scripts/inspection.py` begins such a fault.
const OPENING: &str = "The page /";
/// Components come before HTML, which for them is an empty shell.
const PAGE_ENDINGS: [&str; 10] =
    [".tsx", ".jsx", ".vue", ".svelte", ".astro", ".html", ".jinja", ".ejs", ".tmpl", ".css"];

/// The file that a URL in it leads to, or else the likeliest file of the page. None for a fault of the server.
pub fn file_behind<'a>(fault: &str, paths: &'a [String]) -> Option<&'a str> {
    let (label, problem) = fault.strip_prefix(OPENING)?.split_once(": ")?;
    let served_at = |url: &str| paths.iter().find(|path| url.starts_with('/') && format!("/{path}").ends_with(url));
    let named = problem.split([' ', ':', '(', ')', '?', ',']).find_map(served_at);

    let page = label.split(['/', '?', '.', ',']).next().unwrap_or_default().to_lowercase();
    let pages = PAGE_ENDINGS.iter().flat_map(|ending| paths.iter().filter(move |path| path.ends_with(ending)));
    let likeliest = || pages.min_by_key(|path| (path.contains("test"), !path.to_lowercase().contains(&page)));
    named.or_else(likeliest).map(String::as_str)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_goes_to_the_script_that_it_names_or_to_its_page() {
        let paths = ["app/index.html", "app/prices.html", "app/static/a.js", "app/static/b.js"].map(String::from);
        for (fault, file) in [
            (
                "The page /: uncaught Error: no (at f (/static/b.js?v=2:6:1), at /static/a.js:1:1)",
                Some("app/static/b.js"),
            ),
            ("The page /prices, which / links to: at a width of 390 px it scrolls sideways", Some("app/prices.html")),
            ("The page /: GET /logo.png was answered with status 404", Some("app/index.html")),
            ("`serve` ended with exit code 1. Its last output: /static/a.js", None),
        ] {
            assert_eq!(file_behind(fault, &paths), file, "{fault}");
        }
    }
}
