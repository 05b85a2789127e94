//! A Maven project whose program uses the Java Operator SDK or fabric8.

use std::path::PathBuf;

use super::controller::{Program, section};
use super::sources::Sources;
use super::survey::Survey;
use super::{Draft, TARGET, quoted};
use crate::yaml::{InputError, read_text};

const CLASS_PATH: &str = "target/towtank.classpath";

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
    let maven = if survey.dir.join("mvnw").is_file() { "./mvnw" } else { "mvn" };
    // The operator starts often and lives briefly, so the optimising compiler would only take the CPU from it.
    let script = format!("exec java -XX:TieredStopAtLevel=1 -cp \"target/classes:$(cat {CLASS_PATH})\" \"$@\"");
    let program = Program {
        build: format!(
            "[{maven}, --batch-mode, --quiet, compile, \"dependency:build-classpath\", -DincludeScope=runtime, \
             -Dmdep.outputFile={CLASS_PATH}]"
        ),
        command: ["sh", "-ec", &script, "java", &class].map(quoted).into(),
        flags: Vec::new(),
        expects_pod: files.iter().any(|(_, text)| text.contains("kubernetes.io/serviceaccount")),
    };
    let (controller, mut manual_steps) = section(&program, &sources.objects);
    manual_steps
        .push("`mvn test` runs each scenario as a test, with towtank on the PATH and JUnit 5 in pom.xml".to_owned());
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
