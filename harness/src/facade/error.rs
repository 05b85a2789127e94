//! The one error of the Rust API.

use std::fmt;

use crate::yaml::InputError;

/// What a test can return, so that `?` works on this crate's results and on kube's.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why an environment did not start, or a test failed.
///
/// It is a report for people, and its wording may change. `Debug` shows the same text as `Display`, so it reads well
/// after `?` and `unwrap`.
#[derive(Clone)]
pub struct Error(String);

impl Error {
    pub(super) fn new(text: impl ToString) -> Self {
        Self(text.to_string())
    }

    /// A mistake in the arguments of a call, which were checked as if they stood in a file.
    pub(super) fn in_call(place: impl fmt::Display, error: &InputError) -> Self {
        Self(format!("{place}: {}", error.message()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl From<kube::Error> for Error {
    #[track_caller]
    fn from(error: kube::Error) -> Self {
        let place = std::panic::Location::caller();
        let cause = match error {
            kube::Error::Api(status) => format!("the API server answered {}: {}", status.code, status.message),
            kube::Error::Service(cause) => cause.to_string(),
            error => error.to_string(),
        };
        Self(format!("{}:{}: {cause}", place.file(), place.line()))
    }
}
