//! A relative link in the manual leads to a file, and to a heading that the file has.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::manual::Page;
use crate::support::ROOT;

static LINK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"`[^`]*`|\]\(([^)]*)\)").unwrap());

pub fn problems(page: &Page) -> Vec<String> {
    let mut problems = Vec::new();
    for (line, text) in &page.prose {
        for link in LINK.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str())) {
            problems.extend(problem(page, link).map(|what| format!("{}: {link}: {what}", page.place(*line))));
        }
    }
    problems
}

fn problem(page: &Page, link: &str) -> Option<&'static str> {
    if link.contains("://") {
        return None;
    }
    let (file, anchor) = link.split_once('#').map_or((link, None), |(file, anchor)| (file, Some(anchor)));
    let path = Path::new(ROOT).join(&page.name).with_file_name(file);
    let is_there = match (file, anchor) {
        ("", anchor) => has_heading(page, anchor?),
        _ if !path.exists() => return Some("there is no such file"),
        (_, anchor) => {
            anchor.map(|anchor| has_heading(&Page::parse(file, &fs::read_to_string(path).unwrap()), anchor))?
        }
    };
    (!is_there).then_some("there is no such heading")
}

/// By GitHub's rule for making anchors.
fn has_heading(page: &Page, anchor: &str) -> bool {
    page.prose.iter().filter(|(_, text)| text.starts_with('#')).any(|(_, heading)| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|&c| c.is_alphanumeric() || c == '-' || c == '_').eq(anchor.chars())
    })
}
