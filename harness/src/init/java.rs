//! A Maven project whose program uses the Java Operator SDK or fabric8.

use std::path::PathBuf;

use super::controller::{Program, section};
use super::sources::Sources;
use super::survey::Survey;
use super::{Draft, TARGET, quoted};
use crate::yaml::{InputError, read_text};

const CLASS_PATH: &str = "target/towtank.classpath";
const JARS: &str = "target/towtank-dependencies";
/// The operator starts often and lives briefly, so the optimising compiler would only take the CPU from it.
const QUICK_START: &str = "-XX:TieredStopAtLevel=1";

pub(super) fn draft(survey: &Survey) -> Result<Draft, InputError> {
    let sources = Sources::deployment(survey, "generate it first, as with `mvn compile` and the CRD generator")?;
    let is_source =
        |file: &&PathBuf| file.starts_with("src/main/java") && file.extension().is_some_and(|end| end == "java");
    let files = survey.files.iter().filter(is_source);
    let files: Vec<_> = files.map(|file| (file, read_text(&survey.dir.join(file)).unwrap_or_default())).collect();
    let programs = files.iter().filter(|(_, text)| text.contains("static void main("));
    let (file, _) = programs.min_by_key(|(_, text)| !text.contains("new Operator(")).ok_or_else(|| {
        InputError::in_file(&survey.dir, "holds no class with a `main` method under src/main/java")
            .hint("write towtank.yaml by hand, with the `java -jar` command that starts the operator")
    })?;
    let class = Vec::from_iter(file.with_extension("").iter().skip(3).map(|part| part.to_string_lossy())).join(".");
    let has_wrapper = survey.dir.join(if cfg!(windows) { "mvnw.cmd" } else { "mvnw" }).is_file();
    let (build, command) = commands(&class, has_wrapper, cfg!(windows));
    let program = Program {
        build,
        command,
        flags: Vec::new(),
        expects_pod: files.iter().any(|(_, text)| text.contains("kubernetes.io/serviceaccount")),
    };
    let (controller, mut manual_steps) = section(&program, &sources.objects);
    manual_steps
        .push("`mvn test` runs each scenario as a test, with towtank on the PATH and JUnit 5 in pom.xml".to_owned());
    if cfg!(windows) {
        manual_steps.push(format!("delete {JARS} whenever a dependency changes, as Maven leaves the old jar there"));
    }
    Ok(Draft {
        layout: "Java",
        files: vec![
            (TARGET.into(), format!("{}{controller}", sources.section)),
            ("src/test/java/ScenariosTest.java".into(), include_str!("ScenariosTest.java").to_owned()),
        ],
        manual_steps,
        objects: sources.objects,
    })
}

/// The target's `build` and the words of its `command`, as YAML.
fn commands(class: &str, has_wrapper: bool, is_windows: bool) -> (String, Vec<String>) {
    let maven = if has_wrapper { "./mvnw" } else { "mvn" };
    let build = |maven: &str, goal: &str, output: &str| {
        format!("[{maven}, --batch-mode, --quiet, compile, \"dependency:{goal}\", -DincludeScope=runtime, {output}]")
    };
    if is_windows {
        // There is no `sh` to read a class path from a file, and only an `.exe` is found without its extension.
        let class_path = format!("target/classes;{JARS}/*");
        (
            build(&format!("{maven}.cmd"), "copy-dependencies", &format!("-DoutputDirectory={JARS}")),
            ["java", QUICK_START, "-cp", &class_path, class].map(quoted).into(),
        )
    } else {
        let script = format!("exec java {QUICK_START} -cp \"target/classes:$(cat {CLASS_PATH})\" \"$@\"");
        (
            build(maven, "build-classpath", &format!("-Dmdep.outputFile={CLASS_PATH}")),
            ["sh", "-ec", &script, "java", class].map(quoted).into(),
        )
    }
}

#[cfg(test)]
mod tests {
    const UNIX: (&str, [&str; 5]) = (
        r#""dependency:build-classpath", -DincludeScope=runtime, -Dmdep.outputFile=target/towtank.classpath"#,
        [
            "sh",
            "-ec",
            r#"exec java -XX:TieredStopAtLevel=1 -cp "target/classes:$(cat target/towtank.classpath)" "$@""#,
            "java",
            "a.Main",
        ],
    );
    const WINDOWS: (&str, [&str; 5]) = (
        r#""dependency:copy-dependencies", -DincludeScope=runtime, -DoutputDirectory=target/towtank-dependencies"#,
        ["java", "-XX:TieredStopAtLevel=1", "-cp", "target/classes;target/towtank-dependencies/*", "a.Main"],
    );

    #[rstest::rstest]
    #[case(false, false, "mvn", UNIX)]
    #[case(true, false, "./mvnw", UNIX)]
    #[case(false, true, "mvn.cmd", WINDOWS)]
    #[case(true, true, "./mvnw.cmd", WINDOWS)]
    fn the_commands_suit_the_system(
        #[case] has_wrapper: bool,
        #[case] is_windows: bool,
        #[case] maven: &str,
        #[case] expected: (&str, [&str; 5]),
    ) {
        let (build, command) = super::commands("a.Main", has_wrapper, is_windows);
        assert_eq!(build, format!("[{maven}, --batch-mode, --quiet, compile, {}]", expected.0));
        let words: Vec<String> = command.iter().map(|word| serde_yaml::from_str(word).unwrap()).collect();
        assert_eq!(words, expected.1);
    }
}
