//! What each code means, with a wrong and a right example.

use std::fmt;

use crate::tables::rule::{self, Rule};

/// Entries of the form `= CODE TARGET`, prose, a blank line and an example. In that, a line that
/// starts with `-` is only in the wrong one, and a line that starts with `+` only in the right one.
const TEXTS: &str = include_str!("explanations.txt");

/// A source that draws a finding, and the same with that put right.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Example {
    /// The target that both are for, such as `gfx942`.
    pub target: &'static str,
    /// It draws the code, if only with `--pedantic` or `--advise`.
    pub wrong: String,
    /// It does not.
    pub right: String,
}

/// All that there is to say of one code. It prints as `wavesmith check --explain` does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The code.
    pub code: &'static str,
    /// What goes wrong, and why.
    pub text: &'static str,
    /// One case of it.
    pub example: Example,
    /// The rules that have this code.
    pub rules: Vec<Rule>,
}

/// The explanation of one of the checker's [`codes`](crate::codes).
pub fn explain(code: &str) -> Option<Explanation> {
    TEXTS.split("\n= ").skip(1).find_map(|entry| {
        let (header, body) = entry.split_once('\n')?;
        let (code, target) = header.split_once(' ').filter(|header| header.0 == code)?;
        let (text, lines) = body.split_once("\n\n")?;
        let without = |left_out: char| {
            let kept = lines.lines().filter(|line| !line.starts_with(left_out));
            String::from_iter(kept.map(|line| format!("{}\n", line.trim_start_matches(['+', '-']))))
        };
        Some(Explanation {
            code,
            text,
            example: Example {
                target,
                wrong: without('+'),
                right: without('-'),
            },
            rules: rule::rules().filter(|rule| rule.code == code).collect(),
        })
    })
}

impl Explanation {
    /// The first line of its text.
    pub fn summary(&self) -> &'static str {
        self.text.lines().next().unwrap_or_default()
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}\n\n{}", self.code, self.text)?;
        let Example {
            target,
            wrong,
            right,
        } = &self.example;
        for (title, source) in [
            (format!("Wrong, on {target}"), wrong),
            ("Right".into(), right),
        ] {
            writeln!(out, "\n{title}:\n")?;
            for line in source.lines() {
                writeln!(out, "    {line}")?;
            }
        }
        writeln!(out, "\nRules, each with its tier and its source:\n")?;
        let width = self.rules.iter().map(|rule| rule.id.len()).max();
        for rule in &self.rules {
            let (width, tier) = (width.unwrap_or(0), rule.tier.name());
            writeln!(out, "    {:width$}  {tier:8}  {}", rule.id, rule.source)?;
        }
        Ok(())
    }
}
