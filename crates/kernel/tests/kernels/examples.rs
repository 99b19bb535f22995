//! Each example on each GPU with each scheduler, against plain Rust.

#[path = "../../examples/kernels/reduction.rs"]
mod reduction;
#[path = "../../examples/kernels/softmax.rs"]
mod softmax;
#[path = "../../examples/kernels/transpose.rs"]
mod transpose;
#[path = "../../examples/kernels/vector_add.rs"]
mod vector_add;

use wavesmith_kernel::{Kernel, Policy, Result, Target};

use crate::judge::{Gpu, address, checked, targets};

fn variants(build: fn(Target, Policy) -> Result<Kernel>) -> impl Iterator<Item = (Gpu, Kernel)> {
    let for_target =
        move |target| Policy::ALL.map(|policy| (Gpu::default(), build(target, policy).unwrap()));
    targets().into_iter().flat_map(for_target)
}

fn floats(count: u32, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| random.f32() * 20.0 - 10.0).collect()
}

#[test]
fn vector_add() {
    let n = 700u32;
    let (x, y) = (floats(n, 1), floats(n, 2));
    let expected: Vec<f32> = x.iter().zip(&y).map(|(x, y)| x + y).collect();
    for (mut gpu, kernel) in variants(vector_add::build) {
        let [x, y, sum] = [&x, &y, &floats(n, 3)].map(|values| gpu.upload(values));
        gpu.run(
            &kernel,
            &[
                ("x", address(x)),
                ("y", address(y)),
                ("sum", address(sum)),
                ("n", n.into()),
            ],
        );
        assert_eq!(gpu.read::<f32>(sum), expected, "{}", kernel.target());
    }
}

#[test]
fn reduction() {
    let n = 2345u32;
    let values: Vec<i32> = floats(n, 4).iter().map(|&it| (it * 30.0) as i32).collect();
    let expected: [i32; 2] = [values.iter().sum(), values.iter().map(|it| it * it).sum()];
    for (mut gpu, kernel) in variants(reduction::build) {
        let (x, sum) = (gpu.upload(&values), gpu.upload(&[0, 0]));
        gpu.run(
            &kernel,
            &[("x", address(x)), ("sum", address(sum)), ("n", n.into())],
        );
        assert_eq!(gpu.read::<i32>(sum), expected, "{}", kernel.target());
    }
}

#[test]
fn transpose() {
    let (rows, columns) = (37u32, 45u32);
    let values = floats(rows * columns, 5);
    let source_of = |index| values[(index % rows * columns + index / rows) as usize];
    let expected: Vec<f32> = (0..rows * columns).map(source_of).collect();
    for (mut gpu, kernel) in variants(transpose::build) {
        let (input, output) = (gpu.upload(&values), gpu.upload(&values));
        let pointers = [("input", address(input)), ("output", address(output))];
        gpu.run(
            &kernel,
            &[
                pointers,
                [("rows", rows.into()), ("columns", columns.into())],
            ]
            .concat(),
        );
        assert_eq!(gpu.read::<f32>(output), expected, "{}", kernel.target());
    }
}

#[test]
fn softmax() {
    for (mut gpu, kernel) in variants(softmax::build) {
        for columns in [5u32, 150] {
            let values = floats(2 * columns, 6);
            let (x, y) = (gpu.upload(&values), gpu.upload(&values));
            gpu.run(
                &kernel,
                &[
                    ("x", address(x)),
                    ("y", address(y)),
                    ("rows", 2.into()),
                    ("columns", columns.into()),
                ],
            );
            let results = gpu.read::<f32>(y);
            for (row, results) in values
                .chunks(columns as usize)
                .zip(results.chunks(columns as usize))
            {
                let total: f64 = row.iter().map(|&it| f64::from(it).exp()).sum();
                for (&value, &result) in row.iter().zip(results) {
                    let ratio = f64::from(result) / (f64::from(value).exp() / total);
                    assert!((ratio - 1.0).abs() < 1e-5, "{}: {ratio}", kernel.target());
                }
            }
        }
    }
}

#[test]
fn every_gpu_from_gfx908_on_passes_the_checker() {
    let gpus = wavesmith_isa::Gpu::all().skip_while(|gpu| gpu.name() != "gfx908");
    let builds = [
        vector_add::build,
        reduction::build,
        transpose::build,
        softmax::build,
    ];
    for (gpu, build) in gpus.zip(builds.into_iter().cycle()) {
        checked(&build(Target::new(gpu), Policy::RoundRobin).unwrap());
    }
}
