//! Which rules wrote a snapshot. A stored one is compared under those.

/// In the text and not in the header, where `cargo insta review` would drop it.
const MARK: &str = "# format ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    /// It has no mark.
    One,
    Two,
}

#[derive(Debug, thiserror::Error)]
#[error("it has format {0}, which needs a newer towtank")]
pub(crate) struct UnknownFormat(String);

impl Format {
    pub(crate) const CURRENT: Self = Self::Two;

    /// A snapshot's format, and its text without the mark.
    pub(super) fn split(text: &str) -> Result<(Self, &str), UnknownFormat> {
        let Some(marked) = text.strip_prefix(MARK) else { return Ok((Self::One, text)) };
        match marked.split_once('\n').unwrap_or((marked, "")) {
            (number, rest) if number.trim() == "2" => Ok((Self::Two, rest)),
            (number, _) => Err(UnknownFormat(number.trim().to_owned())),
        }
    }
}

pub(super) fn marked(text: &str) -> String {
    format!("{MARK}2\n{text}")
}
