//! Turns each file in `tables/` into a `match` from operations to their meanings.
//!
//! A row is a pattern of operation names and a value. `{a,b}` stands for each choice in turn, and
//! `$1`, `$2`, ... in the value for the choices made: the choice in camel case, or what follows
//! its `=`. The compiler then refuses unknown operations, and warns of repeated ones.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs, io};

/// A name, and what each of its choices stands for.
type Expansion = (String, Vec<String>);

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=tables");
    let output = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    for entry in fs::read_dir("tables")? {
        let entry = entry?;
        let code = compile(&fs::read_to_string(entry.path())?);
        fs::write(output.join(entry.file_name()).with_extension("rs"), code)?;
    }
    Ok(())
}

/// Operations with the same value share an arm, and so the code that is built for that value.
fn compile(table: &str) -> String {
    let mut arms = BTreeMap::<String, Vec<String>>::new();
    let rows = table.lines().filter(|line| !line.starts_with('#'));
    for (pattern, value) in rows.filter_map(|row| row.split_once(' ')) {
        for (name, choices) in expand(pattern) {
            let mut value = value.trim().to_owned();
            for (choice, number) in choices.iter().zip(1..) {
                value = value.replace(&format!("${number}"), choice);
            }
            let operation = format!("Operation::{}", camel_case(&name));
            arms.entry(value).or_default().push(operation);
        }
    }
    let mut code = String::from("match operation {\n");
    for (value, operations) in arms {
        _ = writeln!(code, "{} => Some(row!({value})),", operations.join(" | "));
    }
    code + "_ => None,\n}\n"
}

fn expand(pattern: &str) -> Vec<Expansion> {
    let Some((start, rest)) = pattern.split_once('{') else {
        return vec![(pattern.to_owned(), Vec::new())];
    };
    let (choices, rest) = rest.split_once('}').expect("every `{` is closed");
    let mut all = Vec::new();
    for choice in choices.split(',') {
        let (text, meaning) = match choice.split_once('=') {
            Some((text, meaning)) => (text, meaning.to_owned()),
            None => (choice, camel_case(choice)),
        };
        for (end, mut meanings) in expand(rest) {
            meanings.insert(0, meaning.clone());
            all.push((format!("{start}{text}{end}"), meanings));
        }
    }
    all
}

fn camel_case(name: &str) -> String {
    let words = name.split('_').filter_map(|word| word.split_at_checked(1));
    words
        .map(|(first, rest)| first.to_uppercase() + rest)
        .collect()
}
