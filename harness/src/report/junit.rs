//! The JUnit report: one `testcase` per test.

use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Rerun, Summary, failure, printable};

fn failed(kind: &str, message: &str, description: &str) -> TestCaseStatus {
    // XML has no way to write these two, even escaped.
    let text = |text: &str| printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
    status
        .set_type(kind)
        .set_message(text(message.lines().next().unwrap_or_default()))
        .set_description(text(description));
    status
}

pub(super) fn render(summary: &Summary, rerun: &Rerun) -> Result<String, quick_junit::SerializeError> {
    let mut suite = TestSuite::new("towtank");
    for test in &summary.tests {
        let status = test.failure.as_ref().map_or_else(TestCaseStatus::success, |why| {
            let kind = serde_json::json!(why.cause);
            failed(kind.as_str().unwrap_or_default(), &why.message, &failure(test, rerun).unwrap_or_default())
        });
        let mut case = TestCase::new(&test.name, status);
        case.set_classname(test.name.split_once('/').map_or("scenarios", |(folder, _)| folder));
        case.set_time(Duration::from_secs_f64(test.seconds));
        suite.add_test_case(case);
    }
    suite.add_test_cases(summary.skipped.iter().map(|name| TestCase::new(name, TestCaseStatus::skipped())));
    if let Some(first) = summary.problems.first() {
        suite.add_test_case(TestCase::new("(the run)", failed("run", first, &summary.problems.join("\n"))));
    }
    let mut report = Report::new("towtank");
    report.set_time(Duration::from_secs_f64(summary.seconds)).add_test_suite(suite);
    report.to_string()
}
