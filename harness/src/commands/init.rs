use std::path::Path;
use std::process::ExitCode;

use super::{Outcome, conclude};
use crate::init::{Draft, create};
use crate::report::{Exit, say, shell_word};

/// Writes a target and a first scenario for the project in `dir`. Files that exist are kept.
pub fn init(dir: &Path) -> ExitCode {
    conclude(write(dir))
}

fn write(dir: &Path) -> Outcome {
    let draft = Draft::of(dir)?;
    say(format!("This is a {} project.\n", draft.layout));
    for (file, text) in &draft.files {
        let written = create(&dir.join(file), text)?;
        say(format!("{} {}", if written { "wrote" } else { "kept " }, file.display()));
    }
    say("\nNext:");
    draft.manual_steps.iter().for_each(|step| say(format!("- {step}")));
    let suite =
        if dir == Path::new(".") { String::new() } else { format!(" --suite {}", shell_word(&dir.to_string_lossy())) };
    say(format!("- read towtank.yaml, which says how your operator is started, then run: towtank run{suite}"));
    Ok(Exit::Passed)
}
