//! Faults in compiled code name its functions and lines. The lines are those of `data/calls.cpp`.

use wavesmith_base::Diagnostic;
use wavesmith_emu::{Device, Launch};
use wavesmith_obj::elf::File;

use crate::build;

const LOAD: [i32; 2] = [4, 0];
const STORE: [i32; 2] = [0, 4];

fn code_object() -> Vec<u8> {
    let options = wavesmith_asm::Options::new(build::target("gfx942"));
    let assembly = wavesmith_asm::assemble("calls.s", include_bytes!("data/calls.s"), &options);
    build::linked(&assembly.unwrap().object)
}

fn fault(code_object: &[u8], [from, to]: [i32; 2]) -> Diagnostic {
    let device = Device::new();
    let kernel = device.load(code_object).unwrap().only_kernel().unwrap();
    let arguments = [
        device.upload(&[0_f32; 4]).unwrap().into(),
        from.into(),
        to.into(),
    ];
    let outcome = device.launch(&kernel, &Launch::new([1; 3], [1; 3]), &arguments);
    outcome.unwrap_err()
}

fn assert_lines(fault: &Diagnostic, starts: &[&str]) {
    let text = fault.to_string();
    let lines: Vec<_> = text
        .lines()
        .map(|line| line.trim().trim_start_matches("./"))
        .collect();
    let agree = starts
        .iter()
        .zip(&lines)
        .all(|(start, line)| line.starts_with(start));
    assert!(agree && lines.len() >= starts.len(), "{text}");
}

/// Where the sections of debug information lie in the file.
fn debug_bytes(code_object: &[u8]) -> Vec<usize> {
    let file = File::parse(code_object).unwrap();
    let sections = file
        .sections()
        .iter()
        .filter(|it| it.name.starts_with(b".debug_"));
    let ranges = sections.map(|section| {
        let start = section.data.as_ptr().addr() - code_object.as_ptr().addr();
        start..start + section.data.len()
    });
    ranges.flatten().collect()
}

#[test]
fn a_fault_names_its_line_and_the_calls_that_were_inlined() {
    let expected = [
        "calls.cpp:3:70: error: a load of 4 bytes",
        "= note: in `float tiles::at<float>(float const*, int)`",
        "calls.cpp:5:65: note: inlined into `tiles::doubled(float const*, int)`",
        "calls.cpp:11:17: note: inlined into `copy(float*, int, int)`",
        "= note: at _Z4copyPfii+0x",
    ];
    assert_lines(&fault(&code_object(), LOAD), &expected);
}

#[test]
fn a_fault_in_a_called_function_names_the_kernel_too() {
    let expected = [
        "calls.cpp:7:86: error: a store of 4 bytes",
        "= note: in `tiles::put(float*, int, float)`",
        "= note: in a call from the kernel `copy(float*, int, int)`",
        "= note: at _ZN5tilesL3putEPfif+0x",
    ];
    assert_lines(&fault(&code_object(), STORE), &expected);
}

#[test]
fn without_debug_information_the_symbol_names_the_function() {
    let mut bytes = code_object();
    debug_bytes(&bytes).into_iter().for_each(|at| bytes[at] = 0);
    let expected = ["error: a load", "= note: in `copy(float*, int, int)`"];
    assert_lines(&fault(&bytes, LOAD), &expected);
}

#[test]
fn damaged_debug_information_hides_no_fault() {
    let (whole, mut random) = (code_object(), fastrand::Rng::with_seed(1));
    let places = debug_bytes(&whole);
    for _ in 0..300 {
        let mut bytes = whole.clone();
        for _ in 0..3 {
            bytes[places[random.usize(..places.len())]] = random.u8(..);
        }
        assert_eq!(fault(&bytes, LOAD).code, "out-of-bounds");
    }
}
