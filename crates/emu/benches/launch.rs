//! Times small launches of a kernel that has run before: `cargo bench -p wavesmith-emu --bench launch`.

use std::time::Instant;

use wavesmith_emu::{Device, Launch};
use wavesmith_isa::{Gpu, Target};
use wavesmith_obj::link;

const SOURCE: &[u8] = include_bytes!("../../../examples/vector_add.s");
const BATCH: u32 = 20;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let target = Target::new(Gpu::from_name("gfx942").ok_or("no gfx942")?);
    let options = wavesmith_asm::Options::new(target);
    let object = wavesmith_asm::assemble("vector_add.s", SOURCE, &options)?.object;
    let inputs = [link::Input::new("vector_add.o", &object)];
    let device = Device::new();
    let module = device.load(&link::link(&inputs, &link::Options::default())?.to_vec())?;
    let kernel = module.only_kernel()?;
    for (groups, strict) in [(1, false), (1, true), (4, false), (4, true)] {
        let items = 256 * groups;
        let buffer = || device.allocate(4 * u64::from(items)).map(Into::into);
        let arguments = [buffer()?, buffer()?, buffer()?, items.into()];
        let mut launch = Launch::new([groups, 1, 1], [256, 1, 1]);
        launch.strict = strict;
        let mut least = std::time::Duration::MAX;
        for _ in 0..200 {
            let start = Instant::now();
            for _ in 0..BATCH {
                device.launch(&kernel, &launch, &arguments)?;
            }
            least = least.min(start.elapsed() / BATCH);
        }
        let kind = if strict { "strict" } else { "plain" };
        println!("{items} work-items, {kind}: {least:.1?}");
    }
    Ok(())
}
