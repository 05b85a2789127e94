//! What a lint found.

use std::fmt;

/// Findings by CRD and version. `Display` gives the text to print.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Report {
    sections: Vec<Section>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Section {
    heading: String,
    lines: Vec<String>,
    is_clean: bool,
}

impl Report {
    pub(crate) fn is_clean(&self) -> bool {
        self.sections.iter().all(|section| section.is_clean)
    }

    pub(super) fn section(&mut self, heading: String, lines: Vec<String>, is_clean: bool) {
        self.sections.push(Section { heading, lines, is_clean });
    }

    pub(super) fn problem(&mut self, text: String) {
        self.section(text, Vec::new(), false);
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for section in &self.sections {
            writeln!(f, "{} {}", if section.is_clean { "ok  " } else { "FAIL" }, section.heading)?;
            section.lines.iter().try_for_each(|line| writeln!(f, "       {line}"))?;
        }
        Ok(())
    }
}
