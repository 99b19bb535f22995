//! Prints the listing of an example kernel.
//!
//! ```sh
//! cargo run -p wavesmith-kernel --example kernels -- softmax gfx942 [SCHEDULER]
//! ```

mod reduction;
mod softmax;
mod transpose;
mod vector_add;

use std::error::Error;

const USAGE: &str = "usage: kernels vector_add|reduction|transpose|softmax GPU [SCHEDULER]";

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let build = match arguments.next().as_deref() {
        Some("vector_add") => vector_add::build,
        Some("reduction") => reduction::build,
        Some("transpose") => transpose::build,
        Some("softmax") => softmax::build,
        _ => return Err(USAGE.into()),
    };
    let target = arguments.next().ok_or(USAGE)?.parse()?;
    let policy = arguments.next().map(|name| name.parse()).transpose()?;
    print!("{}", build(target, policy.unwrap_or_default())?.listing());
    Ok(())
}
