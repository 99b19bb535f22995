//! The cases in `data/instructions`. Each must hold in a plain run and in a strict one.
//!
//! `[gfx942 gfx1100+wave64]` names the targets of the cases below it. A case is
//! `instructions | before => after`, and goes on in lines that are indented. A state is a list of
//! `register=values` in hex, with commas between the values of lanes, or of dwords in `mem` and
//! `lds`. `17:ff` skips to index 17. Before, a register's values repeat across the wave; after,
//! only those that are listed count. `registers::run` tells what else the instructions may use.

use wavesmith_isa::Target;

use crate::build;
use crate::registers::{self, State, is_vector};

/// A dword of a register or of memory, and its value.
struct Entry {
    name: String,
    index: usize,
    value: u32,
}

/// The registers of an operand, lowest first.
fn registers_of(operand: &str, target: Target) -> Vec<String> {
    let halves = ["lo", "hi"]
        .into_iter()
        .take(target.wave_size.lanes() as usize / 32);
    match operand
        .trim_end_matches(']')
        .split(['[', ':'])
        .collect::<Vec<_>>()[..]
    {
        ["vcc" | "exec"] => halves.map(|half| format!("{operand}_{half}")).collect(),
        [file, first, last] => {
            let numbers = first.parse::<u32>().unwrap()..=last.parse().unwrap();
            numbers.map(|number| format!("{file}{number}")).collect()
        }
        _ => vec![operand.to_owned()],
    }
}

fn entries(state: &str, target: Target) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (operand, values) in state
        .split_whitespace()
        .map(|word| word.split_once('=').unwrap())
    {
        let mut index = 0;
        for mut digits in values.split(',') {
            if let Some((start, rest)) = digits.split_once(':') {
                (index, digits) = (start.parse().unwrap(), rest);
            }
            for name in registers_of(operand, target) {
                let low;
                (digits, low) = digits.split_at(digits.len().saturating_sub(8));
                let value = u32::from_str_radix(&format!("0{low}"), 16).unwrap();
                entries.push(Entry { name, index, value });
            }
            index += 1;
        }
    }
    entries
}

fn check(case: &str, target: Target) -> Result<(), String> {
    let (program, states) = case.rsplit_once(" |").unwrap();
    let (before, after) = states.split_once("=>").unwrap();
    let [before, after] = [before, after].map(|state| entries(state, target));
    assert!(!after.is_empty(), "{case} expects nothing");
    let names = before.iter().chain(&after).map(|entry| &entry.name);
    let mut state: State = names
        .map(|name| (name.clone(), registers::usual(name, target)))
        .collect();
    for Entry { name, index, value } in &before {
        let listed = before.iter().filter(|other| other.name == *name).count();
        let period = if is_vector(name) { listed } else { usize::MAX };
        let dwords = state.get_mut(name).unwrap()[*index..].iter_mut();
        dwords.step_by(period).for_each(|dword| *dword = *value);
    }
    for strict in [false, true] {
        let found =
            registers::run(target, program, &state, strict).map_err(|fault| fault.to_string())?;
        if let Some(Entry { name, index, value }) = after
            .iter()
            .find(|entry| found[&entry.name][entry.index] != entry.value)
        {
            return Err(format!(
                "{name} has {:x} at {index}, not {value:x}",
                found[name][*index]
            ));
        }
    }
    Ok(())
}

fn check_files(is_chosen: impl Fn(&str) -> bool) {
    let (mut failures, mut count) = (Vec::new(), 0);
    for (name, text) in build::files("tests/kernels/data/instructions")
        .iter()
        .filter(|(name, _)| is_chosen(name))
    {
        let (joined, mut targets) = (text.replace("\n ", " "), "");
        for line in joined
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
        {
            if let Some(list) = line.strip_prefix('[') {
                targets = list.trim_end_matches(']');
                continue;
            }
            for target in targets.split(' ') {
                count += 1;
                if let Err(how) = check(line, build::target(target)) {
                    failures.push(format!("{name}, {target}: {line}\n    {how}"));
                }
            }
        }
    }
    assert!(count > 0 && failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn operations_give_what_the_manuals_pseudocode_does() {
    check_files(|name| name == "pseudocode.txt");
}

#[test]
fn modifiers_modes_lanes_and_memory_follow_the_manuals() {
    check_files(|name| name != "pseudocode.txt");
}
