//! A test's timeline as SVG: time runs to the right, steps are bands, and each object has a row.

use std::fmt::{self, Write};

use super::{Text, failed_step, outcome};
use crate::run::{Activity, TestResult};

const WIDTH: f64 = 1000.0;
/// Where time starts and ends.
const LEFT: f64 = 330.0;
const RIGHT: f64 = 980.0;
const ROW: f64 = 20.0;
const LABEL_CHARS: usize = 46;
/// The narrowest band that its step's number fits in.
const NUMBERED_BAND: f64 = 14.0;

/// How a request is marked. Shapes differ as well as colours.
pub(super) fn class(activity: &Activity) -> &'static str {
    match activity {
        Activity { fault: Some(_), .. } => "fault",
        Activity { write: false, status: ..400 | 404, .. } => "read",
        Activity { status: 400.., .. } => "error",
        _ => "write",
    }
}

fn mark(page: &mut String, class: &str, (x, y): (f64, f64), title: &str) -> fmt::Result {
    let shape = match class {
        "fault" => "m0-7l7 7-7 7-7-7z",
        "error" => "m-4.5-4.5h9v9h-9z",
        _ => "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    };
    writeln!(page, r#"<path class="{class}" d="M{x:.1} {y:.1}{shape}"><title>{}</title></path>"#, Text(title))
}

pub(super) fn draw(page: &mut String, test: &TestResult, activities: &[Activity]) -> fmt::Result {
    let mut rows = Vec::new();
    for object in activities.iter().map(Activity::object) {
        if !rows.contains(&object) {
            rows.push(object);
        }
    }
    let ends = test.steps.iter().map(|step| step.start + step.seconds).chain(activities.iter().map(|one| one.at));
    let span = ends.fold(0.01, f64::max);
    let x = |seconds: f64| LEFT + (RIGHT - LEFT) * seconds / span;
    let y = |row: usize| ROW * (row as f64 + 1.5);
    let bottom = ROW * (rows.len() + 1) as f64;
    let height = bottom + 2.0 * ROW + 4.0;
    writeln!(page, r#"<div class="picture"><svg viewBox="0 0 {WIDTH} {height}" role="img" aria-label="timeline">"#)?;
    writeln!(page, r#"<text class="label axis" x="{}" y="{}">step</text>"#, LEFT - 12.0, ROW / 2.0)?;
    for (step, number) in test.steps.iter().zip(1..) {
        let (start, width) = (x(step.start), (x(step.seconds) - LEFT).max(1.0));
        let class = if failed_step(test) == Some(number) { "broke" } else { ["even", "odd"][number % 2] };
        write!(page, r#"<rect class="{class}" x="{start:.1}" width="{width:.1}" height="{bottom}">"#)?;
        writeln!(page, "<title>step {number}, {}</title></rect>", Text(&step.title))?;
        if width >= NUMBERED_BAND {
            writeln!(page, r#"<text class="middle" x="{:.1}" y="{}">{number}</text>"#, start + width / 2.0, ROW / 2.0)?;
        }
    }
    for (row, object) in rows.iter().enumerate() {
        let (y, label) = (y(row), shortened(object));
        writeln!(page, r#"<path class="rule" d="M{LEFT} {y}H{RIGHT}"/>"#)?;
        write!(page, r#"<text class="label" x="{}" y="{y}">{}"#, LEFT - 12.0, Text(&label))?;
        writeln!(page, "<title>{}</title></text>", Text(object))?;
    }
    let tick = tick(span);
    for seconds in (0..).map(|index| f64::from(index) * tick).take_while(|seconds| *seconds <= span) {
        let (x, label) = (x(seconds), (seconds * 1000.0).round() / 1000.0);
        writeln!(page, r#"<path class="rule" d="M{x:.1} {bottom}v4"/>"#)?;
        writeln!(page, r#"<text class="middle axis" x="{x:.1}" y="{}">{label}s</text>"#, bottom + 13.0)?;
    }
    // What matters most is drawn last, on top.
    for (class, offset) in ["read", "write", "error", "fault"].into_iter().zip([0.0, 90.0, 180.0, 270.0]) {
        for one in activities.iter().filter(|one| self::class(one) == class) {
            let object = one.object();
            let row = rows.iter().position(|row| *row == object).unwrap_or_default();
            let title = format!("{:.3}s {} {object} {}\n{}", one.at, one.verb, outcome(one), one.changed.join(", "));
            mark(page, class, (x(one.at), y(row)), title.trim_end())?;
        }
        let (x, y) = (LEFT + offset, height - ROW / 2.0);
        mark(page, class, (x, y), class)?;
        writeln!(page, r#"<text class="axis" x="{}" y="{y}">{class}</text>"#, x + 12.0)?;
    }
    writeln!(page, "</svg></div>")
}

/// A round interval that divides the span into a few parts.
fn tick(span: f64) -> f64 {
    let unit = 10_f64.powf((span / 8.0).log10().floor());
    [1.0, 2.0, 5.0].map(|factor| factor * unit).into_iter().find(|tick| span / tick <= 8.0).unwrap_or(unit * 10.0)
}

/// Names often differ only at their ends, so the middle goes.
fn shortened(label: &str) -> String {
    let chars: Vec<_> = label.chars().collect();
    if chars.len() <= LABEL_CHARS {
        return label.to_owned();
    }
    let half = LABEL_CHARS / 2;
    chars[..half - 1].iter().chain(&['…']).chain(&chars[chars.len() - half..]).collect()
}
