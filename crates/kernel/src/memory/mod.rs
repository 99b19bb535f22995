//! Loads and stores: one way in for every kind of memory and any number of bytes.

mod address;
mod arrays;
mod conflicts;
mod instructions;
mod locate;
mod tensor;

use wavesmith_isa::{Operation, Special};

pub use address::{Address, Array};
pub(crate) use instructions::scalar_pieces;

use self::address::Space;
use self::instructions::{Instructions, TRANSPOSING};
use self::locate::Data;
use crate::emit::{Modifiers, Step};
use crate::error::{Result, bail};
use crate::expr::Kind;
use crate::registers::View;
use crate::{Builder, Class, Expr, Lock, Request, Type, Var, operands};

impl Address {
    fn is_in_lds(&self) -> bool {
        matches!(self.array.space, Space::Lds(..))
    }

    /// The whole of an address in the LDS, as a `u32`.
    fn in_the_lds(&self) -> Expr {
        self.array.base() + self.bytes.cast(Type::U32) + self.offset as u32
    }

    /// The bytes that `data` takes here.
    fn size_of(&self, data: &Var) -> Result<u32> {
        let element = self.array.element;
        if data.ty != element {
            bail!(
                Usage,
                "the array has elements of {element}, unlike {data:?}; see `view_as`"
            );
        }
        if element == Type::Bool || !(data.view.start | data.view.bits).is_multiple_of(8) {
            bail!(Usage, "memory holds whole bytes, which {data:?} is not");
        }
        Ok(data.view.bits / 8)
    }
}

impl Builder {
    /// Loads one element. Whatever reads it first waits for it.
    #[track_caller]
    pub fn load(&mut self, address: &Address) -> Result<Var> {
        self.load_many(address, 1)
    }

    /// Loads `count` consecutive elements into a new array.
    #[track_caller]
    pub fn load_many(&mut self, address: &Address, count: u32) -> Result<Var> {
        self.start()?;
        let Array { space, element } = &address.array;
        let class = if matches!(space, Space::Constant(_)) {
            Class::Scalar
        } else {
            Class::Vector
        };
        let data = self.unplaced(Request::new(class, *element).count(count))?;
        self.load_into(&data, address)?;
        Ok(data)
    }

    /// Fills `data` from `address` on, with the widest instructions that are allowed.
    pub fn load_into(&mut self, data: &Var, address: &Address) -> Result {
        let (bytes, view) = (address.size_of(data)?, &data.view);
        self.check_writable(view)?;
        let is_constant = matches!(address.array.space, Space::Constant(_));
        let class = if is_constant {
            Class::Scalar
        } else {
            Class::Vector
        };
        // A first piece could overwrite the address that the next one needs.
        let holds_address = |expr: &Expr| {
            bytes > 1
                && expr.contains(
                    &|part| matches!(part.kind(), Kind::Register(it) if it.overlaps(view)),
                )
        };
        let is_own_address =
            holds_address(&address.bytes) || address.array.pointer().is_some_and(holds_address);
        if data.class() != class || !view.owns_its_dwords() || is_own_address {
            let loaded = self.load_many(address, data.count())?;
            return self.copy(data, &loaded);
        }
        if is_constant {
            let (base, offset) = self.locate_constant(address, bytes)?;
            return self.load_scalar_dwords(view, &base, offset, &address.modifiers);
        }
        let at = self.locate(address, bytes)?;
        let options = &self.options;
        let widest = if address.is_in_lds() {
            options.lds_load_dwords
        } else {
            options.global_load_dwords
        };
        let mut first = 0;
        while first < bytes {
            let size = self.piece_size(view, first, address, widest);
            let load = at.instructions.loads[Instructions::column(size)];
            let piece = view.part(8 * first, 8 * size);
            if piece.shift() == 0 {
                self.access(load, &at, first, Data::Loaded(&piece))?;
            } else {
                // The bits above the earlier pieces are still zero.
                let (loaded, whole) = (self.temporary(Class::Vector, 1), piece.dword(0));
                self.access(load, &at, first, Data::Loaded(&loaded))?;
                self.op(
                    Operation::VLshlOrB32,
                    &operands![&whole, loaded, piece.shift(), &whole],
                )?;
            }
            first += size;
        }
        Ok(())
    }

    /// Stores a value, or all the elements of an array, from `address` on.
    pub fn store(&mut self, address: &Address, value: impl Into<Expr>) -> Result {
        let value = value.into();
        let data = match value.kind() {
            Kind::Register(view)
                if view.class() == Class::Vector && view.bits >= value.known_type().bits() =>
            {
                Var::new(view.clone(), value.known_type())
            }
            Kind::Register(view) if view.bits > value.known_type().bits() => {
                self.in_class(value, &[Class::Vector])?
            }
            _ => self.define(Request::vector(address.array.element), value)?,
        };
        let bytes = address.size_of(&data)?;
        let at = self.locate(address, bytes)?;
        let options = &self.options;
        let widest = if address.is_in_lds() {
            options.lds_store_dwords
        } else {
            options.global_store_dwords
        };
        let mut first = 0;
        while first < bytes {
            let size = self.piece_size(&data.view, first, address, widest);
            let (column, mut piece) = (
                Instructions::column(size),
                data.view.part(8 * first, 8 * size),
            );
            if piece.shift() % 16 != 0 {
                piece = self.in_vgprs(&Expr::register(piece, Type::U8))?;
            }
            let store = match piece.shift() {
                0 => at.instructions.stores[column],
                _ => at.instructions.high_stores[column],
            };
            self.access(store, &at, first, Data::Stored(&piece))?;
            first += size;
        }
        Ok(())
    }

    /// The bytes that one instruction can move, from the `first` of `view` on.
    fn piece_size(&self, view: &View, first: u32, address: &Address, widest: u32) -> u32 {
        let (left, shift) = (view.bits / 8 - first, (view.start + 8 * first) % 32);
        // Global memory takes any alignment; the LDS needs that of the whole access.
        let alignment = match address.is_in_lds() {
            true => 1 << (address.alignment | address.offset as u32 | first).trailing_zeros(),
            false => u32::MAX,
        };
        let fits = |size: &u32| {
            let (dwords, dword) = (size / 4, (view.shift() + 8 * first) / 32);
            let suits_registers = match dwords {
                0 => shift % (8 * size) == 0,
                _ => shift == 0 && dwords <= widest.max(1) && self.is_aligned(view, dword, dwords),
            };
            *size <= left && size.next_power_of_two() <= alignment && suits_registers
        };
        [16, 12, 8, 4, 2].into_iter().find(fits).unwrap_or(1)
    }

    pub(crate) fn load_scalar_dwords(
        &mut self,
        to: &View,
        base: &View,
        offset: u32,
        modifiers: &Modifiers,
    ) -> Result {
        for (load, first, count) in scalar_pieces(to.dwords(), |dword| to.alignment_at(dword)) {
            let operands = operands![to.dword_range(first, count), base, offset + 4 * first];
            self.op_with(load, &operands, modifiers)?;
            self.debug_wait(self.options.wait_after_loads)?;
        }
        Ok(())
    }

    /// Adds to a `u32`, `i32` or `f32` in memory in one step.
    pub fn atomic_add(&mut self, address: &Address, value: impl Into<Expr>) -> Result {
        let (ty, gpu) = (address.array.element, self.target.gpu);
        let value = self.resolve(&value.into().expect_type(ty)?)?;
        let at = self.locate(address, ty.bytes())?;
        let add = at.instructions.atomic_adds[usize::from(ty.is_float())];
        if !ty.is_number() || ty.bits() != 32 || !self.has(add) {
            bail!(
                Unsupported,
                "there is no `atomic_add` for {ty} in this memory on {gpu}"
            );
        }
        let data = self.in_vgprs(&value)?;
        self.access(add, &at, 0, Data::Stored(&data))
    }

    /// Loads 16-, 8-, 6- or 4-bit elements from the LDS and transposes them between lanes, as the
    /// GPU's manual describes. All lanes must be active.
    #[track_caller]
    pub fn load_transposed(&mut self, address: &Address) -> Result<Var> {
        let (ty, gpu) = (address.array.element, self.target.gpu);
        let mut rows = TRANSPOSING.into_iter().filter(|_| address.is_in_lds());
        let Some((bits, load, dwords)) = rows.find(|row| row.0 == ty.bits() && self.has(row.1))
        else {
            bail!(
                Unsupported,
                "{gpu} has no transposing load of {ty} from this memory"
            );
        };
        let at = self.locate(address, 1)?;
        let data = self.allocate(Request::vector(ty).count(32 * dwords / bits))?;
        self.access(load, &at, 0, Data::Loaded(&data.view))?;
        Ok(data)
    }

    /// Copies a dword for each lane from a buffer straight into the LDS: lane `l`'s goes `4 * l`
    /// bytes past `to`, which is the same for all. Read it after a
    /// [`memory_barrier`](Self::memory_barrier).
    pub fn load_to_lds(&mut self, to: &Address, from: &Address) -> Result {
        let (Space::Lds(block, _), Space::Buffer(_)) = (&to.array.space, &from.array.space) else {
            bail!(Usage, "`load_to_lds` copies from a buffer to the LDS");
        };
        if !self.machine.buffer_loads_to_lds {
            bail!(
                Unsupported,
                "{} cannot load from a buffer into the LDS",
                self.target.gpu
            );
        }
        // An offset in the instruction would move both addresses.
        let mut whole = from.clone();
        whole.bytes = from.bytes.cast(Type::U32) + std::mem::take(&mut whole.offset) as u32;
        let at = self.locate(&whole, 4)?;
        self.put(Step::Claim(block.clone()))?;
        let place = self.in_sgprs(&to.in_the_lds())?;
        self.locked(Lock::M0, |builder| {
            builder.op(Operation::SMovB32, &operands![Special::M0, place])?;
            builder.access(Operation::BufferLoadDword, &at, 0, Data::ToLds)
        })
    }
}
