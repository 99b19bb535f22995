//! Races in global memory. The right sequences are those that clang 22 compiles for a release and
//! an acquire, and each wrong one lacks one of their instructions.

use wavesmith_base::Diagnostic;
use wavesmith_emu::{Allowance, Device, Launch};

use crate::build;

/// GPUs; a release store of the flag; an acquire load of it; and the parts that must not be missing.
type Sequences = (
    &'static str,
    &'static str,
    &'static str,
    &'static [(&'static str, &'static str)],
);

const UNFINISHED: &str = "may not have finished";
const CACHED: &str = "may still be in its cache";
const STALE: &str = "may still hold the old value";

const BETWEEN_WORKGROUPS: [Sequences; 6] = [
    (
        "gfx900 gfx90a",
        "s_waitcnt vmcnt(0);STORE",
        "LOAD glc;SPIN;buffer_wbinvl1_vol",
        &[
            ("s_waitcnt vmcnt(0)", UNFINISHED),
            ("buffer_wbinvl1_vol", STALE),
        ],
    ),
    (
        "gfx942 gfx950",
        "buffer_wbl2 sc1;s_waitcnt vmcnt(0);STORE sc1",
        "LOAD sc1;SPIN;buffer_inv sc1",
        &[
            ("buffer_wbl2 sc1", CACHED),
            ("s_waitcnt vmcnt(0)", UNFINISHED),
            ("buffer_inv sc1", STALE),
        ],
    ),
    (
        "gfx1030",
        "s_waitcnt_vscnt null, 0;STORE",
        "LOAD glc dlc;SPIN;buffer_gl1_inv;buffer_gl0_inv",
        &[
            ("s_waitcnt_vscnt null, 0", UNFINISHED),
            ("buffer_gl1_inv", STALE),
            (" dlc", "in no certain order"),
        ],
    ),
    (
        "gfx1100",
        "s_waitcnt_vscnt null, 0;STORE",
        "LOAD glc;SPIN;buffer_gl1_inv;buffer_gl0_inv",
        &[("buffer_gl1_inv", STALE), (" glc", "in no certain order")],
    ),
    (
        "gfx1201",
        "s_wait_storecnt 0;STORE scope:SCOPE_DEV",
        "LOAD scope:SCOPE_DEV;SPIN;global_inv scope:SCOPE_DEV",
        &[
            ("s_wait_storecnt 0", UNFINISHED),
            ("global_inv scope:SCOPE_DEV", STALE),
        ],
    ),
    (
        "gfx1250",
        "global_wb scope:SCOPE_DEV;s_wait_storecnt 0;STORE scope:SCOPE_DEV",
        "LOAD scope:SCOPE_DEV;SPIN;global_inv scope:SCOPE_DEV",
        &[
            ("global_wb scope:SCOPE_DEV", CACHED),
            ("global_inv scope:SCOPE_DEV", STALE),
        ],
    ),
];

/// `body` has `;` between its lines. `s[4:5]` is a buffer, `v1` is 0, `v2` is 1, and `s8` the
/// workgroup's number. Gives the buffer's first dwords.
fn run(gpu: &str, body: &str, launch: &Launch) -> Result<Vec<u32>, Diagnostic> {
    let (device, target) = (Device::new(), build::target(gpu));
    let id = if gpu.starts_with("gfx12") {
        "ttmp9"
    } else {
        "s2"
    };
    let body = format!(
        "s_mov_b32 s8, {id};s_load_dwordx2 s[4:5], s[0:1], 0;v_mov_b32 v1, 0;v_mov_b32 v2, 1;WAIT;{body}"
    );
    let kernel = build::kernel(
        &device,
        target,
        &body
            .replace("WAIT", build::wait_for_all(target))
            .replace(';', "\n"),
    );
    let buffer = device.allocate(8192)?;
    device.launch(&kernel, launch, &[buffer.into()])?;
    Ok(device.read(buffer)?[..3].to_vec())
}

fn strict(groups: u32, items: u32, seed: u64) -> Launch {
    let mut launch = Launch::new([groups, 1, 1], [items, 1, 1]);
    (launch.strict, launch.seed) = (true, seed);
    launch
}

#[track_caller]
fn assert_race(outcome: Result<Vec<u32>, Diagnostic>, words: &str, case: &str) {
    let fault = outcome.expect_err(case);
    let names_both =
        fault.location.is_some() && fault.notes.iter().any(|note| note.location.is_some());
    assert!(
        fault.code == "global-race" && fault.message.contains(words) && names_both,
        "{case}: {fault}"
    );
}

#[test]
fn data_behind_a_flag_needs_a_whole_release_and_acquire() {
    let kernel = |release: &str, acquire: &str| {
        format!(
            "s_cmp_eq_u32 s8, 0;s_cbranch_scc1 spin;global_store_dword v1, v2, s[4:5] offset:4;{release};s_endpgm;\
             spin:{acquire};global_load_dword v3, v1, s[4:5] offset:4;WAIT;global_store_dword v1, v3, s[4:5] offset:8"
        )
        .replace("STORE", "global_store_dword v1, v2, s[4:5]")
        .replace("LOAD", "global_load_dword v3, v1, s[4:5]")
        .replace("SPIN", "WAIT;v_readfirstlane_b32 s9, v3;s_cmp_eq_u32 s9, 0;s_cbranch_scc1 spin")
    };
    for (gpus, release, acquire, needed) in BETWEEN_WORKGROUPS {
        for (gpu, seed) in gpus
            .split(' ')
            .flat_map(|gpu| (0..3).map(move |seed| (gpu, seed)))
        {
            let (whole, launch) = (kernel(release, acquire), strict(2, 1, seed));
            assert_eq!(run(gpu, &whole, &launch).unwrap(), [1, 1, 1], "{gpu}");
            for (part, words) in needed {
                let case = format!("{gpu} without `{part}`");
                assert_race(run(gpu, &whole.replace(part, ""), &launch), words, &case);
            }
        }
    }
}

#[test]
fn waves_of_a_workgroup_need_a_barrier_and_what_their_gpu_asks() {
    let barriers = [
        (
            "gfx90a",
            "s_barrier",
            &[("s_barrier", "in no certain order")][..],
        ),
        (
            "gfx1100",
            "s_waitcnt_vscnt null, 0;s_barrier;buffer_gl0_inv",
            &[
                ("s_waitcnt_vscnt null, 0", UNFINISHED),
                ("buffer_gl0_inv", STALE),
            ],
        ),
        (
            "gfx1250",
            "s_wait_storecnt 0;s_barrier_signal -1;s_barrier_wait -1",
            &[("s_wait_storecnt 0", UNFINISHED)],
        ),
    ];
    for (gpu, barrier, needed) in barriers {
        let whole = format!(
            "global_store_byte v0, v2, s[4:5];{barrier};v_xor_b32 v3, 64, v0;global_load_ubyte v3, v3, s[4:5]"
        );
        run(gpu, &whole, &strict(1, 128, 0)).unwrap();
        for (part, words) in needed {
            assert_race(
                run(gpu, &whole.replace(part, ""), &strict(1, 128, 0)),
                words,
                &format!("{gpu} without `{part}`"),
            );
        }
    }
}

#[test]
fn the_last_of_many_to_count_itself_may_read_all_they_wrote() {
    let whole = "v_lshlrev_b32 v3, 2, s8;global_store_dword v3, v2, s[4:5] offset:256;buffer_wbl2 sc1;WAIT;\
        s_mov_b64 exec, 1;global_atomic_add v4, v1, v2, s[4:5] sc0;WAIT;buffer_inv sc1;\
        v_readfirstlane_b32 s9, v4;s_cmp_lg_u32 s9, 99;s_cbranch_scc1 end;s_mov_b64 exec, -1;\
        v_lshlrev_b32 v3, 2, v0;global_load_dword v4, v3, s[4:5] offset:400;WAIT;global_atomic_add v1, v4, s[4:5] offset:4;end:";
    for seed in 0..3 {
        assert_eq!(
            run("gfx942", whole, &strict(100, 64, seed)).unwrap(),
            [100, 64, 0]
        );
        assert_race(
            run("gfx942", &whole.replace("99", "80"), &strict(100, 64, seed)),
            "in no certain order",
            "too early",
        );
    }
}

#[test]
fn a_sum_without_an_atomic_is_a_race_unless_that_is_allowed() {
    let body = "global_load_dword v3, v1, s[4:5];WAIT;v_lshl_add_u32 v3, v2, 0, v3;global_store_dword v1, v3, s[4:5]";
    for gpu in ["gfx90a", "gfx942", "gfx1100", "gfx1201"] {
        let mut launch = strict(3, 1, 0);
        assert_race(
            run(gpu, body, &launch),
            "at offset 0 of the buffer of argument 1",
            gpu,
        );
        launch.allow.push(Allowance::GlobalRace);
        assert_eq!(run(gpu, body, &launch).unwrap()[0], 3);
    }
}

#[test]
fn workgroups_may_write_the_same_value_or_neighbouring_bytes() {
    let body = "v_mov_b32 v3, s8;global_store_byte v3, v3, s[4:5];global_store_dword v1, v2, s[4:5] offset:4";
    assert_eq!(
        run("gfx942", body, &strict(4, 1, 1)).unwrap(),
        [0x0302_0100, 1, 0]
    );
    let different = "v_mov_b32 v3, s8;global_store_dword v1, v3, s[4:5]";
    assert_race(
        run("gfx942", different, &strict(2, 1, 0)),
        "written here and written by",
        "two values",
    );
}

#[test]
fn a_loop_of_compare_and_swap_may_start_from_a_plain_load() {
    let body = "s_mov_b64 exec, 1;global_load_dword v5, v1, s[4:5];\
        again:WAIT;v_add_u32 v4, 1, v5;global_atomic_cmpswap v3, v1, v[4:5], s[4:5] sc0;WAIT;\
        v_cmp_eq_u32 vcc, v3, v5;v_mov_b32 v5, v3;s_cbranch_vccz again";
    assert_eq!(run("gfx942", body, &strict(3, 128, 1)).unwrap()[0], 6);
    let without_loop = body.replace("cmpswap v3, v1, v[4:5]", "swap v3, v1, v4");
    assert_race(
        run("gfx942", &without_loop, &strict(3, 128, 1)),
        "in no certain order",
        "a swap",
    );
}

#[test]
fn the_seed_decides_the_order_of_workgroups() {
    let body = "v_mov_b32 v3, s8;global_atomic_swap v1, v3, s[4:5]";
    let last = |seed| run("gfx942", body, &strict(20, 1, seed)).unwrap()[0];
    assert_eq!((last(0), last(1)), (19, last(1)));
    assert!((1..6).any(|seed| last(seed) != 19));
}
