//! Reads the controllers' logs from a known place on. A log goes on across restarts.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::PathBuf;

use super::{Controller, Controllers};

/// The content type of the requests by which towtank sees that a webhook is served.
pub(super) const PROBE_TYPE: &str = "application/x-towtank-probe";

/// Without what the controller says about those requests, and the stack trace after it. That is no error of its own.
pub(super) fn without_probes(log: &str) -> String {
    let (lines, mut is_hidden) = (Vec::from_iter(log.split_inclusive('\n')), false);
    let is_of_stack = |at: usize| lines.iter().skip(at).take(2).any(|line| line.starts_with('\t'));
    let stays = |(at, line): &(usize, &&str)| {
        is_hidden = line.contains(PROBE_TYPE) || (is_hidden && is_of_stack(*at));
        !is_hidden
    };
    lines.iter().enumerate().filter(stays).map(|(_, line)| *line).collect()
}

/// A place in each controller's log.
#[derive(Debug, Clone, Default)]
pub(crate) struct LogMark(Vec<u64>);

impl Controller {
    pub(super) fn log_file(&self) -> PathBuf {
        self.own.values.work_dir.with_file_name("controller.log")
    }

    fn log_from(&self, start: u64) -> io::Result<String> {
        let (mut bytes, mut file) = match File::open(self.log_file()) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(String::new()),
            file => (Vec::new(), file?),
        };
        file.seek(SeekFrom::Start(start))?;
        file.read_to_end(&mut bytes)?;
        // A colour code in the middle of a phrase would hide it. The library would take tabs out too.
        let fields = bytes.split(|byte| *byte == b'\t').map(strip_ansi_escapes::strip);
        Ok(without_probes(&String::from_utf8_lossy(&Vec::from_iter(fields).join(&b'\t'))))
    }
}

impl Controllers {
    pub(crate) fn log_end(&self) -> LogMark {
        LogMark(self.iter().map(|one| one.log_file().metadata().map_or(0, |file| file.len())).collect())
    }

    fn logs_from<'a>(&'a self, mark: &'a LogMark) -> impl Iterator<Item = (&'a Controller, u64)> {
        self.iter().zip(mark.0.iter().copied().chain(std::iter::repeat(0)))
    }

    /// What the one of this name, or all, have logged since the mark.
    pub(crate) fn log_since(&self, mark: &LogMark, name: Option<&str>) -> io::Result<Vec<String>> {
        let named = self.logs_from(mark).filter(|(one, _)| one.is_named(name));
        let logs = named.map(|(one, start)| one.log_from(start)).collect::<io::Result<Vec<_>>>()?;
        Ok(logs.iter().flat_map(|log| log.lines()).map(str::to_owned).collect())
    }

    /// The first line since the mark that the target's `failOnLog` names, and that `counts`.
    pub(crate) fn forbidden_line(&self, mark: &LogMark, counts: impl Fn(&str) -> bool) -> io::Result<Option<String>> {
        for (one, start) in self.logs_from(mark).filter(|(one, _)| !one.own.spec.fail_on_log.is_empty()) {
            let is_forbidden =
                |line: &&str| one.own.spec.fail_on_log.iter().any(|pattern| pattern.matches(line)) && counts(line);
            if let Some(line) = one.log_from(start)?.lines().find(is_forbidden) {
                return Ok(Some(line.to_owned()));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("a|PROBE|b", "a|b")]
    #[case("PROBE|f|\tf.go:1|g|\tg.go:2|error|h|\th.go:3", "error|h|\th.go:3")]
    fn a_probe_leaves_no_trace(#[case] log: &str, #[case] left: &str) {
        let log = log.replace('|', "\n").replace("PROBE", super::PROBE_TYPE);
        assert_eq!(super::without_probes(&log).replace('\n', "|"), left);
    }
}
