//! The HTML report: one page that needs no network and no script.

mod picture;

use std::fmt::{self, Display, Write};

use super::failure::{message, outcome};
use super::{Rerun, Summary, count, printable};
use crate::run::{Activity, Failure, Status, TestResult};

const STYLE: &str = include_str!("style.css");
/// Of a longer timeline, the end is shown.
const REQUESTS_SHOWN: usize = 300;

/// Shows as the text that it holds, in an element or in a quoted attribute.
struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        printable(self.0).chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            '\'' => f.write_str("&#39;"),
            c => f.write_char(c),
        })
    }
}

pub(super) fn render(summary: &Summary, rerun: &Rerun) -> Result<String, fmt::Error> {
    let Summary { passed, failed, errors, seconds, .. } = summary;
    let not_run = if *errors > 0 { format!(", {errors} not run") } else { String::new() };
    let verdict = format!("{passed} passed, {failed} failed{not_run}");
    let class = if summary.exit() == super::Exit::Passed { "passed" } else { "failed" };
    let cluster = summary.kubernetes.as_ref().zip(summary.backend.as_ref());
    let cluster = cluster.map(|(version, backend)| format!(" on Kubernetes {version} ({backend})")).unwrap_or_default();
    let mut page = format!(
        r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>towtank: {verdict}</title>
<style>
{STYLE}</style>
<h1>towtank: <span class="{class}">{verdict}</span></h1>
<p class="faint">{} in {seconds:.1}s{}</p>
"#,
        count(summary.tests.len(), "test"),
        Text(&cluster)
    );
    summary.problems.iter().try_for_each(|problem| writeln!(page, r#"<pre class="why">{}</pre>"#, Text(problem)))?;
    let (passes, others): (Vec<_>, Vec<_>) = summary.tests.iter().partition(|test| test.status == Status::Passed);
    others.into_iter().chain(passes).try_for_each(|result| test(&mut page, result, rerun))?;
    Ok(page + "</html>\n")
}

fn test(page: &mut String, test: &TestResult, rerun: &Rerun) -> fmt::Result {
    let (class, word, open) = match test.status {
        Status::Passed => ("passed", "ok", ""),
        Status::Failed => ("failed", "FAILED", " open"),
        Status::Error => ("failed", "ERROR", ""),
    };
    writeln!(
        page,
        r#"<details class="test"{open}><summary><b class="{class}">{word}</b> {} <span class="faint">{:.1}s</span></summary>"#,
        Text(&test.name),
        test.seconds
    )?;
    test.description.iter().try_for_each(|description| writeln!(page, "<p>{}</p>", Text(description)))?;
    test.failure.iter().try_for_each(|why| failure(page, why))?;
    steps(page, test)?;
    if !test.timeline.is_empty() {
        let shown = &test.timeline[test.timeline.len().saturating_sub(REQUESTS_SHOWN)..];
        page.push_str("<h2>What the controller did</h2>\n");
        picture::draw(page, test, shown)?;
        requests(page, shown, test.timeline.len())?;
    }
    let command = rerun.command(&test.name, false).filter(|_| test.failure.is_some()).unwrap_or_default();
    let texts =
        [("Events", &test.events.join("\n")), ("The end of the controller's log", &test.log), ("Rerun", &command)];
    for (title, text) in texts.into_iter().filter(|(_, text)| !text.is_empty()) {
        writeln!(page, "<h2>{title}</h2>\n<pre>{}</pre>", Text(text))?;
    }
    writeln!(page, "</details>")
}

fn failure(page: &mut String, failure: &Failure) -> fmt::Result {
    if let Some(step) = &failure.step {
        writeln!(page, "<h2>Step {}, {}, at {}</h2>", step.number, Text(&step.title), Text(&step.location))?;
        writeln!(page, r#"<pre><span class="faint">{} |</span> {}</pre>"#, step.line, Text(&step.source))?;
    }
    writeln!(page, r#"<pre class="why">{}</pre>"#, Text(&message(failure)))?;
    if !failure.mismatches.is_empty() {
        page.push_str("<table class=\"code\"><tr><th>Path<th>Expected<th>Last seen\n");
        for one in &failure.mismatches {
            write!(page, "<tr><td>{}<td>{}<td>{}", Text(&one.path), Text(&one.expected), Text(&one.seen))?;
            one.hint.iter().try_for_each(|hint| write!(page, r#"<div class="faint">{}</div>"#, Text(hint)))?;
        }
        page.push_str("</table>\n");
    }
    let Some(diff) = &failure.diff else { return Ok(()) };
    page.push_str("<pre class=\"diff\">");
    for line in diff.lines() {
        let class = match line.chars().next() {
            Some('+') => "added",
            Some('-') => "removed",
            Some('@') => "faint",
            _ => "same",
        };
        writeln!(page, r#"<span class="{class}">{}</span>"#, Text(line))?;
    }
    writeln!(page, "</pre>")
}

fn failed_step(test: &TestResult) -> Option<usize> {
    Some(test.failure.as_ref()?.step.as_ref()?.number)
}

fn steps(page: &mut String, test: &TestResult) -> fmt::Result {
    if test.steps.is_empty() {
        return Ok(());
    }
    page.push_str("<h2>Steps</h2>\n<table><tr><th>#<th class=\"wide\">Step<th>Line<th>Took\n");
    for (step, number) in test.steps.iter().zip(1..) {
        let class = if failed_step(test) == Some(number) { r#" class="failed""# } else { "" };
        let title = Text(&step.title);
        writeln!(page, r#"<tr{class}><td>{number}<td class="wide">{title}<td>{}<td>{:.2}s"#, step.line, step.seconds)?;
    }
    writeln!(page, "</table>")
}

fn requests(page: &mut String, shown: &[Activity], total: usize) -> fmt::Result {
    let part = if shown.len() < total { format!("The last {} of ", shown.len()) } else { String::new() };
    writeln!(page, "<details><summary>{part}{}</summary>", count(total, "request"))?;
    page.push_str("<table><tr><th>At<th>Step<th>Verb<th>Object<th>Status<th>Changed\n");
    for one in shown {
        writeln!(
            page,
            r#"<tr class="{}"><td>{:.3}s<td>{}<td>{}<td class="long">{}<td>{}<td class="long">{}"#,
            picture::class(one),
            one.at,
            one.step,
            Text(&one.verb),
            Text(&one.object()),
            Text(&outcome(one)),
            Text(&one.changed.join(", "))
        )?;
    }
    writeln!(page, "</table></details>")
}
