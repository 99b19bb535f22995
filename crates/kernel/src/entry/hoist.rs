//! Moving launch-time work to the host, and turning integer division into what a GPU can do.

use crate::error::{Result, bail};
use crate::expr::{Kind, Magic, Operator, Stage};
use crate::{Builder, Expr};

/// The dividend and divisor, if `expr` divides integers.
fn division(expr: &Expr) -> Option<&[Expr; 2]> {
    let operands = expr
        .operands_of(Operator::Div)
        .or(expr.operands_of(Operator::Rem));
    operands.filter(|_| expr.known_type().is_integer())
}

fn needs_the_host(expr: &Expr) -> bool {
    match expr.kind() {
        Kind::Apply(Operator::MagicMultiplier | Operator::MagicShift, _) => true,
        _ => division(expr).is_some_and(|[_, divisor]| divisor.stage() == Stage::Launch),
    }
}

impl Builder {
    /// Declares what `expr` needs from the host, and gives it in terms of those arguments.
    ///
    /// That is: each parameter; each largest launch-time part that divides or is complex enough;
    /// and for each launch-time divisor, a multiplier and a shift. The body then uses them
    /// wherever it meets an equivalent part.
    pub fn hoist(&mut self, expr: impl Into<Expr>) -> Result<Expr> {
        self.entry.check_declaring("work for the host")?;
        let expr = expr.into().simplified();
        expr.ty()?;
        self.hoist_parts(&expr)
    }

    /// Lets the body divide by a launch-time value, at the cost of two arguments.
    pub fn prepare_divisor(&mut self, divisor: impl Into<Expr>) -> Result {
        let divisor = divisor.into();
        let magic = Magic::of(&divisor.cast(divisor.ty()?.widened()));
        self.argument_for("magic_multiplier", &magic.multiplier)?;
        self.argument_for("magic_shift", &magic.shift)?;
        Ok(())
    }

    fn hoist_parts(&mut self, expr: &Expr) -> Result<Expr> {
        if expr.stage() == Stage::Launch {
            let is_complex = expr.complexity() >= self.options.hoist_complexity;
            match expr.kind() {
                Kind::Argument(..) => return Ok(expr.clone()),
                Kind::Parameter(name) => return self.argument_for(name, expr),
                _ if is_complex || expr.contains(&needs_the_host) => {
                    return self.argument_for("hoisted", expr);
                }
                _ => {}
            }
        }
        let hoisted = expr.map_operands(|operand| self.hoist_parts(operand))?;
        if let Some([_, divisor]) = division(expr).filter(|_| needs_the_host(expr)) {
            self.prepare_divisor(divisor)?;
        }
        Ok(hoisted)
    }

    /// `expr` with arguments for its launch-time parts, and with no integer division.
    pub(crate) fn substitute(&self, expr: &Expr) -> Result<Expr> {
        if expr.stage() == Stage::Launch {
            let is_parameter = matches!(expr.kind(), Kind::Parameter(_));
            let is_derived = self.entry.has_derived_arguments && !expr.operands().is_empty();
            let known = (is_parameter || is_derived).then(|| self.find_argument(expr));
            match known.flatten() {
                Some(argument) => return Ok(argument),
                None if is_parameter => bail!(
                    Expression,
                    "the parameter `{expr}` is no argument; declare it with `parameter` or `hoist`"
                ),
                None => {}
            }
        }
        let Some([dividend, divisor]) = division(expr) else {
            return expr.map_operands(|operand| self.substitute(operand));
        };
        let dividend = self.substitute(dividend)?;
        let quotient = self.quotient(&dividend, divisor)?;
        Ok(match expr.operands_of::<2>(Operator::Rem) {
            Some(_) => dividend - quotient * self.substitute(divisor)?,
            None => quotient,
        })
    }

    fn quotient(&self, dividend: &Expr, divisor: &Expr) -> Result<Expr> {
        if let Some(constant) = divisor.as_constant() {
            return Ok(dividend.divided_by_constant(constant));
        }
        let is_launch_time = divisor.stage() == Stage::Launch;
        let magic = Some(Magic::of(divisor)).filter(|_| is_launch_time);
        if let Some(magic) = magic
            && let Some(multiplier) = self.find_argument(&magic.multiplier)
            && let Some(shift) = self.find_argument(&magic.shift)
        {
            return Ok(Magic { multiplier, shift }.divide(dividend));
        }
        if self.options.general_division && !divisor.known_type().is_wide() {
            return Ok(dividend.divided_in_kernel(&self.substitute(divisor)?));
        }
        let way_out = match is_launch_time {
            true => "give it to `prepare_divisor` before the body begins",
            false => "the option `general_division` allows that for 32-bit integers",
        };
        bail!(
            Expression,
            "the kernel would have to divide by `{divisor}`; {way_out}"
        )
    }
}
