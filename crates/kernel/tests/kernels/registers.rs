//! The allocators, views and tags.

use wavesmith_kernel::{Builder, Class, Expr, Fit, Options, Request, Stride, Type};

use crate::judge::{builder, check_lanes, options, refused, results, small_kernel, target};

fn vgprs(count: u32) -> Request {
    Request::vector(Type::U32).count(count)
}

#[test]
fn registers_are_aligned_pinned_and_freed() {
    let mut b = builder("gfx90a");
    let mut place = |request| {
        let var = b.allocate(request).unwrap();
        (var.registers().unwrap(), var)
    };
    let one = place(vgprs(1));
    let pair = place(vgprs(2));
    let phased = place(vgprs(1).aligned(8, 5));
    let pinned = place(vgprs(3).at(40));
    let scalars = place(Request::scalar(Type::U32).count(8));
    assert_eq!(
        [&one.0, &pair.0, &phased.0, &pinned.0, &scalars.0],
        [&(0..1), &(2..4), &(5..6), &(40..43), &(4..12)]
    );
    let view = pinned.1.element(2).unwrap();
    drop(pinned);
    assert!(!b.would_fit(vgprs(1).at(40)));
    drop(view);
    assert!(b.would_fit(vgprs(1).at(40)));
    assert_eq!(
        (b.usage(Class::Vector).used, b.usage(Class::Vector).peak),
        (4, 43)
    );
    let late = b.allocate(vgprs(1).deferred()).unwrap();
    assert_eq!(late.registers(), None);
    b.assign(&late, 1).unwrap();
    assert_eq!(late.registers(), Some(1..2));
}

#[test]
fn an_exact_hole_is_preferred_unless_the_first_is_asked_for() {
    for (fit, expected) in [(Fit::Exact, 4), (Fit::First, 0)] {
        let mut b =
            Builder::with_options("k", target("gfx1030"), options(|it| it.fit = fit)).unwrap();
        let _fences = [3, 5].map(|first| b.allocate(vgprs(1).at(first)).unwrap());
        assert_eq!(
            b.allocate(vgprs(1)).unwrap().registers().unwrap().start,
            expected
        );
    }
}

#[test]
fn running_out_lists_the_owners() {
    let mut b = Builder::with_options("k", target("gfx1100"), options(|it| it.vgprs = 8)).unwrap();
    let _named = b.allocate(vgprs(4).named("tile")).unwrap();
    let (_unnamed, line) = (b.vector(0).unwrap(), line!());
    let message = b.allocate(vgprs(4).named("more")).unwrap_err().to_string();
    let owner = format!("the value of {}:{line}", file!());
    assert_eq!(
        message,
        format!(
            "no room for `more`, which needs 4 VGPRs: 3 of 8 are free\n  v[0:3]       `tile`\n  v4           {owner}"
        )
    );
    refused(
        b.allocate(Request::accumulator(Type::F32)),
        "0 of 0 are free",
    );
    refused(b.allocate(vgprs(0)), "no array of 0");
    refused(b.lds(Type::U8, 65537), "65536 of 65536 are free");
}

#[test]
fn splitting_frees_what_no_part_has() {
    let mut b = builder("gfx1030");
    let whole = b.allocate(Request::vector(Type::F16).count(12)).unwrap();
    refused(b.split(whole.clone(), &[0..2, 3..4]), "share a register");
    let [first, last] = &b.split(whole.clone(), &[0..2, 8..12]).unwrap()[..] else {
        panic!()
    };
    assert_eq!(
        [first.registers(), last.registers()],
        [Some(0..1), Some(4..6)]
    );
    assert_eq!(b.usage(Class::Vector).used, 3);
    refused(b.fill(&whole, 0.0), "has been split");
    assert!(last.overlaps(&last.dword(1).unwrap()) && !last.overlaps(first));
}

#[test]
fn lds_blocks_are_reused_and_the_peak_is_kept() {
    let mut b = builder("gfx942");
    let start = |array: &wavesmith_kernel::Array| array.base().evaluate(&[]).unwrap().bits();
    let (first, second) = (
        b.lds(Type::U8, 100).unwrap(),
        b.lds_aligned(Type::F32, 10, 256).unwrap(),
    );
    assert_eq!((start(&first), start(&second)), (0, 256));
    drop((first, second));
    assert_eq!(start(&b.lds(Type::U8, 280).unwrap()), 0);
    assert_eq!(b.finish().unwrap().descriptor().lds_size(), 296);
}

#[test]
fn counts_follow_each_gpus_register_file() {
    for (gpu, vgprs, offset) in [("gfx908", 9, None), ("gfx90a", 17, Some(8))] {
        let mut b = builder(gpu);
        let _all = [
            Request::vector(Type::F32).count(5),
            Request::accumulator(Type::F32).count(9),
        ]
        .map(|it| b.allocate(it));
        let kernel = b.finish().unwrap();
        let resources = kernel.description().resources.unwrap();
        assert_eq!(
            (
                resources.vgprs,
                resources.agprs,
                kernel.descriptor().accum_offset()
            ),
            (vgprs, 9, offset)
        );
    }
    let whole_budget = options(|it| (it.vgprs, it.declare_all_vgprs) = (96, true));
    let kernel = Builder::with_options("k", target("gfx1100"), whole_budget)
        .unwrap()
        .finish()
        .unwrap();
    assert_eq!(kernel.descriptor().vgpr_count(), 96);
}

#[test]
fn all_four_banks_work_together() {
    let (mut b, out) = small_kernel(target("gfx1250"), Options::default());
    let lane = b.workitem_id(0);
    let [x, y, z] =
        [300, 600, 1023].map(|first| b.define(vgprs(1).at(first), &lane + first).unwrap());
    let lds = b.lds(Type::U32, 2048).unwrap();
    b.for_range(0, 2, 1, |b, _| b.assign(&z, &x + &y + &z))
        .unwrap();
    b.assign(&x, &x * 4).unwrap();
    b.store(&lds.at_byte(&x), &z).unwrap();
    b.load_into(&y, &lds.at_byte(&x)).unwrap();
    b.store(&out.at(lane), y).unwrap();
    assert_eq!(
        results(b, 64, &[]),
        (0..64).map(|lane| 5 * lane + 2823).collect::<Vec<_>>()
    );
}

#[test]
fn tags_live_as_long_as_their_scope() {
    check_lanes(
        |b, out| {
            let (lane, used) = (b.vector(b.workitem_id(0))?, b.usage(Class::Vector).used);
            let stride = Some(Stride {
                element: Type::F32,
                is_unit: false,
            });
            b.tags().insert(1, lane.clone())?;
            b.tags()
                .insert_expr(2, Expr::tag(1, Type::U32) * 3, stride)?;
            b.tags().enter_scope();
            let inner = b.vector(0u32)?;
            b.tags().insert(3, inner)?;
            b.tags().borrow(4, 1)?;
            refused(b.tags().registers(1), "lent its registers to tag 4");
            refused(b.tags().registers(2), "is an expression");
            b.tags().leave_scope()?;
            assert_eq!(
                (b.usage(Class::Vector).used, b.tags().find(&lane)),
                (used, Some(1))
            );
            assert_eq!(b.tags().expr(2)?.1, stride);
            refused(b.compute(Expr::tag(3, Type::U32)), "no tag 3");
            b.store(&out.at(lane), Expr::tag(2, Type::U32) + 1)
        },
        |lane| 3 * lane + 1,
    );
}

#[test]
fn a_chart_shows_the_registers_in_use() {
    let mut b = Builder::with_options(
        "k",
        target("gfx1030"),
        options(|it| it.chart_registers = true),
    )
    .unwrap();
    drop(b.define(vgprs(2), 0).unwrap());
    let chart = b.finish().unwrap().register_chart().unwrap();
    assert!(
        chart.ends_with("   3    2    0  v_mov_b32_e32 v1, 0\n   3    0    0  s_endpgm\n"),
        "{chart}"
    );
}

#[test]
fn chunks_fit_where_the_whole_would_not() {
    let mut b = Builder::with_options("k", target("gfx1030"), options(|it| it.vgprs = 8)).unwrap();
    let _fences = [2, 5].map(|first| b.allocate(vgprs(1).at(first)).unwrap());
    refused(b.allocate(vgprs(5)), "no room");
    refused(
        b.define(Request::vector(Type::U8).count(u32::MAX), 0),
        "no room",
    );
    let chunks = b.allocate_chunks(vgprs(5), 2).unwrap();
    let places = Vec::from_iter(chunks.iter().filter_map(|it| it.registers()));
    assert_eq!(places, [0..2, 3..5, 6..7]);
}
