//! Moving values between the lanes of a wave.

use wavesmith_isa::Modifier;
use wavesmith_isa::Operation::{DsSwizzleB32, VReadlaneB32};

use crate::error::{Result, bail};
use crate::registers::View;
use crate::{Builder, Class, Expr, Request, Type, Var, operands};

/// `ds_swizzle_b32` works within groups of this many lanes.
const SWIZZLE_GROUP: u32 = 32;
/// Where its pattern has the bits that flip a lane's number.
const SWIZZLE_XOR_SHIFT: u32 = 10;

impl Builder {
    /// The value that one lane has, whether it is active or not.
    #[track_caller]
    pub fn read_lane(&mut self, value: impl Into<Expr>, lane: u32) -> Result<Var> {
        if lane >= self.wave_size() {
            bail!(
                Usage,
                "a wave of {} lanes has no lane {lane}",
                self.wave_size()
            );
        }
        self.across_lanes(value.into(), Class::Scalar, |builder, to, from| {
            builder.op(VReadlaneB32, &operands![to, from, lane])
        })
    }

    /// In each lane, the value of the lane whose number differs in the bits of `flipped`, which is
    /// under 32. That lane must be active.
    #[track_caller]
    pub fn shuffle_xor(&mut self, value: impl Into<Expr>, flipped: u32) -> Result<Var> {
        if flipped >= SWIZZLE_GROUP {
            bail!(
                Usage,
                "a shuffle stays within {SWIZZLE_GROUP} lanes, so it cannot flip {flipped}"
            );
        }
        let pattern = flipped << SWIZZLE_XOR_SHIFT | (SWIZZLE_GROUP - 1);
        self.across_lanes(value.into(), Class::Vector, |builder, to, from| {
            builder.op_with(
                DsSwizzleB32,
                &operands![to, from],
                &[(Modifier::Offset, pattern.into())],
            )
        })
    }

    /// The values of all lanes, which must all be active, joined into a scalar by a `combine` that
    /// is commutative and associative.
    pub fn reduce_wave(
        &mut self,
        value: impl Into<Expr>,
        combine: impl Fn(Expr, Expr) -> Expr,
    ) -> Result<Var> {
        let partial = self.vector(value)?;
        for step in 0..SWIZZLE_GROUP.ilog2() {
            let other = self.shuffle_xor(&partial, 1 << step)?;
            self.assign(&partial, combine(Expr::from(&partial), other.into()))?;
        }
        let whole = self.read_lane(&partial, 0)?;
        if self.wave_size() > SWIZZLE_GROUP {
            let upper = self.read_lane(&partial, SWIZZLE_GROUP)?;
            self.assign(&whole, combine(Expr::from(&whole), upper.into()))?;
        }
        Ok(whole)
    }

    #[track_caller]
    fn across_lanes(
        &mut self,
        value: Expr,
        class: Class,
        each_dword: impl Fn(&mut Builder, View, View) -> Result,
    ) -> Result<Var> {
        if value.ty()? == Type::Bool {
            bail!(
                Usage,
                "`{value}` is a bool; cast it to move it between lanes"
            );
        }
        let from = self.in_class(value, &[Class::Vector])?;
        let to = self.allocate(Request::new(class, from.ty).count(from.count().max(1)))?;
        for index in 0..to.view.dwords() {
            each_dword(self, to.view.dword(index), from.view.dword(index))?;
        }
        Ok(to)
    }
}
