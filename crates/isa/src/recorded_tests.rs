//! The tables against the verdicts of LLVM 22.1.8 in `tests/encodings`, and random round trips.

use std::collections::HashSet;
use std::path::Path;

use wavesmith_base::Cursor;

use crate::syntax::{Evaluated, Expressions, Mnemonic};
use crate::tables::{Form, ShapeParts};
use crate::{Gpu, Instruction, Target, Trait, syntax};

struct Case {
    target: Target,
    text: String,
    /// `None` if LLVM rejects it.
    bytes: Option<Vec<u8>>,
    disassembles_alike: bool,
}

fn cases() -> Vec<Case> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/encodings");
    let mut cases = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|ending| ending == "txt") {
            let text = std::fs::read_to_string(path).unwrap();
            cases.extend(text.split("\n\n").flat_map(section));
        }
    }
    cases
}

fn section(text: &str) -> Vec<Case> {
    let mut rows = text.lines();
    let header = rows.next().unwrap().trim_matches(['[', ']']);
    let (gpu, features) = header.split_once(',').unwrap_or((header, ""));
    let target = Target::new(Gpu::from_name(gpu).unwrap());
    let target = target.with_features(features).unwrap();
    let case = |row: &str| {
        let (left, verdict) = row.split_once("=> ").unwrap();
        let byte = |index| u8::from_str_radix(&verdict[index..index + 2], 16).ok();
        Case {
            target,
            text: left.trim_end_matches([' ', '<']).into(),
            bytes: (0..verdict.len()).step_by(2).map(byte).collect(),
            disassembles_alike: left.ends_with('<'),
        }
    };
    rows.map(case).collect()
}

fn bytes_of(instruction: &Instruction) -> Vec<u8> {
    let words = instruction.words().iter();
    words.flat_map(|word| word.to_le_bytes()).collect()
}

fn listing(instruction: &Instruction) -> String {
    let mut text = String::new();
    instruction.print(None, &mut text);
    text
}

impl Case {
    fn parsed(&self) -> Option<Instruction> {
        syntax::parse_line(&self.target, self.text.as_bytes()).ok()
    }
}

fn assert_all(holds: impl Fn(&Case) -> bool) {
    let failures: Vec<_> = (cases().iter())
        .filter(|case| !holds(case))
        .map(|case| format!("{}: {}", case.target.gpu, case.text))
        .collect();
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn bytes_and_refusals_are_llvms() {
    assert_all(|case| case.parsed().as_ref().map(bytes_of) == case.bytes);
}

#[test]
fn disassembly_is_llvms() {
    assert_all(|case| {
        let decoded = || Instruction::decode(&case.target, case.bytes.as_ref()?);
        !case.disassembles_alike || decoded().is_some_and(|found| found.to_string() == case.text)
    });
}

#[test]
fn an_accumulated_high_half_is_listed_as_the_assembler_wants_it() {
    let target = Target::new(Gpu::from_name("gfx1100").unwrap());
    let parsed = syntax::parse_line(&target, b"v_fmac_f16_e64 v14.h, v1.l, v2.l").unwrap();
    assert_eq!(
        listing(&parsed),
        "v_fmac_f16_e64 v14.h, v1.l, v2.l op_sel:[0,0,1,1]"
    );
}

#[test]
fn every_opcode_and_every_shape_has_a_case() {
    let opcode = |form: Form| (form.operation(), form.opcode(), form.shape().encoding);
    let instructions = cases().into_iter().filter_map(|case| case.parsed());
    let parts = instructions.flat_map(|instruction| instruction.parts());
    let (opcodes, shapes): (HashSet<_>, HashSet<_>) =
        parts.map(|part| (opcode(part.form), *part.shape())).unzip();

    // An address of one register is never a list, so nothing reaches that shape.
    let has_shape =
        |form: Form| shapes.contains(form.shape()) || form.shape().is(Trait::NoCoordinates);
    let missing: Vec<_> = Form::all()
        .filter(|&form| !opcodes.contains(&opcode(form)) || !has_shape(form))
        .map(opcode)
        .collect();
    assert!(missing.is_empty(), "{missing:#?}");
}

/// Flips bits of the recorded encodings. What then decodes keeps its bits and its name.
#[test]
fn damaged_words_decode_whole_or_not_at_all() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut decoded_count = 0;
    for case in cases() {
        let Some(mut bytes) = case.bytes else {
            continue;
        };
        for _ in 0..4 {
            let index = random.usize(..bytes.len());
            bytes[index] ^= 1 << random.u8(..8);
            let Some(decoded) = Instruction::decode(&case.target, &bytes) else {
                continue;
            };
            decoded_count += 1;
            assert!(bytes.starts_with(&bytes_of(&decoded)), "{decoded}");
            if let Ok(again) = syntax::parse_line(&case.target, listing(&decoded).as_bytes()) {
                assert_eq!(again.mnemonic(), decoded.mnemonic());
            }
        }
    }
    assert!(decoded_count > 10_000);
}

#[test]
fn only_plain_sources_wait_for_a_symbol() {
    struct Undefined;
    impl Expressions for Undefined {
        fn expression(&mut self, cursor: &mut Cursor<'_>) -> Option<Evaluated> {
            cursor.name();
            cursor.skip_blanks();
            Some(Evaluated::Deferred(0))
        }

        fn term(&mut self, cursor: &mut Cursor<'_>) -> Option<Evaluated> {
            self.expression(cursor)
        }
    }

    let target = Target::new(Gpu::from_name("gfx1250").unwrap());
    for (line, llvm_accepts) in [
        ("v_add_f32 v0, later, v1", true),
        ("v_add_nc_u32 v0, v1, later", true),
        ("s_mov_b64 s[0:1], later", true),
        ("v_add_f32 v0, v1, later", false),
        ("v_add_f16 v0, later, v1", false),
        ("v_add_f64 v[0:1], later, v[0:1]", false),
        ("v_pk_add_u16 v0, later, v1", false),
        ("v_fmaak_f32 v0, v1, v2, later", false),
        ("s_setreg_imm32_b32 hwreg(1), later", false),
    ] {
        let mut cursor = Cursor::new(line.as_bytes(), 0);
        let name = cursor.name();
        let mnemonic = Mnemonic::find(name).unwrap();
        let parsed = syntax::parse(
            &target,
            mnemonic,
            0..name.len(),
            &mut cursor,
            &mut Undefined,
        );
        assert_eq!(parsed.is_ok(), llvm_accepts, "{line}");
    }
}
