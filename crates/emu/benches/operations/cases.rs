//! An instruction for each operation, with operands that [`timing`](crate::timing) has prepared.
//!
//! The shapes of the operands come from the tests of the encodings, which have every opcode.

use std::fs;

use wavesmith_isa::{
    Argument, Encoding, Instruction, Modifier, Operand, Operation, RegisterFile, Registers, Role,
    Special, Target, Type, Value, syntax,
};

const ENCODINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../isa/tests/encodings");

const ROW_SHR_1: i64 = 0x111;
const REVERSED_DPP8: i64 = 0o01234567;
const WORD_1: i64 = 5;

pub type Modifiers = &'static [(Modifier, i64)];

pub const VARIANTS: [(&str, Modifiers); 6] = [
    ("plain", &[]),
    ("clamp", &[(Modifier::Clamp, 1)]),
    ("omod", &[(Modifier::Omod, 1)]),
    ("dpp16", &[(Modifier::DppControl, ROW_SHR_1)]),
    ("dpp8", &[(Modifier::Dpp8, REVERSED_DPP8)]),
    ("sdwa", &[(Modifier::Src0Sel, WORD_1)]),
];

/// The recorded lines that one target takes.
pub struct Recorded {
    target: Target,
    all: Vec<Instruction>,
}

impl Recorded {
    pub fn for_target(target: Target) -> Recorded {
        let files = fs::read_dir(ENCODINGS).expect("the benchmark runs in the source tree");
        let mut paths: Vec<_> = files.flatten().map(|entry| entry.path()).collect();
        paths.sort();
        let texts: Vec<_> = paths.iter().flat_map(fs::read_to_string).collect();
        let parse = |line: &str| {
            let source = line.split(['<', '=']).next()?;
            syntax::parse_line(&target, source.as_bytes()).ok()
        };
        let all = texts.iter().flat_map(|text| text.lines()).filter_map(parse);
        Recorded {
            target,
            all: all.collect(),
        }
    }

    /// Lines whose operands suit `operation`: its own, or else those of others.
    pub fn models(&self, operation: Operation) -> Vec<&Instruction> {
        const MOST_BORROWED: usize = 8;
        let suits = |model: &&Instruction| !self.instructions(operation, &[model], &[]).is_empty();
        let own = self.all.iter().filter(|it| it.operation() == operation);
        let own: Vec<_> = own.filter(suits).collect();
        let prefix = operation.name().split('_').next();
        let others = self
            .all
            .iter()
            .filter(|it| it.mnemonic().split('_').next() == prefix);
        if own.is_empty() {
            others.filter(suits).take(MOST_BORROWED).collect()
        } else {
            own
        }
    }

    /// Ways to write `operation` with these modifiers, those with vector sources first.
    pub fn instructions(
        &self,
        operation: Operation,
        models: &[&Instruction],
        modifiers: Modifiers,
    ) -> Vec<Instruction> {
        let mut found = Vec::new();
        for prefers_vectors in [true, false] {
            for model in models {
                let rewritten = self.rewrite(operation, model, modifiers, prefers_vectors);
                found.extend(rewritten.filter(|it| !found.contains(it)));
            }
        }
        found
    }

    fn rewrite(
        &self,
        operation: Operation,
        model: &Instruction,
        modifiers: Modifiers,
        prefers_vectors: bool,
    ) -> Option<Instruction> {
        let written = model.operands().filter(|it| it.role != Role::Implicit);
        let arguments = written.map(|operand| argument(model, operand, prefers_vectors));
        let arguments = arguments.collect::<Option<Vec<_>>>()?;
        let mut modifiers = modifiers.to_vec();
        if model.encoding() == Encoding::Buffer && model.operand(Role::Vaddr).is_some() {
            modifiers.push((Modifier::Offen, 1));
        }
        // `off` is not among the operands, so try it in each place.
        let with_off = (0..=arguments.len()).map(|place| {
            let mut arguments = arguments.clone();
            arguments.insert(place, Argument::OFF);
            arguments
        });
        (std::iter::once(arguments.clone()).chain(with_off))
            .find_map(|list| Instruction::new(&self.target, operation, &list, &modifiers).ok())
    }
}

fn argument(model: &Instruction, operand: Operand, prefers_vectors: bool) -> Option<Argument> {
    let (role, count) = (operand.role, operand.dwords);
    let is_vector_source = model.mnemonic().starts_with("v_")
        && matches!(
            role,
            Role::Src0 | Role::Src1 | Role::Src2 | Role::Src3 | Role::Src4
        )
        && operand.element != Type::Mask;
    let file = match operand.value {
        _ if is_vector_source && prefers_vectors => RegisterFile::Vgpr,
        Value::Registers(registers) if registers.file.is_vector() => registers.file,
        Value::Immediate(_) if model.branch_distance().is_some() => return Some(0.into()),
        Value::Immediate(number) => return Some(number.into()),
        _ if role == Role::Constant && operand.element.is_float() => return Some(1.5.into()),
        _ if role == Role::Constant => return Some(3.into()),
        Value::Special(special) if role == Role::Src0 && special == Special::M0 => {
            return Some(special.into());
        }
        Value::Special(special) if operand.element == Type::Mask => return Some(special.into()),
        _ => RegisterFile::Sgpr,
    };
    let first = match (file.is_vector(), role) {
        (true, Role::Vaddr | Role::Vlds) => count.into(),
        (true, Role::Vdst) => 112,
        (true, Role::Src1 | Role::Vdata1) => 48,
        (true, Role::Src2) => 80,
        (true, _) => 16,
        (false, Role::Saddr | Role::Sbase) if count == 2 => 4,
        (false, Role::Srsrc | Role::Sbase) => 8,
        (false, Role::Saddr | Role::Soffset) => 12,
        (false, Role::Sdst | Role::Sdata | Role::Vdst) => 32,
        (false, _) => 16,
    };
    Some(Registers { file, first, count }.into())
}
