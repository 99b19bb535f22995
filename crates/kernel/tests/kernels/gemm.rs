//! The GEMM generator against plain Rust, on small whole numbers whose sums are exact.

use half::{bf16, f16};
use wavesmith_kernel::{ErrorKind, Gemm, Kernel, Loading, Policy, Target, Type};

use crate::judge::{Gpu, address, mnemonics, options, refused, rounds, target, targets};

const TYPES: [Type; 3] = [Type::F32, Type::F16, Type::Bf16];

fn bytes(values: &[f32], ty: Type) -> Vec<u8> {
    let each = values.iter().flat_map(|&value| match ty {
        Type::F16 => f16::from_f32(value).to_le_bytes().to_vec(),
        Type::Bf16 => bf16::from_f32(value).to_le_bytes().to_vec(),
        _ => value.to_le_bytes().to_vec(),
    });
    // The emulator has no empty buffers.
    each.chain(values.is_empty().then_some(0)).collect()
}

fn check(gemm: &Gemm, target: Target, sizes: [usize; 3], beta: f32) -> Kernel {
    check_kernel(gemm, gemm.build(target).unwrap(), sizes, beta)
}

fn check_kernel(gemm: &Gemm, kernel: Kernel, [m, n, k]: [usize; 3], beta: f32) -> Kernel {
    let mut random = fastrand::Rng::with_seed((m * n + k) as u64);
    // gfx11's WMMA is inexact where products of both signs meet.
    let is_inexact = kernel.target().gpu.name().starts_with("gfx11") && gemm.element != Type::F32;
    let lowest = if is_inexact { 0 } else { -2 };
    let [a, b, mut c] = [m * k, k * n, m * n].map(|count| {
        (0..count)
            .map(|_| random.i32(lowest..=2) as f32)
            .collect::<Vec<_>>()
    });
    let of_a = |i, l| {
        a[if gemm.transpose_a {
            l * m + i
        } else {
            i * k + l
        }]
    };
    let of_b = |l, j| {
        b[if gemm.transpose_b {
            j * k + l
        } else {
            l * n + j
        }]
    };
    let product = |i, j| (0..k).fold(0.0, |sum, l| sum + of_a(i, l) * of_b(l, j));
    let expected: Vec<f32> = (0..m * n)
        .map(|at| 2.0 * product(at / n, at % n) + beta * c[at])
        .collect();
    if beta == 0.0 {
        c.fill(f32::NAN);
    }
    let (mut gpu, target) = (Gpu::default(), kernel.target());
    let buffers = [&a, &b, &c, &c].map(|values| gpu.upload(&bytes(values, gemm.element)));
    let mut parameters = vec![("alpha", 2.0f32.into()), ("beta", beta.into())];
    parameters.extend(["a", "b", "c", "d"].into_iter().zip(buffers.map(address)));
    parameters.extend(
        ["m", "n", "k"]
            .into_iter()
            .zip([m, n, k].map(|size| (size as u32).into())),
    );
    gpu.run(&kernel, &parameters);
    let is_right = gpu.read::<u8>(buffers[3]) == bytes(&expected, gemm.element);
    assert!(
        is_right,
        "{gemm:?} on {target} {:?} for {m}x{n}x{k}",
        target.wave_size
    );
    kernel
}

fn small(element: Type) -> Gemm {
    let mut gemm = Gemm::new(element);
    gemm.tile[..2].fill(32);
    gemm
}

#[test]
fn every_type_on_every_gpu() {
    for target in targets() {
        for element in TYPES {
            let kernel = check(&small(element), target, [20, 41, 33], 3.0);
            let name = target.gpu.name();
            let has_unit = name.starts_with("gfx9")
                || name == "gfx1250"
                || name != "gfx1030" && element != Type::F32;
            let uses_unit = mnemonics(&kernel)
                .iter()
                .any(|it| it.starts_with("v_mfma") || it.starts_with("v_wmma"));
            assert_eq!(uses_unit, has_unit, "{name} {element}");
        }
    }
}

#[test]
fn every_scheduler_on_every_gpu() {
    for (target, number) in targets().into_iter().zip(0..) {
        for policy in Policy::ALL {
            let mut gemm = small(TYPES[number % 3]);
            // Two rounds of the deepest instruction, so that there are streams to merge.
            (gemm.policy, gemm.tile) = (policy, [16, 16, 2 * gemm.tile[2]]);
            check(&gemm, target, [16, 13, 70], 3.0);
        }
    }
}

#[test]
fn random_tiles_transposes_and_options() {
    let mut random = fastrand::Rng::with_seed(7);
    for (target, number) in rounds(1).flat_map(|_| targets()).zip(0..) {
        let mut gemm = Gemm::new(TYPES[number % 3]);
        gemm.tile = [
            16 * random.u32(1..4),
            16 * random.u32(1..4),
            32 * random.u32(1..4),
        ];
        (gemm.transpose_a, gemm.transpose_b) = (number & 1 != 0, number & 2 != 0);
        gemm.matrix_instructions = number % 5 != 0;
        gemm.policy = random.choice(Policy::ALL).unwrap();
        let options = options(|it| {
            it.loading = random
                .choice([Loading::Eager, Loading::Lazy, Loading::Preloaded])
                .unwrap();
            (it.wait_after_loads, it.wait_before_branches) = (random.bool(), random.bool());
            (it.global_load_dwords, it.lds_load_dwords) = (random.u32(1..5), random.u32(1..5));
        });
        let sizes = [
            random.usize(1..60),
            random.usize(1..60),
            random.usize(1..110),
        ];
        match gemm.build_with(target, options) {
            Ok(kernel) => drop(check_kernel(&gemm, kernel, sizes, 3.0)),
            // A single wave has too few registers for the deepest of these tiles.
            Err(cause) if cause.kind() == ErrorKind::Exhausted && gemm.tile[2] > 32 => {}
            Err(cause) => panic!("{gemm:?} on {target}: {cause}"),
        }
    }
}

#[test]
fn c_is_not_read_without_beta_and_k_may_be_zero() {
    check(&small(Type::F32), target("gfx942"), [40, 40, 5], 0.0);
    check(&small(Type::F16), target("gfx1100"), [40, 40, 0], 3.0);
}

#[test]
fn a_large_tile_uses_the_upper_banks() {
    let mut gemm = Gemm::new(Type::Bf16);
    (gemm.tile, gemm.waves) = ([128, 96, 32], Some([1, 1]));
    let kernel = check(&gemm, target("gfx1250"), [130, 96, 33], 3.0);
    assert!(kernel.description().resources.unwrap().vgprs > 512);
}

#[test]
fn what_cannot_be_built_or_launched_is_refused() {
    let with_tile = |tile| {
        let mut gemm = Gemm::new(Type::F16);
        gemm.tile = tile;
        gemm.build(target("gfx942"))
    };
    refused(with_tile([100, 128, 32]), "M is 100");
    refused(with_tile([128, 128, 0]), "K is 0");
    refused(
        with_tile([1024, 1024, 32]),
        "too large for 2x2 waves of gfx942: no room",
    );
    refused(Gemm::new(Type::I8).build(target("gfx942")), "not of i8");
    let kernel = with_tile([128, 128, 32]).unwrap();
    let sizes = [("m", 1.into()), ("n", 1.into()), ("k", (1 << 24).into())];
    refused(kernel.description().groups(&sizes), "needs `k <= 8388607`");
}
