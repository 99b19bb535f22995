//! From an instruction's operands to the uses that the rules speak of.

use wavesmith_isa::{
    Encoding, Instruction, Modifier, Operand, Operation, RegisterFile, Role, Special, Trait, Type,
    Value,
};

use super::{Use, Uses};
use crate::model::{self, Model};
use crate::registers::{Part, Range};
use crate::tables::class::{self, Classes};
use crate::tables::usage::{self, Usage};

const BANK_SIZE: u16 = 256;

// Numbers of hardware registers.
const MODE: u16 = 1;
const STATUS: u16 = 2;
const TRAP_STATUS: u16 = 3;
const PRIVILEGED_STATE: u16 = 4;
/// The bit of `MODE` that skips vector instructions.
const VSKIP_BIT: u32 = 28;

pub(super) struct Operands {
    pub uses: Uses,
    /// The classes that follow from the operands.
    pub classes: Classes,
    pub writes_scc: bool,
}

pub(super) fn read(
    instruction: &Instruction,
    classes: Classes,
    banks: u8,
    model: &Model,
) -> Operands {
    let mut all = Operands {
        uses: Uses::new(),
        classes: class::NONE,
        writes_scc: false,
    };
    for part in instruction.parts() {
        let reader = Reader {
            instruction: &part,
            classes,
            banks,
            model,
        };
        for operand in part.operands() {
            reader.add(&operand, &mut all);
        }
    }
    add_hardware_registers(instruction, classes, &mut all);
    all.classes |= classes_of_uses(classes, &all.uses);
    all
}

struct Reader<'a> {
    instruction: &'a Instruction,
    classes: Classes,
    banks: u8,
    model: &'a Model,
}

impl Reader<'_> {
    fn is(&self, classes: Classes) -> bool {
        self.classes & classes != 0
    }

    fn add(&self, operand: &Operand, all: &mut Operands) {
        match operand.value {
            Value::Special(Special::Scc) => all.writes_scc |= operand.access.writes(),
            Value::Literal(_) if self.is(class::VALU) => all.classes |= class::VALU_READS_SCALAR,
            Value::Special(Special::LdsDirect) => all.classes |= class::EARLY_M0,
            _ if operand.role == Role::Attribute => all.classes |= class::EARLY_M0,
            _ => {}
        }
        let Some((mut range, file)) = self.registers(operand) else {
            return;
        };
        if file & usage::VECTOR != 0 {
            range.first += BANK_SIZE * u16::from(self.bank(operand.role));
            range.part = self.part(operand);
        }
        // A load into half a register leaves the other half alone, without reading it.
        let loads_half = self.is(class::VECTOR_MEMORY) && operand.role == Role::Vdst;
        if operand.access.reads() && !loads_half {
            let usage = usage::READ | file | self.role(operand);
            all.uses.push(Use { range, usage });
        }
        if operand.access.writes() {
            let role = if operand.role == Role::Implicit {
                usage::IMPLIED
            } else {
                usage::PLAIN
            };
            let usage = usage::WRITE | file | role;
            all.uses.push(Use { range, usage });
        }
    }

    fn registers(&self, operand: &Operand) -> Option<(Range, Usage)> {
        use Special::*;
        let gpu = self.model.target.gpu;
        match operand.value {
            Value::Registers(registers) => {
                let file = match registers.file {
                    RegisterFile::Vgpr => usage::VGPR,
                    RegisterFile::Agpr => usage::AGPR,
                    RegisterFile::Sgpr | RegisterFile::Ttmp => usage::SGPR,
                };
                Some((Range::numbered(registers, gpu), file))
            }
            Value::Special(Vccz) => Some((Range::named(Vcc, 2, gpu)?, usage::VCC)),
            Value::Special(Execz) => Some((Range::named(Exec, 2, gpu)?, usage::EXEC)),
            Value::Special(special) => {
                let file = match special {
                    Vcc | VccLo | VccHi => usage::VCC,
                    Exec | ExecLo | ExecHi => usage::EXEC,
                    M0 => usage::M0,
                    _ => usage::SGPR,
                };
                Some((Range::named(special, operand.dwords, gpu)?, file))
            }
            _ => None,
        }
    }

    /// The role of an operand that is read.
    fn role(&self, operand: &Operand) -> Usage {
        let adds = self.is(class::MFMA | class::WMMA | class::DOT);
        let accumulates_in_place = || {
            let result = self.instruction.operand(Role::Vdst);
            result.is_some_and(|result| result.access.reads())
        };
        match (operand.role, operand.value) {
            (_, Value::Special(Special::Vccz | Special::Execz)) => usage::ZERO_FLAG,
            (Role::Vdst, _) if adds => usage::ADDEND,
            (Role::Src2, _) if adds && !accumulates_in_place() => usage::ADDEND,
            (Role::Implicit | Role::Vdst, _) => usage::IMPLIED,
            (Role::Src3 | Role::Src4, _) if self.is(class::WMMA) => usage::IMPLIED,
            (Role::Src1, _) if self.is(class::ONE_LANE) => usage::LANE_SELECT,
            (Role::Vdata, _) if operand.dwords > 2 && self.reads_data_late() => usage::WIDE_DATA,
            _ if operand.element == Type::Mask => usage::MASK,
            _ => usage::PLAIN,
        }
    }

    /// Fetching a scalar offset, or a 256-bit resource, takes long enough to hide the late read.
    fn reads_data_late(&self) -> bool {
        let operand = |role| self.instruction.operand(role);
        match self.instruction.encoding() {
            Encoding::Buffer => {
                operand(Role::Soffset).is_none_or(|offset| self.registers(&offset).is_none())
            }
            Encoding::Image => self.instruction.has(Modifier::R128),
            _ => true,
        }
    }

    fn part(&self, operand: &Operand) -> Part {
        let is_data = matches!(operand.role, Role::Vdst | Role::Vdata);
        let half = if operand.high_half {
            Part::High
        } else {
            Part::Low
        };
        // Before true16, a 16-bit result may clear the other half.
        let keeps_rest = !operand.access.writes() || self.model.target.true16;
        match self.instruction.encoding() {
            _ if is_data && self.instruction.is(Trait::HighHalf) => Part::High,
            _ if is_data && self.instruction.is(Trait::LowHalf) => Part::Low,
            Encoding::E32 | Encoding::E64 | Encoding::Dpp | Encoding::E64Dpp
                if operand.element.is_16_bit() && keeps_rest =>
            {
                half
            }
            _ if operand.role == Role::Vdata && self.stores_low_half() => Part::Low,
            _ => Part::Whole,
        }
    }

    fn stores_low_half(&self) -> bool {
        use Operation::*;
        matches!(
            self.instruction.operation(),
            DsWriteB8
                | DsWriteB16
                | BufferStoreByte
                | BufferStoreShort
                | FlatStoreByte
                | FlatStoreShort
                | GlobalStoreByte
                | GlobalStoreShort
                | ScratchStoreByte
                | ScratchStoreShort
        )
    }

    fn bank(&self, role: Role) -> u8 {
        let shift = (self.banks != 0).then(|| self.instruction.bank_shift(role));
        shift.flatten().map_or(0, |shift| self.banks >> shift & 3)
    }
}

fn add_hardware_registers(instruction: &Instruction, classes: Classes, all: &mut Operands) {
    use Operation::*;
    // The operand of `s_getreg` and `s_setreg`: a number, a first bit and a width less one.
    let field = || {
        let operand = model::immediate(instruction);
        let first_bit = operand >> 6 & 31;
        (operand as u16 & 63, first_bit..=first_bit + (operand >> 11))
    };
    let (access, numbers) = match instruction.operation() {
        _ if classes & class::GET_REGISTER != 0 => (usage::READ, vec![field().0]),
        _ if classes & class::SET_REGISTER != 0 => {
            let (number, bits) = field();
            if number == MODE && bits.contains(&VSKIP_BIT) {
                all.classes |= class::SETS_VSKIP;
            }
            (usage::WRITE, vec![number])
        }
        _ if classes & class::TRAP_RETURN != 0 => (usage::READ, vec![TRAP_STATUS]),
        SSetvskip | SSetVgprMsb => (usage::WRITE, vec![MODE]),
        SSethalt => (usage::WRITE, vec![STATUS, PRIVILEGED_STATE]),
        SSetprio => (usage::WRITE, vec![PRIVILEGED_STATE]),
        _ => return,
    };
    all.uses.extend(numbers.into_iter().map(|number| Use {
        range: Range::hardware(number),
        usage: access | usage::HARDWARE | usage::PLAIN,
    }));
}

fn classes_of_uses(classes: Classes, uses: &[Use]) -> Classes {
    use usage::{READ, ROLES, SGPR, VCC, WRITE};
    let by_usage = [
        (class::SALU, READ | SGPR, class::SALU_READS_SGPR),
        (
            class::SALU | class::BRANCH,
            READ | VCC,
            class::SALU_READS_VCC,
        ),
        (class::VALU, READ | SGPR | VCC, class::VALU_READS_SCALAR),
        (class::VALU, WRITE | SGPR | VCC, class::VALU_WRITES_SGPR),
    ];
    let mut found = class::NONE;
    for (unit, wanted, class) in by_usage {
        let mut usages = uses.iter().map(|used| used.usage);
        if classes & unit != 0 && usages.any(|used| usage::matches(used, wanted | ROLES)) {
            found |= class;
        }
    }
    let is_source = |range: Range| uses.iter().any(|it| !it.writes() && it.range.meets(range));
    if classes & (class::VMEM | class::SMEM) != 0
        && classes & class::CHANGES_MEMORY == 0
        && uses.iter().any(|it| it.writes() && is_source(it.range))
    {
        found |= class::OVERWRITES_ADDRESS;
    }
    found
}
