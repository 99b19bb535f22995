//! Every matrix instruction that the builder knows, against plain Rust.

use wavesmith_kernel::{Access, MatrixUnit, Options, Request, Result, Target, Type, Value};

use crate::judge::{Gpu, address, small_kernel, targets};

const SIZE: u32 = MatrixUnit::SIZE;

/// The bits of 0, 1 and 2, by each format's definition.
fn digits(ty: Type, target: Target) -> [u64; 3] {
    // The 8-bit formats of gfx942 have an exponent bias that is higher by one.
    let has_higher_bias = target.gpu.name() == "gfx942";
    let (bias, fraction_bits) = match ty {
        Type::F32 => (127, 23),
        Type::F16 => (15, 10),
        Type::Bf16 => (127, 7),
        Type::Fp8 => (7 + u64::from(has_higher_bias), 3),
        Type::Bf8 => (15 + u64::from(has_higher_bias), 2),
        Type::Fp6 => (1, 3),
        Type::Bf6 => (3, 2),
        _ => (1, 1),
    };
    [0, bias << fraction_bits, (bias + 1) << fraction_bits]
}

/// Rows of packed elements, as bytes.
fn packed(values: &[usize], ty: Type, target: Target) -> Vec<u8> {
    let values = values
        .iter()
        .map(|&it| Value::from_bits(ty, digits(ty, target)[it]).bits());
    let bits = Vec::from_iter(
        values.flat_map(|value| (0..ty.bits()).map(move |bit| (value >> bit) as u8 & 1)),
    );
    bits.chunks(8)
        .map(|byte| byte.iter().rev().fold(0, |all, bit| all << 1 | bit))
        .collect()
}

fn multiply(target: Target, ty: Type, unit: MatrixUnit) -> Result {
    let (mut b, out) = small_kernel(target, Options::default());
    let matrices = [
        b.array("a", ty, Access::Read)?,
        b.array("b", ty, Access::Read)?,
    ];
    let (lane, depth) = (b.lane_id(), unit.depth());
    let rows = [unit.row_for_consecutive_results(&lane), &lane % SIZE];
    let mut inputs = Vec::new();
    for (matrix, row) in matrices.iter().zip(rows) {
        let first = (row * depth + unit.first_input(&lane)) * ty.bits() / 8;
        let input = b.allocate(Request::vector(ty).count(unit.inputs_per_lane()))?;
        b.load_into(&input, &matrix.at_byte(first))?;
        inputs.push(input);
    }
    let sums = b.define(unit.accumulators(), 0.0)?;
    b.multiply_matrices(unit, &sums, &inputs[0], &inputs[1])?;
    let first = &lane % SIZE * SIZE + &lane / SIZE * unit.results_per_lane();
    b.store(&out.view_as(Type::F32).at(first), sums)?;

    let mut random = fastrand::Rng::with_seed(depth.into());
    let [left, right] =
        [(); 2].map(|()| Vec::from_iter((0..SIZE * depth).map(|_| random.usize(..3))));
    let mut gpu = Gpu::default();
    let [a_bytes, b_bytes] =
        [&left, &right].map(|values| address(gpu.upload(&packed(values, ty, target))));
    let out = gpu.upload(&[0f32; (SIZE * SIZE) as usize]);
    gpu.run(
        &b.finish()?,
        &[("out", address(out)), ("a", a_bytes), ("b", b_bytes)],
    );
    let dot = |x: &[usize], y: &[usize]| x.iter().zip(y).map(|(x, y)| (x * y) as f32).sum::<f32>();
    let columns = right.chunks(depth as usize);
    let expected =
        columns.flat_map(|column| left.chunks(depth as usize).map(|row| dot(row, column)));
    assert_eq!(gpu.read::<f32>(out), Vec::from_iter(expected), "{unit:?}");
    Ok(())
}

#[test]
fn every_unit_multiplies_in_the_layout_that_it_states() {
    use Type::*;
    let mut types_seen = Vec::new();
    for ty in [F32, F16, Bf16, Fp8, Bf8, Fp6, Bf6, Fp4] {
        for target in targets() {
            for unit in MatrixUnit::all(target, ty) {
                multiply(target, ty, unit).unwrap();
                types_seen.push(ty);
            }
        }
    }
    types_seen.dedup();
    assert_eq!(types_seen.len(), 8);
}
