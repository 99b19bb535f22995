//! The library pass. The expected counts and distances are those of the ISA manuals.

use wavesmith_check::{Accesses, Tracker, pad, wait_for};
use wavesmith_isa::{Gpu, Instruction, Target, syntax};

fn parse(target: &Target, line: &str) -> Instruction {
    syntax::parse_line(target, line.as_bytes()).unwrap()
}

fn padding(gpu: &str, lines: &[&str], branches: &[(usize, usize)]) -> Vec<String> {
    let target: Target = gpu.parse().unwrap();
    let code = Vec::from_iter(lines.iter().map(|line| parse(&target, line)));
    let padding = pad(&target, &code, branches).into_iter();
    padding
        .map(|(index, it)| format!("{index}: {it}"))
        .collect()
}

#[test]
fn one_wait_serves_the_loads_before_it() {
    let code = [
        "global_load_dword v1, v0, s[0:1]",
        "global_load_dword v2, v0, s[0:1]",
        "global_load_dword v3, v0, s[0:1]",
        "v_mov_b32 v4, v2",
        "v_mov_b32 v4, v1",
        "v_mov_b32 v3, 0",
    ];
    assert_eq!(
        padding("gfx900", &code, &[]),
        ["3: s_waitcnt vmcnt(1)", "5: s_waitcnt vmcnt(0)"]
    );
}

#[test]
fn a_load_is_awaited_on_the_next_trip_round_a_loop() {
    let code = [
        "v_add_f32 v3, v3, v1",
        "ds_load_b32 v1, v0",
        "ds_store_b32 v0, v2",
        "s_cbranch_scc0 0",
        "s_endpgm",
    ];
    assert_eq!(
        padding("gfx1201", &code, &[(3, 0)]),
        ["0: s_wait_dscnt 0x1"]
    );
}

#[test]
fn a_wait_counts_as_a_wait_state() {
    let code = [
        "ds_read_b32 v1, v0",
        "v_mfma_f32_32x32x2f32 v[16:31], v2, v2, 0",
        "v_add_f32 v3, v16, v1",
    ];
    assert_eq!(
        padding("gfx90a", &code, &[]),
        ["2: s_waitcnt lgkmcnt(0)", "2: s_nop 15", "2: s_nop 1"]
    );
}

#[test]
fn register_banks_are_told_apart() {
    let code = [
        "ds_load_b32 v1, v0",
        "s_set_vgpr_msb 1",
        "v_mov_b32 v2, v1",
        "s_set_vgpr_msb 0x100",
        "v_mov_b32 v2, v1",
    ];
    assert_eq!(padding("gfx1250", &code, &[]), ["4: s_wait_dscnt 0x0"]);
}

#[test]
fn every_gpu_can_wait_for_everything() {
    let text = |target: &Target, accesses| {
        Vec::from_iter(
            wait_for(target, accesses)
                .iter()
                .map(Instruction::to_string),
        )
    };
    for gpu in Gpu::all() {
        assert_eq!(text(&gpu.into(), Accesses::Lds).len(), 1);
        assert!(!text(&gpu.into(), Accesses::All).is_empty());
    }
    assert_eq!(
        text(&"gfx1030".parse().unwrap(), Accesses::All),
        [
            "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)",
            "s_waitcnt_vscnt null, 0x0"
        ]
    );
}

#[test]
fn a_tracker_prices_each_candidate() {
    let target: Target = "gfx90a".parse().unwrap();
    let mut tracker = Tracker::new(&target);
    tracker.push(&parse(&target, "v_mfma_f32_16x16x4f32 v[4:7], v2, v2, 0"));
    tracker.push(&parse(&target, "ds_read_b32 v1, v0"));
    let [of_product, of_load] =
        ["v_mov_b32 v8, v4", "v_mov_b32 v8, v1"].map(|line| parse(&target, line));
    assert_eq!(tracker.stall(&of_product).wait_states, 10);
    assert!(tracker.stall(&of_load).waits_for_memory);
    tracker.push(&of_load);
    assert_eq!(tracker.stall(&of_product).wait_states, 8);
    assert!(!tracker.stall(&of_load).waits_for_memory);
}
