//! The kernel builder. `wavesmith.builder` adds the `with` blocks.

mod expr;
mod kernel;
mod matrix;
mod memory;
mod settings;
mod var;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use wavesmith::kernel::{self as core, Access, Class, Request};

pub use self::expr::{Expr, constant};
use self::expr::{Term, checked};
pub use self::kernel::{Kernel, gemm};
pub use self::matrix::MatrixUnit;
pub use self::memory::Array;
use self::settings::parse;
pub use self::var::Var;
use crate::errors::{Outcome, bad_value, one_of};
use crate::options::Keywords;

/// Builds one kernel. First declare its arguments and its grid; what follows is its body.
#[pyclass(subclass, module = "wavesmith._native")]
pub struct Builder {
    /// `None` once it is finished.
    builder: Option<core::Builder>,
    /// An `if_` block has ended, and is closed unless the next thing is its `else_`.
    awaits_else: bool,
}

/// Code that has been generated but not emitted, for `Builder.schedule`.
#[pyclass(module = "wavesmith.builder")]
#[derive(Default)]
pub struct Stream(Option<core::Stream>);

#[pymethods]
impl Stream {
    #[new]
    fn new() -> Stream {
        Stream::default()
    }
}

type Handle<'py> = Bound<'py, Builder>;

/// Does `work` as the next thing in the kernel.
fn with<T>(
    handle: &Handle<'_>,
    work: impl FnOnce(&mut core::Builder) -> core::Result<T>,
) -> Outcome<T> {
    let this = &mut *handle.try_borrow_mut().map_err(PyErr::from)?;
    let builder = this
        .builder
        .as_mut()
        .ok_or_else(|| bad_value("the kernel is finished"))?;
    if std::mem::take(&mut this.awaits_else) {
        builder.end_if()?;
    }
    Ok(work(builder)?)
}

/// The same, for work that gives registers.
fn new_var(
    handle: &Handle<'_>,
    work: impl FnOnce(&mut core::Builder) -> core::Result<core::Var>,
) -> Outcome<Py<Var>> {
    Var::wrap(handle, with(handle, work)?)
}

fn new_expr(
    handle: &Handle<'_>,
    work: impl FnOnce(&mut core::Builder) -> core::Result<core::Expr>,
) -> Outcome<Expr> {
    checked(with(handle, work)?)
}

fn define(
    handle: &Handle<'_>,
    class: Class,
    value: Term,
    ty: Option<&str>,
    count: u32,
) -> Outcome<Py<Var>> {
    let ty = match ty {
        Some(name) => parse(name)?,
        None => value.natural_type()?,
    };
    new_var(handle, |builder| {
        builder.define(Request::new(class, ty).count(count), value)
    })
}

#[pymethods]
impl Builder {
    #[new]
    #[pyo3(signature = (name, target, **options))]
    fn new(name: &str, target: &str, options: Option<&Bound<'_, PyDict>>) -> Outcome<Builder> {
        let (target, options) = settings::read(target, Keywords::new(options)?)?;
        Ok(Builder {
            builder: Some(core::Builder::with_options(name, target, options)?),
            awaits_else: false,
        })
    }

    /// Declare a value that each launch gives, as the next argument.
    fn parameter(slf: &Bound<'_, Self>, name: &str, r#type: &str) -> Outcome<Expr> {
        let ty = parse(r#type)?;
        new_expr(slf, |builder| builder.parameter(name, ty))
    }

    /// Declare a pointer to elements in global memory, as the next argument.
    #[pyo3(signature = (name, r#type, access="read_write"))]
    fn array(slf: &Bound<'_, Self>, name: &str, r#type: &str, access: &str) -> Outcome<Array> {
        let kinds = [
            ("read", Access::Read),
            ("write", Access::Write),
            ("read_write", Access::ReadWrite),
        ];
        let (ty, access) = (parse(r#type)?, one_of(access, &kinds)?);
        Array::make(slf, |builder| builder.array(name, ty, access))
    }

    /// Say how many work-items a launch needs, and a workgroup has, in one to three dimensions.
    fn set_grid(slf: &Bound<'_, Self>, workitems: Vec<Term>, workgroup_size: Vec<u32>) -> Outcome {
        let workitems = Vec::from_iter(workitems.into_iter().map(core::Expr::from));
        with(slf, |builder| builder.set_grid(&workitems, &workgroup_size))
    }

    /// Set a workgroup's size, and leave the number of workgroups to whoever launches the kernel.
    fn set_workgroup_size(slf: &Bound<'_, Self>, size: Vec<u32>) -> Outcome {
        with(slf, |builder| builder.set_workgroup_size(&size))
    }

    /// Make a launch an error unless its parameters meet `condition`.
    fn require(slf: &Bound<'_, Self>, condition: Term) -> Outcome {
        with(slf, |builder| builder.require(condition))
    }

    /// Have the host compute what it can of `value`, divisions above all, as more arguments.
    fn hoist(slf: &Bound<'_, Self>, value: Term) -> Outcome<Expr> {
        new_expr(slf, |builder| builder.hoist(value))
    }

    /// Lanes in a wave.
    #[getter]
    fn wave_size(slf: &Bound<'_, Self>) -> Outcome<u32> {
        with(slf, |builder| Ok(builder.wave_size()))
    }

    /// The work-item's position in the grid.
    #[pyo3(signature = (dimension=0))]
    fn global_id(slf: &Bound<'_, Self>, dimension: u32) -> Outcome<Expr> {
        new_expr(slf, |builder| Ok(builder.global_id(dimension)))
    }

    /// The work-item's position in its workgroup.
    #[pyo3(signature = (dimension=0))]
    fn workitem_id(slf: &Bound<'_, Self>, dimension: u32) -> Outcome<Expr> {
        new_expr(slf, |builder| Ok(builder.workitem_id(dimension)))
    }

    /// The workgroup's position in the grid.
    #[pyo3(signature = (dimension=0))]
    fn workgroup_id(slf: &Bound<'_, Self>, dimension: u32) -> Outcome<Expr> {
        new_expr(slf, |builder| Ok(builder.workgroup_id(dimension)))
    }

    /// The lane's position in its wave.
    fn lane_id(slf: &Bound<'_, Self>) -> Outcome<Expr> {
        new_expr(slf, |builder| Ok(builder.lane_id()))
    }

    /// Compute `value` now, into new registers: scalar ones if all lanes agree on it.
    fn compute(slf: &Bound<'_, Self>, value: Term) -> Outcome<Py<Var>> {
        new_var(slf, |builder| builder.compute(value))
    }

    /// A variable, or `count` of them, with a value for each lane.
    #[pyo3(signature = (value, r#type=None, count=1))]
    fn vector(
        slf: &Bound<'_, Self>,
        value: Term,
        r#type: Option<&str>,
        count: u32,
    ) -> Outcome<Py<Var>> {
        define(slf, Class::Vector, value, r#type, count)
    }

    /// A variable, or `count` of them, with one value for the wave.
    #[pyo3(signature = (value, r#type=None, count=1))]
    fn scalar(
        slf: &Bound<'_, Self>,
        value: Term,
        r#type: Option<&str>,
        count: u32,
    ) -> Outcome<Py<Var>> {
        define(slf, Class::Scalar, value, r#type, count)
    }

    /// A block of the LDS for `count` elements.
    fn lds(slf: &Bound<'_, Self>, r#type: &str, count: u32) -> Outcome<Array> {
        let ty = parse(r#type)?;
        Array::make(slf, |builder| builder.lds(ty, count))
    }

    /// The LDS that a launch adds after the kernel's own, for a `count` that the host computes.
    fn dynamic_lds(slf: &Bound<'_, Self>, r#type: &str, count: Term) -> Outcome<Array> {
        let ty = parse(r#type)?;
        Array::make(slf, |builder| builder.dynamic_lds(ty, count))
    }

    /// Wait for every wave of the workgroup, and for their accesses to the LDS.
    fn barrier(slf: &Bound<'_, Self>) -> Outcome {
        with(slf, core::Builder::barrier)
    }

    /// A barrier that also orders the workgroup's accesses to global memory.
    fn memory_barrier(slf: &Bound<'_, Self>) -> Outcome {
        with(slf, core::Builder::memory_barrier)
    }

    /// The value that one lane has.
    fn read_lane(slf: &Bound<'_, Self>, value: Term, lane: u32) -> Outcome<Py<Var>> {
        new_var(slf, |builder| builder.read_lane(value, lane))
    }

    /// In each lane, the value of the lane whose number differs in the bits of `flipped`.
    fn shuffle_xor(slf: &Bound<'_, Self>, value: Term, flipped: u32) -> Outcome<Py<Var>> {
        new_var(slf, |builder| builder.shuffle_xor(value, flipped))
    }

    /// The "sum", "min" or "max" of `value` over all lanes, which must all be active.
    #[pyo3(signature = (value, how="sum"))]
    fn reduce_wave(slf: &Bound<'_, Self>, value: Term, how: &str) -> Outcome<Py<Var>> {
        type Combine = fn(core::Expr, core::Expr) -> core::Expr;
        let ways: [(_, Combine); _] = [
            ("sum", |left, right| left + right),
            ("min", |left, right| left.min(right)),
            ("max", |left, right| left.max(right)),
        ];
        let combine = one_of(how, &ways)?;
        new_var(slf, |builder| builder.reduce_wave(value, combine))
    }

    /// The GPU's 16 by 16 matrix instruction for inputs of this type, if it has one.
    fn matrix_unit(slf: &Bound<'_, Self>, r#type: &str) -> Outcome<Option<MatrixUnit>> {
        let ty = parse(r#type)?;
        let found = with(slf, |builder| {
            Ok(core::MatrixUnit::find(builder.target(), ty))
        })?;
        Ok(found.map(|unit| MatrixUnit::new(slf, unit)))
    }

    /// One instruction as assembly text, in which each `{}` stands for the next operand.
    #[pyo3(signature = (text, *operands))]
    fn asm(slf: &Bound<'_, Self>, text: &str, operands: Vec<var::Operand>) -> Outcome {
        let operands = Vec::from_iter(operands.into_iter().map(core::Operand::from));
        with(slf, |builder| builder.asm(text, &operands))
    }

    /// A comment in the listing.
    fn comment(slf: &Bound<'_, Self>, text: &str) -> Outcome {
        with(slf, |builder| builder.comment(text))
    }

    /// Fault unless `condition` holds. It is left out unless the option `crash` says how.
    fn assert_(slf: &Bound<'_, Self>, condition: Term, message: &str) -> Outcome {
        with(slf, |builder| builder.assert(condition, message))
    }

    /// Take the lanes where `condition` holds out of the innermost loop.
    fn break_if(slf: &Bound<'_, Self>, condition: Term) -> Outcome {
        with(slf, |builder| builder.break_if(condition))
    }

    /// Emit streams that do not depend on each other, merged by `policy`.
    #[pyo3(signature = (streams, policy="priority"))]
    fn schedule(
        slf: &Bound<'_, Self>,
        streams: Vec<PyRefMut<'_, Stream>>,
        policy: &str,
    ) -> Outcome {
        let policy = parse(policy)?;
        let recorded: Option<Vec<_>> = streams.into_iter().map(|mut one| one.0.take()).collect();
        let recorded =
            recorded.ok_or_else(|| bad_value("a stream is scheduled once, after its block"))?;
        with(slf, |builder| builder.schedule(policy, recorded))
    }

    /// End the kernel, and insert the waits and nops that it needs.
    fn finish(slf: &Bound<'_, Self>) -> Outcome<Kernel> {
        with(slf, |_| Ok(()))?;
        let builder = slf
            .borrow_mut()
            .builder
            .take()
            .expect("`with` has found it");
        Ok(Kernel(slf.py().detach(|| builder.finish())?))
    }

    fn _begin_if(slf: &Bound<'_, Self>, condition: Term) -> Outcome {
        with(slf, |builder| builder.begin_if(condition))
    }

    fn _await_else(slf: &Bound<'_, Self>) -> Outcome {
        with(slf, |_| Ok(()))?;
        slf.borrow_mut().awaits_else = true;
        Ok(())
    }

    fn _begin_else(slf: &Bound<'_, Self>) -> Outcome {
        if !std::mem::take(&mut slf.borrow_mut().awaits_else) {
            return Err(bad_value("`else_` must come right after an `if_` block").into());
        }
        with(slf, core::Builder::begin_else)
    }

    fn _end_if(slf: &Bound<'_, Self>) -> Outcome {
        with(slf, core::Builder::end_if)
    }

    fn _begin_while(slf: &Bound<'_, Self>, condition: Term) -> Outcome {
        with(slf, |builder| builder.begin_while(condition))
    }

    fn _begin_range(slf: &Bound<'_, Self>, start: Term, end: Term, step: Term) -> Outcome<Py<Var>> {
        new_var(slf, |builder| builder.begin_range(start, end, step))
    }

    fn _begin_loop(slf: &Bound<'_, Self>) -> Outcome {
        with(slf, core::Builder::begin_loop)
    }

    fn _end_loop(slf: &Bound<'_, Self>) -> Outcome {
        with(slf, core::Builder::end_loop)
    }

    fn _begin_stream(slf: &Bound<'_, Self>) -> Outcome {
        with(slf, core::Builder::begin_stream)
    }

    fn _end_stream(slf: &Bound<'_, Self>, stream: &mut Stream) -> Outcome {
        stream.0 = Some(with(slf, core::Builder::end_stream)?);
        Ok(())
    }
}
