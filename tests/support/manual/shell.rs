//! Splits as much of the shell's language as the manual uses into commands and their words.

/// Without comments, redirections and the variables that are set in front of a command.
pub fn commands(script: &str) -> Vec<Vec<String>> {
    let mut script = without_comments(script).replace("\\\n", " ");
    let mut commands = Vec::new();
    while let Some(start) = script.rfind("$(")
        && let Some(length) = script[start..].find(')')
    {
        commands.extend(split(&script[start + 2..start + length]));
        script.replace_range(start..=start + length, "output");
    }
    commands.extend(split(&script));
    for words in &mut commands {
        words.truncate(words.iter().position(|word| matches!(&**word, ">" | ">>" | "<")).unwrap_or(words.len()));
        words.drain(..words.iter().take_while(|word| word.contains('=')).count());
    }
    commands.retain(|words| !words.is_empty());
    commands
}

fn without_comments(script: &str) -> String {
    let lines = script.lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| line.split_once(" #").map_or(line, |(code, _)| code).to_owned() + "\n").collect()
}

fn split(script: &str) -> Vec<Vec<String>> {
    let (mut commands, mut words, mut word, mut quote) = (Vec::new(), Vec::new(), None::<String>, None);
    for character in script.chars().chain(['\n']) {
        match character {
            _ if quote == Some(character) => quote = None,
            '"' | '\'' if quote.is_none() => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            ' ' if quote.is_none() => words.extend(word.take()),
            '\n' | ';' | '|' | '&' if quote.is_none() => {
                words.extend(word.take());
                commands.push(std::mem::take(&mut words));
            }
            _ => word.get_or_insert_default().push(character),
        }
    }
    // A quote that is never closed must not hide its command.
    words.extend(word);
    commands.push(words);
    commands
}
