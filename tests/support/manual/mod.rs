//! Reads README.md and docs/*.md. The tests in `cli/` share it, so it needs only `std`.

#![allow(dead_code, clippy::unwrap_used, reason = "shared by tests that each use a part")]

mod shell;

use std::fs;
use std::path::Path;

pub struct Page {
    /// Its path in the repository.
    pub name: String,
    pub blocks: Vec<Block>,
    /// The lines outside the blocks, with their numbers.
    pub prose: Vec<(usize, String)>,
}

/// Fenced code.
pub struct Block {
    pub line: usize,
    pub language: String,
    pub text: String,
}

pub struct Command {
    pub place: String,
    pub words: Vec<String>,
    /// In a sentence, where code need not be a command at all.
    pub is_inline: bool,
}

pub fn pages(root: &Path) -> Vec<Page> {
    let files = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names = Vec::from_iter(files.map(|file| format!("docs/{}", file.display())));
    names.retain(|name| name.ends_with(".md"));
    names.push("README.md".to_owned());
    names.sort();
    names.iter().map(|name| Page::parse(name, &fs::read_to_string(root.join(name)).unwrap())).collect()
}

/// Fails with every problem at once, so that one run is enough to mend them.
#[track_caller]
pub fn assert_none(problems: impl IntoIterator<Item = String>) {
    let problems = Vec::from_iter(problems);
    assert!(problems.is_empty(), "\n{}\n", problems.join("\n"));
}

impl Page {
    pub fn parse(name: &str, text: &str) -> Self {
        let mut page = Self { name: name.to_owned(), blocks: Vec::new(), prose: Vec::new() };
        let mut lines = (1..).zip(text.lines());
        while let Some((line, text)) = lines.next() {
            let Some(language) = text.trim_start().strip_prefix("```") else {
                page.prose.push((line, text.to_owned()));
                continue;
            };
            let indent = text.len() - text.trim_start().len();
            let inside = lines.by_ref().take_while(|(_, text)| text.trim() != "```");
            let text = inside.map(|(_, text)| text.get(indent..).unwrap_or_default().to_owned() + "\n").collect();
            page.blocks.push(Block { line, language: language.to_owned(), text });
        }
        page
    }

    pub fn place(&self, line: usize) -> String {
        format!("{}:{line}", self.name)
    }

    /// Those of `sh` blocks, those after a `$ ` in any other block, and all inline code.
    pub fn commands(&self) -> Vec<Command> {
        let mut scripts = Vec::new();
        for block in &self.blocks {
            if block.language == "sh" {
                scripts.push((block.line, block.text.clone(), false));
            } else {
                let typed = block.text.lines().filter_map(|line| line.strip_prefix("$ "));
                scripts.extend(typed.map(|script| (block.line, script.to_owned(), false)));
            }
        }
        for paragraph in self.prose.split(|(_, text)| text.is_empty()) {
            // Inline code can go on in the next line.
            let text = Vec::from_iter(paragraph.iter().map(|(_, text)| text.trim())).join(" ");
            scripts.extend(text.split('`').skip(1).step_by(2).map(|code| (paragraph[0].0, code.to_owned(), true)));
        }
        let commands = scripts.into_iter().flat_map(|(line, script, is_inline)| {
            shell::commands(&script).into_iter().map(move |words| Command { place: self.place(line), words, is_inline })
        });
        commands.collect()
    }
}

impl Command {
    /// What it passes to `towtank`, if it runs that.
    pub fn towtank_arguments(&self) -> Option<&[String]> {
        let ways: [&[&str]; 4] = [
            &["towtank"],
            &["cargo", "run", "--"],
            &["cargo", "run", "--release", "--"],
            &["git", "bisect", "run", "towtank"],
        ];
        let way = ways.iter().find(|way| self.words.get(..way.len()).is_some_and(|start| start == **way))?;
        Some(&self.words[way.len()..])
    }

    pub fn problem(&self, what: &str) -> String {
        format!("{}: `{}`: {what}", self.place, self.words.join(" "))
    }
}
