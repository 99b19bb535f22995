//! Program flow, waits, barriers and modes.

use wavesmith_isa::{Capability, CounterField, Generation, Gpu, Operation, Role};

use crate::barrier::BarrierAction;
use crate::fault::{Fault, Result};
use crate::memory::space::{LDS_APERTURE, PRIVATE_APERTURE};
use crate::number::ones;
use crate::operands::{Operands, m0};
use crate::step::Flow;
use crate::wave::{Mode, Place, Renumbering, Wave, code};

/// What counts memory operations that have not finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    Load,
    Store,
    Lds,
    Scalar,
    Async,
    Tensor,
}

impl Counter {
    pub const ALL: [Counter; 6] = [
        Counter::Load,
        Counter::Store,
        Counter::Lds,
        Counter::Scalar,
        Counter::Async,
        Counter::Tensor,
    ];
}

#[derive(Clone, Copy, Debug)]
pub enum Condition {
    Always,
    Scc0,
    Scc1,
    Vccz,
    Vccnz,
    Execz,
    Execnz,
}

#[derive(Clone, Copy, Debug)]
pub enum Indexing {
    On,
    Off,
    Index,
    Operands,
}

#[derive(Clone, Copy, Debug)]
pub enum Meaning {
    Branch(Condition),
    GetAddress,
    Jump,
    JumpBy,
    End,
    Trap,
    Halt,
    Illegal,
    Sleep,
    Barrier(BarrierAction),
    WaitFields,
    Wait(Counter),
    WaitWithLds(Counter),
    WaitForAll,
    GetRegister,
    SetRegister,
    SetFloatMode(u32),
    SetBanks,
    SetIndexing(Indexing),
    Clock,
    Ask,
    WaveNumber,
    Reallocate,
    Nothing,
    Cache(Counter),
}

pub fn meaning(operation: Operation) -> Option<Meaning> {
    use {BarrierAction::*, Condition::*, Meaning::*};
    include!(concat!(env!("OUT_DIR"), "/control.rs"))
}

#[derive(Debug)]
pub struct Control {
    pub meaning: Meaning,
    gpu: Gpu,
    sources: [Place; 2],
    result: Place,
    wide: bool,
    /// Where a branch leads, if its instruction says.
    target: Option<u64>,
}

/// The fields of `MODE` that hold the banks, and how far they are turned from `s_set_vgpr_msb`'s.
const BANKS_SHIFT: u32 = 12;
const BANKS_ROTATION: u32 = 2;
const MODE_REGISTER: u64 = 1;

impl Control {
    pub fn new(meaning: Meaning, operands: &Operands, address: u64) -> Control {
        let mut sources = operands.sources().map(|source| source.place);
        let distance = operands.instruction.branch_distance();
        Control {
            meaning,
            gpu: operands.gpu(),
            sources: [(); 2].map(|()| sources.next().unwrap_or(Place::Constant(0))),
            result: operands.result_place(),
            wide: operands
                .find(Role::Sdst)
                .is_some_and(|result| result.operand.dwords == 2),
            target: distance.map(|distance| address.wrapping_add_signed(distance)),
        }
    }

    /// `wave.address` is already that of the next instruction.
    #[inline(always)]
    pub fn execute(&self, wave: &mut Wave) -> Result<Flow> {
        use Meaning::*;
        match self.meaning {
            Branch(condition) => {
                if let Some(target) = self.target.filter(|_| holds(condition, wave)) {
                    wave.address = target;
                }
            }
            WaitFields | Wait(_) | WaitWithLds(_) | WaitForAll | Nothing | Cache(_) => {}
            _ => return self.execute_rare(wave),
        }
        Ok(Flow::Next)
    }

    fn execute_rare(&self, wave: &mut Wave) -> Result<Flow> {
        use Meaning::*;
        let [first, second] = self.sources.map(|source| wave.uniform(source));
        let mut result = 0;
        match self.meaning {
            GetAddress => result = wave.address,
            Jump => result = std::mem::replace(&mut wave.address, self.target.unwrap_or(first)),
            JumpBy => {
                // A 32-bit literal is a distance with a sign.
                let is_short = matches!(self.sources[0], Place::Constant(bits) if bits >> 32 == 0);
                let distance = if is_short { first as i32 as u64 } else { first };
                wave.address = wave.address.wrapping_add(distance);
            }
            End => return Ok(Flow::End),
            Trap => {
                return Err(Fault::new(
                    "trap",
                    format!("the kernel raised trap {first}"),
                ));
            }
            Halt if first & 1 != 0 => return Err(Fault::new("trap", "the wave halted itself")),
            Illegal => {
                return Err(
                    Fault::new("illegal-instruction", "the wave ran into padding")
                        .with_help("a path through the kernel may lack its s_endpgm"),
                );
            }
            Sleep => return Ok(Flow::Yield),
            Barrier(_) => return Ok(Flow::Barrier),
            GetRegister => {
                let (register, shift, mask) = register_field(first);
                result = ((self.hardware_register(register, wave) & mask) >> shift).into();
            }
            SetRegister => {
                let (register, shift, mask) = register_field(first);
                if register == MODE_REGISTER {
                    self.set_mode(wave, (second as u32) << shift, mask);
                }
            }
            SetFloatMode(shift) => self.set_mode(wave, (first as u32) << shift, 0xf << shift),
            SetBanks => {
                let banks = u32::from((first as u8).rotate_left(BANKS_ROTATION));
                self.set_mode(wave, banks << BANKS_SHIFT, 0xff << BANKS_SHIFT);
            }
            SetIndexing(change) => self.set_indexing(wave, change, first, second),
            Clock | Ask => result = tick(wave),
            WaveNumber => result = wave.number.into(),
            Reallocate => wave.set_scc(true),
            _ => {}
        }
        wave.set_uniform(self.result, result, self.wide);
        Ok(Flow::Next)
    }

    fn set_mode(&self, wave: &mut Wave, bits: u32, mask: u32) {
        wave.mode = Mode(wave.mode.0 & !mask | bits & mask);
        if self.gpu.has(Capability::WideVgprNumbers) {
            wave.renumbering = match (wave.mode.0 >> BANKS_SHIFT) as u8 {
                0 => Renumbering::None,
                banks => Renumbering::Banked(banks.rotate_right(BANKS_ROTATION)),
            };
        }
    }

    fn set_indexing(&self, wave: &mut Wave, change: Indexing, first: u64, second: u64) {
        let old = wave.uniform(m0(self.gpu));
        let (index, operands) = match change {
            Indexing::On => (first, second),
            Indexing::Off => (old, old >> 12),
            Indexing::Index => (first, old >> 12),
            Indexing::Operands => (old, first),
        };
        let new = old & !0xf0ff | index & 0xff | (operands & 0xf) << 12;
        wave.set_uniform(m0(self.gpu), new, false);
        match change {
            Indexing::On => wave.renumbering = Renumbering::Indexed,
            Indexing::Off => wave.renumbering = Renumbering::None,
            Indexing::Index | Indexing::Operands => {}
        }
    }

    /// Those that tell of the machine, and not of the program, read as 0.
    fn hardware_register(&self, register: u64, wave: &mut Wave) -> u32 {
        const STATUS: u64 = 2;
        const MEMORY_BASES: u64 = 15;
        const CLUSTER_STATUS: u64 = 28;
        const CYCLES: u64 = 29;
        let is_empty = |code| wave.uniform(Place::IsEmpty(code)) as u32;
        let is_older = self.gpu.generation() < Generation::Gfx12;
        match register {
            MODE_REGISTER => wave.mode.0,
            STATUS => {
                u32::from(wave.scc() && is_older)
                    | is_empty(code::EXEC) << 9
                    | is_empty(code::VCC) << 10
            }
            MEMORY_BASES if is_older => (LDS_APERTURE >> 32 | PRIVATE_APERTURE >> 48) as u32,
            CLUSTER_STATUS => wave.cluster_status,
            CYCLES => tick(wave) as u32,
            _ => 0,
        }
    }

    /// The operand of a barrier instruction, and whether it comes from `m0`.
    pub fn barrier_operand(&self, wave: &Wave) -> (u32, bool) {
        let source = self.sources[0];
        (
            wave.uniform(source) as u32,
            matches!(source, Place::Scalar(_)),
        )
    }

    /// Gives a barrier's answer to the wave.
    pub fn set_result(&self, wave: &mut Wave, value: u32) {
        wave.set_uniform(self.result, value.into(), false);
    }

    /// How many operations on each counter may still be unfinished after it.
    pub fn waits(&self, wave: &Wave) -> Vec<(Counter, u32)> {
        // The forms with a register and a number wait for their sum.
        let [first, second] = self.sources.map(|source| wave.uniform(source) as u32);
        let count = first.wrapping_add(second);
        let mut waits = match self.meaning {
            Meaning::WaitFields => CounterField::of_waitcnt(self.gpu)
                .zip([Some(Counter::Load), None, Some(Counter::Lds)])
                .filter_map(|(field, counter)| Some((counter?, field.get(count))))
                .collect(),
            Meaning::Wait(counter) => vec![(counter, count & 0x3f)],
            Meaning::WaitWithLds(counter) => {
                vec![(counter, count >> 8 & 0x3f), (Counter::Lds, count & 0x3f)]
            }
            Meaning::WaitForAll => Counter::ALL.map(|counter| (counter, 0)).to_vec(),
            _ => Vec::new(),
        };
        if self.gpu.generation() < Generation::Gfx12 && waits.contains(&(Counter::Lds, 0)) {
            waits.push((Counter::Scalar, 0));
        }
        waits
    }
}

#[inline(always)]
fn holds(condition: Condition, wave: &Wave) -> bool {
    let vcc = || wave.uniform(Place::Scalar(code::VCC)) & wave.all_lanes;
    match condition {
        Condition::Always => true,
        Condition::Scc0 => !wave.scc(),
        Condition::Scc1 => wave.scc(),
        Condition::Vccz => vcc() == 0,
        Condition::Vccnz => vcc() != 0,
        Condition::Execz => wave.exec() == 0,
        Condition::Execnz => wave.exec() != 0,
    }
}

/// The register that a `hwreg` operand names, and its field's shift and mask.
fn register_field(operand: u64) -> (u64, u32, u32) {
    let (shift, size) = (operand as u32 >> 6 & 31, (operand as u32 >> 11 & 31) + 1);
    (operand & 0x3f, shift, (ones(size) << shift) as u32)
}

fn tick(wave: &mut Wave) -> u64 {
    wave.clock += 64;
    wave.clock
}
