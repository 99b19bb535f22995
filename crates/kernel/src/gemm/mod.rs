//! A generator of tiled matrix multiplications.
//!
//! A workgroup computes one tile of D. It walks along K in steps: while it multiplies the slices of
//! A and B that are in the LDS, the next ones are on their way from global memory to registers.
//!
//! Global memory is reached through buffers that end with the matrix's last row, so rows past it
//! read as zeros and are not written. Only a tile that crosses the last column goes element by
//! element.

mod epilogue;
mod plan;
mod product;
mod staging;

use wavesmith_isa::Target;

use self::plan::Plan;
use self::product::Product;
use self::staging::Staging;
use crate::error::{Error, ErrorKind, Result, error};
use crate::{Access, Array, Builder, Expr, Kernel, Options, Policy, Type};

/// The most workgroups that a grid can have along y.
const MAX_GROUPS_Y: u32 = 0xffff;

/// Describes a kernel for `D = alpha A B + beta C`, with sums in `f32`.
///
/// Its arguments are the pointers `a`, `b`, `c` and `d`, the `u32`s `m`, `n` and `k`, and the
/// `f32`s `alpha` and `beta`. The matrices are packed row by row. If `beta` is 0, C is not read.
///
/// ```
/// use wavesmith_kernel::{Gemm, Type};
///
/// let kernel = Gemm::new(Type::F16).build("gfx942".parse()?)?;
/// let sizes = [("m", 1000u32.into()), ("n", 300u32.into()), ("k", 77u32.into())];
/// assert_eq!(kernel.description().groups(&sizes)?, [8, 3, 1]);
/// # Ok::<(), wavesmith_kernel::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gemm {
    /// The type of all four matrices: `f32`, `f16` or `bf16`.
    pub element: Type,
    /// The rows and columns of D that a workgroup computes, and how far along K it goes in a step.
    /// They are 128, 128, and as many elements as make 64 bytes.
    pub tile: [u32; 3],
    /// The waves of a workgroup along M and along N. By default they have up to 256 lanes in all.
    pub waves: Option<[u32; 2]>,
    /// Whether A is stored as its transpose, with K rows.
    pub transpose_a: bool,
    /// Whether B is stored as its transpose, with N rows.
    pub transpose_b: bool,
    /// Whether to use MFMA or WMMA where the GPU has them for the type: yes.
    pub matrix_instructions: bool,
    /// How loads and arithmetic are merged.
    pub policy: Policy,
    /// The kernel's name: `gemm`.
    pub name: String,
}

impl Gemm {
    /// The defaults for matrices of this type.
    pub fn new(element: Type) -> Gemm {
        Gemm {
            element,
            tile: [128, 128, 64 / element.bytes()],
            waves: None,
            transpose_a: false,
            transpose_b: false,
            matrix_instructions: true,
            policy: Policy::default(),
            name: "gemm".to_owned(),
        }
    }

    /// The kernel, built with the default options.
    pub fn build(&self, target: Target) -> Result<Kernel> {
        self.build_with(target, Options::default())
    }

    /// The kernel.
    pub fn build_with(&self, target: Target, options: Options) -> Result<Kernel> {
        let mut builder = Builder::with_options(&self.name, target, options)?;
        let plan = Plan::new(self, builder.target())?;
        builder.set_command(&format!("{self:?}"));
        generate(builder, &plan).map_err(|cause| match cause.kind() {
            ErrorKind::Exhausted => too_large(&plan, target, &cause),
            _ => cause,
        })
    }
}

fn generate(mut builder: Builder, plan: &Plan) -> Result<Kernel> {
    let problem = Problem::declare(&mut builder, plan)?;
    let sums = multiply(&mut builder, plan, &problem)?;
    epilogue::store(&mut builder, plan, &problem, &sums)?;
    builder.finish()
}

/// Leaves out the list of owners, which are the generator's own business.
fn too_large(plan: &Plan, target: Target, cause: &Error) -> Error {
    let ([m, n, k], [rows, columns], cause) = (plan.tile, plan.waves, cause.to_string());
    let summary = cause.lines().next().unwrap_or_default();
    error!(
        Exhausted,
        "a {m}x{n}x{k} tile is too large for {rows}x{columns} waves of {}: {summary}", target.gpu
    )
}

/// The kernel's arguments, and the workgroup's share of the work.
struct Problem {
    a: Array,
    b: Array,
    c: Array,
    d: Array,
    /// M, N and K.
    sizes: [Expr; 3],
    alpha: Expr,
    beta: Expr,
    /// The first row and the first column of the tile.
    corner: [Expr; 2],
}

impl Problem {
    fn declare(builder: &mut Builder, plan: &Plan) -> Result<Problem> {
        let problem = Problem {
            a: builder.array("a", plan.element, Access::Read)?,
            b: builder.array("b", plan.element, Access::Read)?,
            c: builder.array("c", plan.element, Access::Read)?,
            d: builder.array("d", plan.element, Access::Write)?,
            sizes: [
                builder.parameter("m", Type::U32)?,
                builder.parameter("n", Type::U32)?,
                builder.parameter("k", Type::U32)?,
            ],
            alpha: builder.parameter("alpha", Type::F32)?,
            beta: builder.parameter("beta", Type::F32)?,
            corner: [0, 1].map(|side| builder.workgroup_id(side) * plan.tile[side as usize]),
        };
        let ([m, n, _], [tile_m, tile_n, _]) = (&problem.sizes, plan.tile);
        let workitems = [m.div_ceil(tile_m) * plan.threads, n.div_ceil(tile_n)];
        builder.set_grid(&workitems, &[plan.threads, 1])?;
        builder.require(m.le((u32::MAX / plan.threads).saturating_mul(tile_m)))?;
        builder.require(n.le((MAX_GROUPS_Y * tile_n).min(plan.longest_row(tile_m))))?;
        for side in [0, 1] {
            let [rows, columns] = plan.stored_dimensions(side);
            builder.require(problem.sizes[columns].le(plan.longest_row(plan.tile[rows])))?;
        }
        Ok(problem)
    }

    /// The rows (side 0) or columns (side 1) of D from the tile's corner on.
    fn left(&self, side: usize) -> Expr {
        &self.sizes[side] - &self.corner[side]
    }
}

/// The main loop.
fn multiply(builder: &mut Builder, plan: &Plan, problem: &Problem) -> Result<Product> {
    let depth_left = builder.compute(&problem.sizes[2])?;
    let slices = [
        Staging::new(builder, plan, problem, 0, &depth_left)?,
        Staging::new(builder, plan, problem, 1, &depth_left)?,
    ];
    let product = Product::new(builder, plan)?;
    let reader = product.reader(builder, plan, &slices)?;
    let prefetch = |builder: &mut Builder| {
        builder.if_then(depth_left.not_equals(0), |builder| {
            slices.iter().try_for_each(|slice| slice.fetch(builder))
        })
    };
    prefetch(builder)?;
    builder.while_loop(depth_left.not_equals(0), |builder| {
        builder.comment("Put the fetched slices into the LDS.")?;
        let [a, b] = slices
            .each_ref()
            .map(|slice| builder.stream(|it| slice.publish(it)));
        builder.schedule(plan.policy, [a?, b?])?;
        builder.barrier()?;
        builder.comment("Fetch the next slices.")?;
        builder.assign(&depth_left, &depth_left - depth_left.min(plan.tile[2]))?;
        prefetch(builder)?;
        builder.comment("Multiply.")?;
        product.add_slices(builder, plan, &reader)?;
        builder.barrier()
    })?;
    // The last trip fetches nothing. Saying so spares the epilogue a wait for each register.
    builder.wait_for_memory()?;
    Ok(product)
}
