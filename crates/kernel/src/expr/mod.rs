//! Typed expressions: immutable trees that the host can evaluate and a kernel can compute.
//!
//! Operators cannot return errors, so a mistake makes an invalid expression, which spreads to all
//! that is built on it and is reported where it is used. Construction leaves only a small core:
//! narrow arithmetic is done in 32 bits, and a cast becomes a chain of the few that GPUs have.

mod cast;
mod division;
mod evaluate;
mod expand;
mod methods;
mod operator;
mod simplify;
mod text;
mod typing;

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use arrayvec::ArrayVec;
use foldhash::HashMap;
use foldhash::fast::FixedState;

pub(crate) use division::Magic;
pub(crate) use expand::{Expansion, Extras};
pub(crate) use operator::Operator;

use crate::error::{Error, Result, check_name, error};
use crate::registers::{Class, View};
use crate::{Type, Value, Var};

/// Passes over a tree recurse, so its depth is bounded.
const MAX_DEPTH: u16 = 200;
/// The most operations, counting a shared part each time that it appears.
const MAX_SIZE: u32 = 1 << 22;
/// Rewriting a smaller tree again is quicker than looking it up.
const WORTH_REMEMBERING: u32 = 16;

/// When an expression's value is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    /// While the kernel is built.
    Constant,
    /// On the host, at launch.
    Launch,
    /// In the kernel, with one value for the wave: it can live in SGPRs.
    Uniform,
    /// In the kernel, with a value for each lane.
    Varying,
}

/// A value that the hardware gives a wave, for dimension 0, 1 or 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Builtin {
    WorkgroupId(u8),
    WorkitemId(u8),
    WorkgroupSize(u8),
    Lane,
}

pub(crate) type Operands = ArrayVec<Expr, 4>;

#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Constant(Value),
    /// A constant written as a bare number, which takes the type of what it meets.
    Literal(Value),
    Parameter(Box<str>),
    /// A kernel argument, with how the host computes it.
    Argument(Box<str>, Expr),
    Builtin(Builtin),
    Register(View),
    Tag(u32),
    Slot(u32),
    Apply(Operator, Operands),
    Invalid(Box<str>),
}

struct Node {
    kind: Kind,
    ty: Type,
    stage: Stage,
    depth: u16,
    size: u32,
    complexity: u32,
    hash: u64,
}

/// A typed expression, built with Rust's operators and the methods below.
///
/// Both sides of an operator have one type; a bare number takes the type of the other side.
/// Integers wrap round, and a shift count is taken modulo the width. Building an expression
/// emits no code. `==` tells whether two trees are identical; [`equals`](Self::equals) is the
/// comparison that a kernel makes.
#[derive(Clone)]
pub struct Expr(Arc<Node>);

impl Expr {
    fn leaf(kind: Kind, ty: Type, stage: Stage) -> Expr {
        Expr::node(kind, ty, stage, (0, 0, 0))
    }

    fn node(kind: Kind, ty: Type, stage: Stage, measures: (u16, u32, u32)) -> Expr {
        let (depth, size, complexity) = measures;
        let hash = FixedState::default().hash_one((&kind, ty));
        Expr(Arc::new(Node {
            kind,
            ty,
            stage,
            depth,
            size,
            complexity,
            hash,
        }))
    }

    /// A constant of exactly this type.
    pub fn constant(value: impl Into<Value>) -> Expr {
        let value = value.into();
        Expr::leaf(Kind::Constant(value), value.ty(), Stage::Constant)
    }

    /// A value that is given at launch. A kernel declares its own with
    /// [`Builder::parameter`](crate::Builder::parameter).
    pub fn parameter(name: &str, ty: Type) -> Expr {
        match check_name("a parameter", name) {
            Ok(()) => Expr::any_parameter(name, ty),
            Err(cause) => Expr::invalid(cause),
        }
    }

    /// A parameter of a kernel from another source, whose name need not be an identifier.
    pub(crate) fn any_parameter(name: &str, ty: Type) -> Expr {
        Expr::leaf(Kind::Parameter(name.into()), ty, Stage::Launch)
    }

    /// Whatever has this tag in the kernel's [`Tags`](crate::Tags) when the expression is computed.
    pub fn tag(tag: u32, ty: Type) -> Expr {
        Expr::leaf(Kind::Tag(tag), ty, Stage::Varying)
    }

    /// A gap for [`fill`](Self::fill).
    pub fn slot(position: u32, ty: Type) -> Expr {
        Expr::leaf(Kind::Slot(position), ty, Stage::Varying)
    }

    pub(crate) fn integer(ty: Type, number: impl Into<i128>) -> Expr {
        Expr::constant(Value::from_integer(ty, number.into()))
    }

    pub(crate) fn argument(name: &str, definition: Expr) -> Expr {
        let ty = definition.known_type();
        Expr::leaf(Kind::Argument(name.into(), definition), ty, Stage::Launch)
    }

    pub(crate) fn builtin(builtin: Builtin) -> Expr {
        let stage = match builtin {
            Builtin::WorkgroupId(_) | Builtin::WorkgroupSize(_) => Stage::Uniform,
            Builtin::WorkitemId(_) | Builtin::Lane => Stage::Varying,
        };
        Expr::leaf(Kind::Builtin(builtin), Type::U32, stage)
    }

    pub(crate) fn register(view: View, ty: Type) -> Expr {
        let stage = match view.class() {
            Class::Scalar => Stage::Uniform,
            _ => Stage::Varying,
        };
        Expr::leaf(Kind::Register(view), ty, stage)
    }

    #[cold]
    pub(crate) fn invalid(message: impl std::fmt::Display) -> Expr {
        let kind = Kind::Invalid(message.to_string().into());
        Expr::leaf(kind, Type::U32, Stage::Constant)
    }

    /// A node whose types are known to fit.
    pub(crate) fn apply(
        operator: Operator,
        ty: Type,
        operands: impl IntoIterator<Item = Expr>,
    ) -> Expr {
        let operands: Operands = operands.into_iter().collect();
        let (mut depth, mut size, mut complexity) = (1, 1, operator.cost(ty));
        let mut stage = Stage::Constant;
        for operand in &operands {
            if let Kind::Invalid(_) = operand.kind() {
                return operand.clone();
            }
            depth = depth.max(operand.0.depth + 1);
            size += operand.0.size;
            complexity += operand.0.complexity;
            stage = stage.max(operand.0.stage);
        }
        if depth > MAX_DEPTH || size > MAX_SIZE {
            return Expr::invalid(format_args!(
                "an expression is more than {MAX_DEPTH} deep or has more than {MAX_SIZE} \
                 operations; compute a part of it first"
            ));
        }
        // Each GPU has its own 8-bit floats, so only it can convert them.
        let converts = matches!(operator, Operator::Cast | Operator::CastStochastic);
        let is_fp8 = ty.is_fp8() || operands[0].known_type().is_fp8();
        if converts && is_fp8 {
            stage = stage.max(Stage::Uniform);
        }
        let kind = Kind::Apply(operator, operands);
        Expr::node(kind, ty, stage, (depth, size, complexity))
    }

    /// Its type, or the mistake that was made in building it.
    pub fn ty(&self) -> Result<Type> {
        match self.kind() {
            Kind::Invalid(message) => Err(error!(Expression, "{message}")),
            _ => Ok(self.0.ty),
        }
    }

    /// When its value is known.
    pub fn stage(&self) -> Stage {
        self.0.stage
    }

    /// Roughly how many instructions it takes.
    pub fn complexity(&self) -> u32 {
        self.0.complexity
    }

    /// This expression with each [`slot`](Self::slot) replaced by the value at its position.
    pub fn fill(&self, values: &[Expr]) -> Result<Expr> {
        self.rewrite(&mut |part| match part.kind() {
            Kind::Slot(position) => match values.get(*position as usize) {
                Some(value) => value.expect_type(part.known_type()),
                None => Err(error!(Expression, "no value is given for slot {position}")),
            },
            _ => Ok(part),
        })
    }

    /// This expression with each kernel argument replaced by how the host computes it.
    pub fn over_parameters(&self) -> Expr {
        self.rewrite_all(|part| match part.kind() {
            Kind::Argument(_, definition) => definition.clone(),
            _ => part,
        })
    }

    #[inline]
    pub(crate) fn kind(&self) -> &Kind {
        &self.0.kind
    }

    /// Its type, with a stand-in if it is invalid.
    #[inline]
    pub(crate) fn known_type(&self) -> Type {
        self.0.ty
    }

    pub(crate) fn size(&self) -> u32 {
        self.0.size
    }

    #[inline]
    pub(crate) fn operands(&self) -> &[Expr] {
        match self.kind() {
            Kind::Apply(_, operands) => operands,
            _ => &[],
        }
    }

    /// Its operands, if it applies this operator.
    #[inline]
    pub(crate) fn operands_of<const N: usize>(&self, wanted: Operator) -> Option<&[Expr; N]> {
        match self.kind() {
            Kind::Apply(operator, operands) if *operator == wanted => operands[..].try_into().ok(),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn as_constant(&self) -> Option<Value> {
        match self.kind() {
            Kind::Constant(value) | Kind::Literal(value) => Some(*value),
            _ => None,
        }
    }

    /// Whether `test` holds for it or for any of its parts.
    pub(crate) fn contains(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self) || self.operands().iter().any(|operand| operand.contains(test))
    }

    /// The same node over other operands, or itself if none changes.
    pub(crate) fn map_operands(&self, mut map: impl FnMut(&Expr) -> Result<Expr>) -> Result<Expr> {
        let Kind::Apply(operator, operands) = self.kind() else {
            return Ok(self.clone());
        };
        let mut mapped = Operands::new();
        let mut changed = false;
        for operand in operands {
            let new = map(operand)?;
            changed |= !Arc::ptr_eq(&new.0, &operand.0);
            mapped.push(new);
        }
        Ok(match changed {
            true => Expr::apply(*operator, self.0.ty, mapped),
            false => self.clone(),
        })
    }

    /// Applies `rule` to every part, from the leaves up.
    pub(crate) fn rewrite(&self, rule: &mut impl FnMut(Expr) -> Result<Expr>) -> Result<Expr> {
        let rewritten = self.rewrite_shared(rule, &mut HashMap::default())?;
        rewritten.ty()?;
        Ok(rewritten)
    }

    fn rewrite_shared(
        &self,
        rule: &mut impl FnMut(Expr) -> Result<Expr>,
        done: &mut HashMap<*const Node, Expr>,
    ) -> Result<Expr> {
        let remembers = self.0.size >= WORTH_REMEMBERING;
        if remembers && let Some(known) = done.get(&Arc::as_ptr(&self.0)) {
            return Ok(known.clone());
        }
        let rebuilt = self.map_operands(|operand| operand.rewrite_shared(rule, done))?;
        let rewritten = rule(rebuilt)?;
        if remembers {
            done.insert(Arc::as_ptr(&self.0), rewritten.clone());
        }
        Ok(rewritten)
    }

    /// [`rewrite`](Self::rewrite) with a rule that cannot fail.
    pub(crate) fn rewrite_all(&self, rule: impl Fn(Expr) -> Expr) -> Expr {
        self.rewrite(&mut |part| Ok(rule(part))).into()
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Expr) -> bool {
        let (left, right) = (&self.0, &other.0);
        Arc::ptr_eq(left, right)
            || (left.hash == right.hash && left.ty == right.ty && left.kind == right.kind)
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl From<std::result::Result<Expr, Error>> for Expr {
    fn from(result: Result<Expr>) -> Expr {
        result.unwrap_or_else(Expr::invalid)
    }
}

impl From<&Expr> for Expr {
    fn from(expr: &Expr) -> Expr {
        expr.clone()
    }
}

impl From<&Var> for Expr {
    fn from(var: &Var) -> Expr {
        Expr::clone(var)
    }
}

impl From<Var> for Expr {
    fn from(var: Var) -> Expr {
        Expr::clone(&var)
    }
}

impl From<Value> for Expr {
    fn from(value: Value) -> Expr {
        Expr::constant(value)
    }
}

macro_rules! literals {
    ($($rust:ty),*) => {$(
        /// A bare number, which takes the type of what it meets.
        impl From<$rust> for Expr {
            fn from(number: $rust) -> Expr {
                let value = Value::from(number);
                Expr::leaf(Kind::Literal(value), value.ty(), Stage::Constant)
            }
        }
    )*};
}

literals!(bool, i32, u32, i64, u64, f32, f64);
