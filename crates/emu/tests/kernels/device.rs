//! Buffers, and launches that are refused.

use std::num::NonZeroUsize;

use wavesmith_base::Diagnostic;
use wavesmith_emu::{Argument, Device, Kernel, Launch};

use crate::build;

fn vector_add(device: &Device) -> Kernel {
    let source = include_str!("../../../../examples/vector_add.s");
    build::module(device, build::target("gfx942"), source)
        .kernel("vector_add")
        .unwrap()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, Diagnostic>, words: &str) {
    let text = outcome.unwrap_err().to_string();
    assert!(text.contains(words), "no `{words}` in:\n{text}");
}

#[test]
fn a_kernel_runs_many_times_on_the_same_buffers() {
    let device = Device::new();
    let kernel = vector_add(&device);
    let values = device.upload(&[1.5_f32; 300]).unwrap();
    let arguments = [values.into(), values.into(), values.into(), 299_u32.into()];
    for _ in 0..2 {
        device
            .launch(&kernel, &Launch::new([2, 1, 1], [256, 1, 1]), &arguments)
            .unwrap();
    }
    assert_eq!(device.read::<f32>(values).unwrap()[297..], [6.0, 6.0, 1.5]);
}

#[test]
fn wrong_arguments_get_the_signature() {
    let device = Device::new();
    let kernel = vector_add(&device);
    let buffer = Argument::from(device.allocate(4).unwrap());
    let launch = Launch::new([1; 3], [256, 1, 1]);
    let run = |last: &[Argument]| {
        device.launch(&kernel, &launch, &[&vec![buffer.clone(); 3], last].concat())
    };
    assert_refused(run(&[]), "takes 4 arguments, not 3");
    assert_refused(
        run(&[]),
        "vector_add(a: buffer, b: buffer, sum: buffer, count: 4 bytes)",
    );
    assert_refused(
        run(&[1_u64.into()]),
        "argument 4 (`count`) has 4 bytes, not 8",
    );
    assert_refused(run(&[Argument::Lds(4)]), "is not a pointer into the LDS");
}

#[test]
fn without_metadata_the_size_of_the_arguments_is_checked() {
    let device = Device::new();
    let kernel = build::kernel(&device, build::target("gfx1100"), ".amdhsa_kernarg_size 16");
    let run =
        |arguments: &[Argument]| device.launch(&kernel, &Launch::new([1; 3], [1; 3]), arguments);
    run(&[1_u8.into(), 2_f64.into()]).unwrap();
    assert_refused(
        run(&vec![0_u64.into(); 3]),
        "takes 16 bytes of arguments, not 24",
    );
}

#[test]
fn grids_that_a_gpu_would_refuse_are_refused() {
    let device = Device::new();
    let kernel = vector_add(&device);
    let arguments = [0_u64.into(), 0_u64.into(), 0_u64.into(), 0_u32.into()];
    let refuses = |change: fn(&mut Launch), words| {
        let mut launch = Launch::new([1; 3], [256, 1, 1]);
        change(&mut launch);
        assert_refused(device.launch(&kernel, &launch, &arguments), words);
    };
    refuses(|launch| launch.groups[2] = 0, "the grid is empty");
    refuses(|launch| launch.groups[0] = 1 << 24, "too large");
    refuses(
        |launch| launch.group_size[1] = 2,
        "can have 256 work-items, not 512",
    );
    refuses(
        |launch| launch.group_size[0] = 64,
        "needs workgroups of [256, 1, 1]",
    );
    refuses(|launch| launch.lds = 65537, "gfx942 has 65536");
    refuses(
        |launch| launch.cluster_size = Some([1; 3]),
        "gfx942 has no clusters",
    );
}

#[test]
fn misused_buffers_are_errors() {
    let device = Device::new();
    let kernel = vector_add(&device);
    let buffer = device.allocate(6).unwrap();
    assert_refused(device.write(buffer, &[0_u8; 7]), "7 bytes do not fit");
    assert_refused(device.read::<u32>(buffer), "not a whole number");
    assert_refused(device.allocate(u64::MAX), "cannot allocate");
    device.free(buffer);
    assert_refused(device.read::<u8>(buffer), "freed");
    let arguments = [buffer.into(), buffer.into(), buffer.into(), 1_u32.into()];
    assert_refused(
        device.launch(&kernel, &Launch::new([1; 3], [256, 1, 1]), &arguments),
        "out-of-bounds",
    );
}

#[test]
fn atomics_hold_between_threads() {
    let body = "\
        s_load_dwordx2 s[4:5], s[0:1], 0
        v_mov_b32 v1, 0
        v_mov_b64 v[2:3], 0x40000001
        s_waitcnt 0
        global_atomic_add_x2 v1, v[2:3], s[4:5]
        global_atomic_add v1, v0, s[4:5] offset:8";
    let device = Device::new();
    let kernel = build::kernel(&device, build::target("gfx942"), body);
    let sums = device.allocate(16).unwrap();
    let mut launch = Launch::new([500, 1, 1], [64, 1, 1]);
    launch.threads = NonZeroUsize::new(4);
    device.launch(&kernel, &launch, &[sums.into()]).unwrap();
    assert_eq!(
        device.read::<u64>(sums).unwrap(),
        [32000 * 0x4000_0001, 500 * 2016]
    );
}
