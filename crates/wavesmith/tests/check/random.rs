//! Seeded programs with branches and loops.

use std::collections::BTreeSet;

use wavesmith::Target;
use wavesmith::check::Options;

use crate::{checked, fixed, pedantic};

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }
}

const LENGTH: usize = 14;

#[derive(Clone, Copy)]
enum Line {
    Load(usize),
    Read(usize),
    Wait(usize),
    Branch(usize),
}

/// The lines that some run reaches while a load of their register is unfinished and has not been
/// caught yet, by running the queue itself along every path.
fn too_early(lines: &[Line]) -> BTreeSet<u32> {
    // The queue has a register for each unfinished load, or nothing once that has been caught.
    let mut pending = vec![(0, Vec::<Option<usize>>::new())];
    let (mut seen, mut found) = (BTreeSet::new(), BTreeSet::new());
    while let Some((index, mut queue)) = pending.pop() {
        if index == lines.len() || !seen.insert((index, queue.clone())) {
            continue;
        }
        match lines[index] {
            Line::Load(register) => {
                // Only the last load of a register matters, and the counter holds 15.
                queue
                    .iter_mut()
                    .for_each(|it| *it = it.filter(|&it| it != register));
                queue.push(Some(register));
                queue.drain(..queue.len().saturating_sub(15));
            }
            Line::Read(register) => {
                for load in queue.iter_mut().filter(|it| **it == Some(register)) {
                    *load = None;
                    found.insert(index as u32 + 1);
                }
            }
            Line::Wait(count) => drop(queue.drain(..queue.len().saturating_sub(count))),
            Line::Branch(target) => pending.push((target, queue.clone())),
        }
        queue.drain(..queue.iter().take_while(|it| it.is_none()).count());
        pending.push((index + 1, queue));
    }
    found
}

#[test]
fn the_joined_states_find_what_running_every_path_finds() {
    let target: Target = "gfx900".parse().unwrap();
    let mut random = Random(1);
    for _ in 0..300 {
        let lines = Vec::from_iter((0..LENGTH).map(|_| match random.below(7) {
            0 | 1 => Line::Load(1 + random.below(3)),
            2 | 3 => Line::Read(1 + random.below(3)),
            4 => Line::Wait(random.below(3)),
            _ => Line::Branch(random.below(LENGTH)),
        }));
        let text = lines.iter().enumerate().map(|(index, line)| match line {
            Line::Load(register) => format!("l{index}: ds_read_b32 v{register}, v0\n"),
            Line::Read(register) => format!("l{index}: v_mov_b32 v9, v{register}\n"),
            Line::Wait(count) => format!("l{index}: s_waitcnt lgkmcnt({count})\n"),
            Line::Branch(target) => format!("l{index}: s_cbranch_vccz l{target}\n"),
        });
        let source = String::from_iter(text) + "s_endpgm\n";
        let findings = checked(&source, target, &Options::default()).diagnostics();
        let found = findings.iter().map(|it| it.location.as_ref().unwrap().line);
        assert_eq!(BTreeSet::from_iter(found), too_early(&lines), "{source}");
    }
}

/// `#` stands for a digit from 0 to 3.
const COMMON: &[&str] = &[
    "v_mov_b32 v#, v#",
    "v_mov_b32 v#, s#",
    "v_rcp_f32 v#, v#",
    "v_mov_b32 v#, v# row_shr:1",
    "v_readfirstlane_b32 s#, v#",
    "s_mov_b32 s#, s#",
    "s_load_dword s#, s[0:1], 0",
    "global_load_dword v#, v#, s[2:3]",
    "global_store_dwordx4 v#, v[0:3], s[2:3]",
    "ds_read_b32 v#, v#",
    "ds_write_b32 v#, v#",
    "s_nop #",
];

#[rustfmt::skip]
const SPECIAL: [(&str, &[&str]); 4] = [
    ("gfx942", &["v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[2:3], v[0:3]", "s_barrier", "s_waitcnt vmcnt(#) lgkmcnt(#)"]),
    ("gfx1010", &["v_cmpx_eq_u32 v#, v#", "v_permlane16_b32 v#, v#, s#, s#", "s_waitcnt lgkmcnt(#)"]),
    ("gfx1201", &["s_setreg_imm32_b32 hwreg(26, 0, 2), 2", "s_wait_dscnt #", "s_wait_loadcnt #"]),
    ("gfx1250", &["v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]", "s_wait_xcnt #", "s_wait_dscnt #"]),
];

fn program(random: &mut Random, special: &[&str]) -> String {
    let templates = [COMMON, special].concat();
    let mut source = String::new();
    for index in 0..LENGTH {
        let line = match random.below(5) {
            0 => format!("s_cbranch_vccz l{}", random.below(LENGTH)),
            _ => String::from_iter(templates[random.below(templates.len())].chars().map(|it| {
                let digit = char::from(b'0' + random.below(4) as u8);
                if it == '#' { digit } else { it }
            })),
        };
        source += &format!("l{index}:\n{line}\n");
    }
    source + "s_endpgm\n"
}

#[test]
fn a_repair_leaves_nothing_to_find_and_all_advice_can_be_taken_at_once() {
    let (mut random, mut advising) = (Random(2), pedantic());
    advising.advise = true;
    for (gpu, special) in SPECIAL {
        let target: Target = gpu.parse().unwrap();
        let complaints = |source: &str| {
            checked(source, target, &pedantic())
                .diagnostics()
                .to_string()
        };
        for _ in 0..40 {
            let repaired = fixed(&program(&mut random, special), target, &pedantic());
            assert_eq!(complaints(&repaired), "", "{gpu}\n{repaired}");

            let mut lines = Vec::from_iter(repaired.lines().map(String::from));
            for advice in checked(&repaired, target, &advising).findings {
                let line = advice.diagnostic.location.unwrap().line as usize;
                let instructions = advice.instructions.iter().map(ToString::to_string);
                lines[line - 1] = Vec::from_iter(instructions).join("\n");
            }
            assert_eq!(complaints(&lines.join("\n")), "", "{gpu}\n{repaired}");
        }
    }
}
