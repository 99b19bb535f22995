//! Input that a slip in a generator or a command makes. Each ends in a result or one short error.

use wavesmith_asm::assemble;
use wavesmith_base::Limit;

use crate::case_file::options_for;
use crate::code;

/// Asserts that there is one short error with `words` in it.
#[track_caller]
fn assert_refused(source: impl AsRef<[u8]>, words: &str) {
    let mut options = options_for("gfx942");
    // An unoptimised build would take long to reach the default.
    options.limits.set(Limit::Expansion, 1 << 20);
    let errors = assemble("k.s", source.as_ref(), &options).unwrap_err();
    let text = errors.to_string();
    assert!(errors.len() == 1 && text.len() < 2000, "{text}");
    assert!(text.contains(words), "{text}");
}

fn lines(count: u32, line: impl Fn(u32) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

#[test]
fn deep_nesting() {
    let parentheses = format!("{}1{}", "(".repeat(100_000), ")".repeat(100_000));
    assert_refused(format!(".long {parentheses}"), "nesting limit");
    assert_refused(format!("s_mov_b32 s0, {parentheses}"), "nesting limit");
    assert_refused(format!(".long {}1", "~".repeat(100_000)), "nesting limit");
    assert_refused(".if 1\n".repeat(100_000), "no `.endif`");
}

#[test]
fn the_highest_limit_on_nesting_fits_a_thread() {
    let mut options = options_for("gfx942");
    options.limits.set(Limit::Nesting, u64::MAX);
    let source = format!(".long {}", "1||1&&1==1+1|1*(".repeat(100_000));
    let run = move || assemble("k.s", source.as_bytes(), &options).unwrap_err();
    // The size of a main thread's stack, since an unoptimised build takes several times as much.
    let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(run);
    assert_eq!(thread.unwrap().join().unwrap()[0].code, "limit");
}

#[test]
fn deep_metadata() {
    for opener in ["[", "{a: ", "- "] {
        let yaml = opener.repeat(100_000);
        assert_refused(
            format!(".amdgpu_metadata\n{yaml}\n.end_amdgpu_metadata"),
            "nested",
        );
    }
}

#[test]
fn a_long_sum() {
    let sum = |term: &str| vec![term; 200_000].join("+");
    assert_eq!(
        code(format!(".long {}", sum("1"))),
        200_000u32.to_le_bytes()
    );
    assert_eq!(
        code(format!(".long {}\nx = 2", sum("x"))),
        400_000u32.to_le_bytes()
    );
}

#[test]
fn a_long_chain_of_symbols() {
    let forward = lines(50_000, |n| format!(".set a{n}, a{} + 1", n + 1));
    let backward = lines(50_000, |n| format!(".set a{}, a{n} + 1", n + 1));
    for source in [
        format!("{forward}a50000 = 0\n.long a0"),
        format!("{backward}a0 = 0\n.long a50000"),
    ] {
        assert_eq!(code(source), 50_000u32.to_le_bytes());
    }
}

#[test]
fn a_long_chain_of_symbols_among_branches() {
    let step = |n| format!("a{} = a{n} + 1\ns_branch l{n}\nl{n}:", n + 1);
    let source = format!("a0:\n{}.long a20000 - a0", lines(20_000, step));
    assert!(code(source).ends_with(&20_000u32.to_le_bytes()));
}

#[test]
fn symbols_that_each_use_the_last_twice() {
    let chain = lines(60, |n| format!("a{} = a{n} + a{n}", n + 1));
    assert_eq!(
        code(format!("{chain}a0 = 1\n.quad a60")),
        (1u64 << 60).to_le_bytes()
    );
}

#[test]
fn macros_that_call_themselves() {
    assert_refused(".macro m\nm\nm\n.endm\nm", "macro-depth limit");
    let branching = ".macro m n\n.if \\n\nm \\n-1\nm \\n-1\n.endif\n.endm\nm 19";
    assert_refused(branching, "expansion limit");
    assert_refused(".macro m a\nm \\a\\a\\a\\a\n.endm\nm x", "expansion limit");
}

#[test]
fn a_file_that_includes_itself() {
    assert_refused(".include \"itself.inc\"", "nesting limit");
}

#[test]
fn huge_repetitions() {
    assert_eq!(code(".rept 0xffffffff\n.endr"), []);
    for source in [
        ".rept 0xffffffff\ns_nop 0\n.endr",
        ".rept 0xffffffff\n.rept 0xffffffff\n.endr\n.endr",
        ".rept 9999\n.rept 9999\ns_nop 0\n.endr\n.endr",
        ".rept 999\n.rept 999\n.rept 999\n.endr\n.endr\n.endr",
    ] {
        assert_refused(source, "expansion limit");
    }
}

#[test]
fn repetitions_of_little_text_that_take_much_memory() {
    for body in ["1:", ".long x", ".align 8", "a = a + x", ".section s\\+"] {
        assert_refused(format!(".rept 20000\n{body}\n.endr"), "expansion limit");
    }
}

#[test]
fn huge_sections() {
    for source in [
        ".fill 0x100000000, 4, 0",
        ".fill n, 4, 0\nn = 0x100000000",
        ".org 0x400000000",
        ".p2align 31",
        "s_nop 0\n.p2align 31\ns_nop 0",
    ] {
        assert_refused(source, "section-size limit");
    }
}

#[test]
fn code_padded_from_an_odd_byte() {
    assert_refused(".byte 1\n.p2align 2", "3 bytes of padding");
}

#[test]
fn a_number_with_a_million_digits() {
    assert_refused(format!(".double 1.{}", "1".repeat(1_000_000)), "no valid");
}

#[test]
fn one_bad_line_many_times() {
    assert_refused("v_mov_b32 v0, v999\n".repeat(10_000), "9999 more times");
    assert_refused(
        lines(10_000, |n| format!("v_mvo_b32 v0, {n}")),
        "9999 more times",
    );
}

#[test]
fn files_that_are_no_source() {
    let object = assemble("k.s", b"s_nop 0", &options_for("gfx942"))
        .unwrap()
        .object;
    assert_refused(object, "an ELF file");
    for text in ["\u{feff}s_nop 0", "s_nop 0"] {
        for encode in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_refused(
                text.encode_utf16().flat_map(encode).collect::<Vec<_>>(),
                "UTF-16",
            );
        }
    }
}
