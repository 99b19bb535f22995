//! Times a GEMM from parameters to code object, against clang assembling its listing.
//!
//! ```sh
//! cargo bench -p wavesmith-kernel        # $CLANG names the peer; the default is clang-22
//! ```
//!
//! Each time is the best of several runs, which alternate. It fails if clang's code differs.

use std::error::Error;
use std::process::Command;
use std::time::{Duration, Instant};

use wavesmith_kernel::{Comments, Gemm, Options, Target, Type};
use wavesmith_obj::elf::File;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const RUNS: u32 = 15;
/// Each has more than 5,000 instructions. gfx1030 and gfx1201 multiply by FMA here.
const CASES: [(&str, Type, [u32; 3]); 6] = [
    ("gfx908", Type::Bf16, [256, 256, 32]),
    ("gfx942", Type::F16, [256, 256, 32]),
    ("gfx950", Type::Bf16, [256, 256, 32]),
    ("gfx1030", Type::F16, [128, 128, 48]),
    ("gfx1201", Type::F32, [128, 128, 48]),
    ("gfx1250", Type::Bf16, [256, 256, 64]),
];

fn main() -> Outcome {
    println!(
        "{:<26}{:>13}{:>10}{:>10}{:>8}",
        "GEMM", "instructions", "ours", "clang", "ratio"
    );
    for (gpu, element, tile) in CASES {
        let mut gemm = Gemm::new(element);
        gemm.tile = tile;
        compare(&gemm, gpu.parse()?)?;
    }
    Ok(())
}

fn compare(gemm: &Gemm, target: Target) -> Outcome {
    let mut options = Options::default();
    options.comments = Comments::None;
    let kernel = gemm.build_with(target, options.clone())?;
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("gemm.s"), kernel.listing())?;
    let mut clang = Command::new(std::env::var_os("CLANG").unwrap_or("clang-22".into()));
    clang.current_dir(&folder).arg(format!("-mcpu={target}"));
    clang.args(["--target=amdgcn-amd-amdhsa", "-c", "gemm.s", "-o", "gemm.o"]);

    let (mut ours, mut theirs) = (Duration::MAX, Duration::MAX);
    for _ in 0..RUNS {
        let start = Instant::now();
        std::hint::black_box(gemm.build_with(target, options.clone())?.code_object()?);
        ours = ours.min(start.elapsed());
        let start = Instant::now();
        if !clang
            .status()
            .map_err(|cause| format!("cannot run clang: {cause}"))?
            .success()
        {
            return Err("clang refuses the listing".into());
        }
        theirs = theirs.min(start.elapsed());
    }
    if contents(&std::fs::read(folder.path().join("gemm.o"))?)? != contents(&kernel.object())? {
        return Err("clang makes other code of the listing".into());
    }

    let [m, n, k] = gemm.tile;
    let (name, count) = (
        format!("{target} {} {m}x{n}x{k}", gemm.element),
        kernel.instructions().count(),
    );
    let ratio = theirs.as_secs_f64() / ours.as_secs_f64();
    println!("{name:<26}{count:>13}{ours:>10.1?}{theirs:>10.1?}{ratio:>8.1}");
    Ok(())
}

/// An object's code, descriptor and metadata.
fn contents(object: &[u8]) -> Outcome<[Option<Vec<u8>>; 3]> {
    let file = File::parse(object)?;
    let data = |name: &str| Some(file.section_named(name.as_bytes())?.data.to_vec());
    Ok([".text", ".rodata", ".note"].map(data))
}
