//! A model of the LDS's banks, for choosing a layout.

use std::collections::BTreeSet;

use crate::error::{Result, bail};
use crate::expr::{Builtin, Kind};
use crate::{Address, Builder, Expr};

const BANK_BYTES: u32 = 4;
/// The bytes of the widest access.
const WIDEST: u32 = 16;

impl Builder {
    /// How many turns the first wave needs to access `bytes` bytes at `address` in each lane, in
    /// an LDS with this many `banks`. It is 1 if there is no conflict.
    ///
    /// The model serves as many consecutive lanes together as would fill the banks, and takes a
    /// turn for each distinct dword in the busiest bank. The address may depend only on ids.
    pub fn bank_conflicts(&self, address: &Address, bytes: u32, banks: u32) -> Result<u32> {
        if !address.is_in_lds() || !(1..=WIDEST).contains(&bytes) || banks == 0 {
            bail!(
                Usage,
                "banks serve accesses of 1 to {WIDEST} bytes to the LDS"
            );
        }
        let start = address.in_the_lds();
        let workitems: u32 = self.description.workgroup_size.iter().product();
        let lanes = Vec::from_iter(0..self.wave_size().min(workitems));
        let mut turns = 1;
        for together in lanes.chunks((banks / bytes.div_ceil(BANK_BYTES)).max(1) as usize) {
            let mut dwords = BTreeSet::new();
            for &lane in together {
                let first = self.in_lane(&start, lane).evaluate(&[])?.bits();
                let touched =
                    (first..first + u64::from(bytes)).map(|byte| byte / u64::from(BANK_BYTES));
                dwords.extend(touched.map(|dword| (dword % u64::from(banks), dword)));
            }
            let dwords = Vec::from_iter(dwords);
            let by_bank = dwords.chunk_by(|one, next| one.0 == next.0);
            turns = by_bank.map(<[_]>::len).fold(turns, usize::max);
        }
        Ok(turns as u32)
    }

    /// `expr` with the ids that a lane has in the first wave of the first workgroup.
    fn in_lane(&self, expr: &Expr, lane: u32) -> Expr {
        let size @ [x, y, _] = self.description.workgroup_size;
        let position = [lane % x, lane / x % y, lane / x / y];
        expr.rewrite_all(|part| match *part.kind() {
            Kind::Builtin(builtin) => Expr::constant(match builtin {
                Builtin::Lane => lane,
                Builtin::WorkitemId(along) => position[usize::from(along)],
                Builtin::WorkgroupSize(along) => size[usize::from(along)],
                Builtin::WorkgroupId(_) => 0,
            }),
            _ => part,
        })
    }
}
