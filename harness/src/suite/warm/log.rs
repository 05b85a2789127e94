//! The file that takes a server's standard error.

use std::fs::{self, File};
use std::path::PathBuf;
use std::{fmt, io};

use crate::cluster::{log_tail, write_private};

const QUOTED_LINES: usize = 20;

pub(super) struct Log(pub(super) PathBuf);

impl Log {
    pub(super) fn create(&self) -> io::Result<File> {
        // A new file, as a server that is ending may still write to the old one.
        let _none_yet = fs::remove_file(&self.0);
        write_private(&self.0, "")?;
        File::options().append(true).open(&self.0)
    }

    /// Every nextest run has a log of its own, and they would pile up.
    pub(super) fn remove_if_empty(&self) {
        if self.0.metadata().is_ok_and(|log| log.len() == 0) {
            let _already_gone = fs::remove_file(&self.0);
        }
    }

    pub(super) fn tail(&self) -> LogTail {
        LogTail(self.0.exists().then(|| (self.0.clone(), log_tail(&self.0, 0, QUOTED_LINES))))
    }
}

/// A log's path and last lines. It displays as the end of an error message, or as nothing if there is no log.
#[derive(Debug)]
pub(crate) struct LogTail(Option<(PathBuf, String)>);

impl fmt::Display for LogTail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            None => Ok(()),
            Some((path, lines)) if lines.is_empty() => write!(f, "; its log, {}, is empty", path.display()),
            Some((path, lines)) => write!(f, "; its log, {}, ends:\n{lines}", path.display()),
        }
    }
}
