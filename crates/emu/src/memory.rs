//! Loads, stores and atomics.
//!
//! An instruction finds each lane's address once, and then moves one dword for all lanes at a
//! time. That is a register's layout, and the grain of a buffer's range check.

mod address;
mod atomic;
pub mod port;
pub mod resource;
pub mod space;
pub mod tensor;
mod texel;
mod transposition;

use wavesmith_isa::{Capability, Encoding, Gpu, Modifier, Operation, Role, Trait};

use self::address::{Addressing, Located, fill};
use self::port::{Port, Request};
use self::space::LDS_APERTURE;
use self::texel::Texel;
use self::transposition::Transposition;
use crate::fault::{Fault, Result};
use crate::number::{Format, element, put_element};
use crate::operands::Operands;
use crate::row::{LANES, Row, join, lanes_of};
use crate::simd::Simd;
use crate::vector::transfer::Field;
use crate::wave::{Place, Wave};

#[derive(Clone, Copy, Debug)]
pub enum Meaning {
    Load(u32),
    LoadSigned(u32),
    Store(u32),
    Two(u32, u32),
    Block,
    Transposed(Transposition),
    Formatted(u32, u32),
    Update(atomic::Function, Format),
    Count(atomic::Function),
}

pub fn meaning(operation: Operation) -> Option<Meaning> {
    use {Format::*, Meaning::*, atomic::Function::*};
    let transposed = |size, bits, group, crossed| {
        Transposed(Transposition {
            size,
            bits,
            group,
            crossed,
        })
    };
    include!(concat!(env!("OUT_DIR"), "/memory.rs"))
}

/// The LDS side of a copy between memory and the LDS.
#[derive(Clone, Copy, Debug)]
enum LdsSide {
    /// From `m0` on, the lanes one after another.
    InOrder,
    /// Each lane has its own address.
    At(Place),
}

#[derive(Debug)]
pub struct Transfer {
    meaning: Meaning,
    addressing: Addressing,
    data: [Place; 2],
    result: Option<Place>,
    /// The part of a register that is loaded or stored.
    pub field: Field,
    /// Whether loading a half clears the other.
    pub clears_rest: bool,
    lds_side: Option<LdsSide>,
    /// The offsets of an instruction that makes two accesses, in elements.
    offsets: [u32; 2],
    /// The format of a typed buffer, if the instruction has it.
    format: Option<u32>,
    result_dwords: usize,
    is_scalar: bool,
    m0: Place,
    gpu: Gpu,
}

/// An instruction at work.
struct Run<'r, 'p> {
    wave: &'r mut Wave,
    port: &'r mut Port<'p>,
    located: &'r Located,
    lanes: u64,
}

impl Transfer {
    pub fn new(meaning: Meaning, operands: &Operands) -> Result<Transfer> {
        let instruction = &operands.instruction;
        if operands.has(Modifier::Gds) || operands.has(Modifier::Tfe) {
            return Err(Fault::unsupported("the global data share, or `tfe`"));
        }
        let is_store = instruction.is(Trait::Store);
        let data = operands.place(Role::Vdata).or(operands.place(Role::Sdata));
        let first = data.unwrap_or(Place::Constant(0));
        let compared = match meaning {
            Meaning::Update(atomic::Function::Cmpswap, format) => {
                first.dword(format.bits() as usize / 32)
            }
            _ => Place::Constant(0),
        };
        let returned = data.filter(|_| instruction.returns_old_value());
        let is_half = instruction.is(Trait::LowHalf) || instruction.is(Trait::HighHalf);
        let lds_side = match operands.place(Role::Vlds) {
            Some(place) => Some(LdsSide::At(place)),
            None => instruction.is(Trait::ToLds).then_some(LdsSide::InOrder),
        };
        if lds_side.is_some() && matches!(meaning, Meaning::Formatted(..)) {
            return Err(Fault::unsupported("a formatted load into the LDS"));
        }
        Ok(Transfer {
            meaning,
            addressing: Addressing::new(operands, meaning.size()),
            data: [first, operands.place(Role::Vdata1).unwrap_or(compared)],
            result: operands.result().map(|result| result.place).or(returned),
            field: match is_half || (is_store && meaning.size() <= 2) {
                true => Field::half(instruction.is(Trait::HighHalf)),
                false => Field::WHOLE,
            },
            clears_rest: operands.gpu().has(Capability::HalfLoadsClear),
            lds_side,
            offsets: [Modifier::Offset0, Modifier::Offset1].map(|offset| operands.bits(offset)),
            format: instruction
                .modifier(Modifier::Format)
                .map(|format| format as u32),
            result_dwords: operands
                .result()
                .map_or(0, |result| result.operand.dwords.into()),
            is_scalar: instruction.encoding() == Encoding::Smem,
            m0: operands.m0(),
            gpu: operands.gpu(),
        })
    }

    pub fn execute(&self, wave: &mut Wave, port: &mut Port<'_>, simd: Simd) -> Result {
        if self.is_scalar && self.load_scalars(wave, port) {
            return Ok(());
        }
        simd.run(
            self,
            wave,
            #[inline(always)]
            |this, wave| {
                let located = &this.addressing.locate(wave, this.meaning.size());
                let lanes = if this.is_scalar { 1 } else { wave.exec() };
                let run = &mut Run {
                    wave,
                    port,
                    located,
                    lanes,
                };
                this.move_data(run)
            },
        )
    }

    /// Whether it arrives at a barrier in the LDS.
    pub fn arrives(&self) -> bool {
        use atomic::Function::{Arrive, ArriveOnce};
        matches!(self.meaning, Meaning::Update(Arrive | ArriveOnce, _))
    }

    /// The short way for the usual scalar load.
    fn load_scalars(&self, wave: &mut Wave, port: &Port<'_>) -> bool {
        let (Meaning::Load(size @ 4..), Some(Place::Scalar(first))) = (self.meaning, self.result)
        else {
            return false;
        };
        self.addressing.scalar_address(wave).is_some_and(|address| {
            port.load_scalars(
                address & !3,
                &mut wave.scalars[usize::from(first)..][..size as usize / 4],
            )
        })
    }

    #[inline(always)]
    fn move_data(&self, run: &mut Run<'_, '_>) -> Result {
        let (size, parts, unit) = match self.meaning {
            Meaning::Load(size) | Meaning::LoadSigned(size) | Meaning::Store(size) => (size, 1, 0),
            Meaning::Two(size, unit)
                if self.result.is_none() || self.data[0] == Place::Constant(0) =>
            {
                (size, 2, size * unit)
            }
            _ => return self.move_rare(run),
        };
        let dwords = size.div_ceil(4);
        for (part, dword) in (0..parts).flat_map(|part| (0..dwords).map(move |dword| (part, dword)))
        {
            let (step, size) = (self.offsets[part] * unit + 4 * dword, size.min(4));
            let is_store =
                matches!(self.meaning, Meaning::Store(_)) || (parts == 2 && self.result.is_none());
            if is_store {
                let row = match self.lds_side {
                    Some(side) => self.through_lds(run, side, step, size, None)?,
                    None => run.wave.row(self.data[part].dword(dword as usize)),
                };
                run.store(
                    step,
                    size,
                    &Row::from_fn(|lane| row[lane] >> self.field.shift),
                )?;
                continue;
            }
            let row = self.extended(&run.load(step, size)?, size);
            match (self.result, self.lds_side) {
                (Some(result), _) => self.set_result(
                    run,
                    result.dword(part * dwords as usize + dword as usize),
                    &row,
                ),
                (None, Some(side)) => _ = self.through_lds(run, side, step, size, Some(&row))?,
                (None, None) => {}
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn extended(&self, row: &Row, size: u32) -> Row {
        let unused = 32 - 8 * size;
        let kept = if matches!(self.meaning, Meaning::LoadSigned(_)) {
            !0
        } else {
            !0 >> unused
        };
        Row::from_fn(|lane| ((row[lane] << unused) as i32 >> unused) as u32 & kept)
    }

    #[inline(always)]
    fn set_result(&self, run: &mut Run<'_, '_>, place: Place, row: &Row) {
        let field = self.field.mask();
        let placed = Row::from_fn(|lane| row[lane] << self.field.shift & field);
        run.wave.set_row(
            place,
            &placed,
            run.lanes,
            if self.clears_rest { !0 } else { field },
        );
    }

    /// Stores `row` on the LDS side of a copy, or without one loads from there.
    #[inline(never)]
    fn through_lds(
        &self,
        run: &mut Run<'_, '_>,
        side: LdsSide,
        step: u32,
        size: u32,
        row: Option<&Row>,
    ) -> Result<Row> {
        let (starts, size) = match side {
            LdsSide::At(place) => (run.wave.row(place), size),
            LdsSide::InOrder => {
                let base = run.wave.uniform(self.m0) as u32 & 0x3_ffff;
                let distance = if self.meaning.size() > 4 { 16 } else { 4 };
                (Row::from_fn(|lane| base + distance * lane as u32), 4)
            }
        };
        let (step, mut addresses) = (step.wrapping_add_signed(self.addressing.offset), [0; LANES]);
        fill(&mut addresses, |lane| {
            LDS_APERTURE | u64::from(starts[lane].wrapping_add(step))
        });
        let request = Request {
            addresses: &addresses,
            lanes: run.lanes,
            size,
        };
        match row {
            Some(row) => run.port.store(run.wave, request, row).map(|()| Row::ZERO),
            None => run.port.load(run.wave, request),
        }
    }

    #[inline(never)]
    fn move_rare(&self, run: &mut Run<'_, '_>) -> Result {
        let pair = |place: Place, wave: &Wave, wide: bool| {
            [
                wave.row(place),
                if wide {
                    wave.row(place.dword(1))
                } else {
                    Row::ZERO
                },
            ]
        };
        let mut results = Vec::new();
        match self.meaning {
            Meaning::Update(function, format) => {
                let dwords = self.meaning.size() as usize / 4;
                let operands = self.data.map(|place| pair(place, run.wave, dwords == 2));
                results.extend(&run.update(0, function, format, &operands)?[..dwords]);
            }
            Meaning::Two(size, unit) => {
                let format = if size == 8 { Format::U64 } else { Format::U32 };
                for (place, offset) in self.data.into_iter().zip(self.offsets) {
                    let operands = [pair(place, run.wave, size == 8); 2];
                    let old = run.update(
                        offset * unit * size,
                        atomic::Function::Swap,
                        format,
                        &operands,
                    )?;
                    results.extend(&old[..size as usize / 4]);
                }
            }
            Meaning::Count(function) => {
                let count = [[Row::splat(run.lanes.count_ones()), Row::ZERO]; 2];
                let mut first_lane = Run {
                    lanes: run.lanes.min(1),
                    wave: run.wave,
                    port: run.port,
                    located: run.located,
                };
                results.push(Row::splat(
                    first_lane.update(0, function, Format::U32, &count)?[0][0],
                ));
            }
            Meaning::Block => self.move_block(run)?,
            Meaning::Transposed(transposition) => {
                results = transposition.load(run, self.result_dwords)?
            }
            Meaning::Formatted(channels, bits) => {
                results = self.move_formatted(run, channels, bits)?
            }
            Meaning::Load(_) | Meaning::LoadSigned(_) | Meaning::Store(_) => {}
        }
        if let Some(result) = self.result {
            for (dword, row) in results.iter().enumerate() {
                self.set_result(run, result.dword(dword), row);
            }
        }
        Ok(())
    }

    /// `m0` has a bit for each register that takes part.
    fn move_block(&self, run: &mut Run<'_, '_>) -> Result {
        for dword in lanes_of((run.wave.uniform(self.m0) as u32).into()) {
            match self.result {
                Some(result) => {
                    let row = run.load(4 * dword as u32, 4)?;
                    self.set_result(run, result.dword(dword), &row);
                }
                None => run.store(
                    4 * dword as u32,
                    4,
                    &run.wave.row(self.data[0].dword(dword)),
                )?,
            }
        }
        Ok(())
    }

    fn move_formatted(&self, run: &mut Run<'_, '_>, channels: u32, bits: u32) -> Result<Vec<Row>> {
        let resource = self.addressing.resource(run.wave);
        let texel = Texel::new(self.format.unwrap_or(resource.format()), self.gpu)?;
        let (size, dwords) = (texel.size(), (channels * bits).div_ceil(32) as usize);
        // A texel is in range as a whole or not at all.
        let in_range = run.lanes & run.located.piece(0, size).1;
        let mut inside = Run {
            lanes: in_range,
            wave: run.wave,
            port: run.port,
            located: run.located,
        };
        if self.result.is_none() {
            let rows = rows_of(4, in_range, |lane| {
                let dword =
                    |index| inside.wave.lane(self.data[0].dword(index), lane) >> self.field.shift;
                let list: Vec<_> = (0..dwords).map(dword).collect();
                let values = [0, 1, 2, 3].map(|channel| {
                    if channel < channels {
                        element(&list, channel, bits)
                    } else {
                        0
                    }
                });
                bytemuck::cast(texel.write(values, bits))
            });
            for (step, row) in (0..size).step_by(4).zip(&rows) {
                inside.store(step, size.min(4), row)?;
            }
            return Ok(Vec::new());
        }
        let loaded = inside.load_lists(size)?;
        let selectors = self.format.map_or(resource.channels(), |_| [4, 5, 6, 7]);
        Ok(rows_of(dwords, run.lanes, |lane| {
            let mut list = [0; 4];
            for (channel, selector) in (0..channels).zip(selectors) {
                let selector = if in_range >> lane & 1 != 0 || selector == 1 {
                    selector
                } else {
                    0
                };
                put_element(
                    &mut list,
                    channel,
                    bits,
                    texel.read(bytemuck::cast(loaded[lane]), selector, bits),
                );
            }
            list
        }))
    }
}

impl Meaning {
    /// The bytes of a lane's access, which is what `scale_offset` multiplies by.
    fn size(self) -> u32 {
        match self {
            Meaning::Load(size)
            | Meaning::LoadSigned(size)
            | Meaning::Store(size)
            | Meaning::Two(size, _) => size,
            Meaning::Update(_, format) => (format.bits() / 8).max(4),
            Meaning::Transposed(transposition) => transposition.size,
            Meaning::Block | Meaning::Formatted(..) | Meaning::Count(_) => 4,
        }
    }
}

/// Rows from a list of dwords for each lane.
fn rows_of(count: usize, lanes: u64, list: impl Fn(usize) -> [u32; 4]) -> Vec<Row> {
    let mut rows = vec![Row::ZERO; count];
    for lane in lanes_of(lanes) {
        for (row, dword) in rows.iter_mut().zip(list(lane)) {
            row[lane] = dword;
        }
    }
    rows
}

impl Run<'_, '_> {
    #[inline(always)]
    fn load(&mut self, step: u32, size: u32) -> Result<Row> {
        let (addresses, in_range) = &self.located.piece(step, size);
        self.port.load(
            self.wave,
            Request {
                addresses,
                lanes: self.lanes & in_range,
                size,
            },
        )
    }

    #[inline(always)]
    fn store(&mut self, step: u32, size: u32, values: &Row) -> Result {
        let (addresses, in_range) = &self.located.piece(step, size);
        self.port.store(
            self.wave,
            Request {
                addresses,
                lanes: self.lanes & in_range,
                size,
            },
            values,
        )
    }

    /// Up to 16 bytes for each lane.
    fn load_lists(&mut self, size: u32) -> Result<[[u32; 4]; LANES]> {
        let mut lists = [[0; 4]; LANES];
        for step in (0..size).step_by(4) {
            let row = self.load(step, size.min(4))?;
            lists
                .iter_mut()
                .zip(*row)
                .for_each(|(list, dword)| list[step as usize / 4] = dword);
        }
        Ok(lists)
    }

    fn update(
        &mut self,
        step: u32,
        function: atomic::Function,
        format: Format,
        operands: &[[Row; 2]; 2],
    ) -> Result<[Row; 2]> {
        let size = Meaning::Update(function, format).size();
        let (addresses, in_range) = &self.located.piece(step, size);
        let request = Request {
            addresses,
            lanes: self.lanes & in_range,
            size,
        };
        let mixed = Row::from_fn(|lane| {
            operands
                .as_flattened()
                .iter()
                .fold(0, |all: u32, row| all.wrapping_mul(3) ^ row[lane])
        });
        self.port.update(self.wave, request, &mixed, |lane, old| {
            let operands = operands
                .each_ref()
                .map(|[low, high]| join(low[lane], high[lane]));
            atomic::apply(function, format, old, operands)
        })
    }
}
