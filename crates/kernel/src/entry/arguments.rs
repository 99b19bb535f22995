//! Declaring arguments.

use super::MAX_KERNARG_SIZE;
use super::shape::for_the_host;
use crate::error::{Result, bail, check_name, error};
use crate::expr::Kind;
use crate::{Access, Argument, Array, Builder, Expr, Type};

impl Argument {
    /// An argument that the host computes as `value`, for [`Builder::add_argument`].
    pub fn new(name: &str, value: impl Into<Expr>) -> Argument {
        let value = value.into();
        let ty = value.known_type();
        Argument {
            element: None,
            name: name.to_owned(),
            aliases: Vec::new(),
            ty,
            access: Access::default(),
            value,
            offset: 0,
            size: ty.bytes(),
        }
    }

    fn reference(&self) -> Expr {
        Expr::argument(&self.name, self.value.clone())
    }
}

impl Builder {
    /// Declares a value that each launch gives, as the next argument.
    pub fn parameter(&mut self, name: &str, ty: Type) -> Result<Expr> {
        self.add_argument(Argument::new(name, Expr::parameter(name, ty)))
    }

    /// Declares a pointer to `element`s in global memory, as the next argument.
    pub fn array(&mut self, name: &str, element: Type, access: Access) -> Result<Array> {
        let pointer = Argument::new(name, Expr::parameter(name, Type::Pointer));
        let pointer = self.add_argument(Argument {
            access,
            element: Some(element),
            ..pointer
        })?;
        Ok(Array::global(pointer, element))
    }

    /// Adds an argument after the last, aligned to its type. If an earlier one has an equivalent
    /// value, the name becomes an alias of that one instead.
    pub fn add_argument(&mut self, argument: Argument) -> Result<Expr> {
        let mut argument = self.admit(argument)?;
        let twin = self
            .options
            .merge_arguments
            .then(|| self.equivalent(&argument.value));
        if let Some(index) = twin.flatten() {
            let twin = &mut self.description.arguments[index];
            twin.aliases.push(argument.name);
            twin.aliases.append(&mut argument.aliases);
            if twin.access != argument.access {
                twin.access = Access::ReadWrite;
            }
            return Ok(twin.reference());
        }
        let end = self.description.arguments_end();
        argument.offset = end.next_multiple_of(argument.ty.bytes());
        self.push_argument(argument)
    }

    /// Adds an argument at `offset`, in bytes. No argument is moved after this.
    pub fn add_argument_at(&mut self, offset: u32, argument: Argument) -> Result<Expr> {
        let Argument { name, ty, size, .. } = &argument;
        let end = offset.saturating_add(*size);
        let meets = |other: &&Argument| other.offset < end && offset < other.offset + other.size;
        if let Some(other) = self.description.arguments.iter().find(meets) {
            bail!(
                Usage,
                "`{name}` at offset {offset} overlaps `{}`",
                other.name
            );
        }
        if !offset.is_multiple_of(ty.bytes()) {
            bail!(
                Usage,
                "`{name}` is a {ty}, so it cannot be at offset {offset}"
            );
        }
        let argument = self.admit(Argument { offset, ..argument })?;
        self.entry.has_fixed_layout = true;
        self.push_argument(argument)
    }

    fn admit(&self, argument: Argument) -> Result<Argument> {
        let Argument { name, ty, size, .. } = &argument;
        self.entry.check_declaring("an argument")?;
        for name in argument.aliases.iter().chain([name]) {
            check_name("an argument", name)?;
            if self.description.argument(name).is_some() {
                bail!(Usage, "there is an argument `{name}` already");
            }
        }
        let value = for_the_host(&argument.value, *ty)?;
        if ty.bits() > 64 || *size < ty.bytes() {
            bail!(
                Usage,
                "`{name}` cannot be a {ty} of {size} bytes; values have up to 64 bits"
            );
        }
        Ok(Argument { value, ..argument })
    }

    fn push_argument(&mut self, argument: Argument) -> Result<Expr> {
        if argument.offset.saturating_add(argument.size) > MAX_KERNARG_SIZE {
            bail!(
                Usage,
                "`{}` ends past byte {MAX_KERNARG_SIZE}",
                argument.name
            );
        }
        self.entry.has_derived_arguments |= !matches!(argument.value.kind(), Kind::Parameter(_));
        let reference = argument.reference();
        self.description.arguments.push(argument);
        Ok(reference)
    }

    /// The argument that has this name or alias.
    pub fn argument(&self, name: &str) -> Result<Expr> {
        Ok(self.description.arguments[self.argument_index(name)?].reference())
    }

    pub(super) fn argument_index(&self, name: &str) -> Result<usize> {
        let unknown = || {
            error!(
                Usage,
                "`{}` has no argument `{name}`", self.description.name
            )
        };
        self.description.position(name).ok_or_else(unknown)
    }

    /// The argument whose value is [equivalent](Expr::is_equivalent) to `value`.
    pub fn find_argument(&self, value: &Expr) -> Option<Expr> {
        let index = self.equivalent(value)?;
        Some(self.description.arguments[index].reference())
    }

    fn equivalent(&self, value: &Expr) -> Option<usize> {
        let wanted = value.canonical();
        let mut arguments = self.description.arguments.iter();
        arguments.position(|it| it.ty == wanted.known_type() && it.value.canonical() == wanted)
    }

    /// The argument for `value`, which is added under a name like `hint` if there is none yet.
    pub(super) fn argument_for(&mut self, hint: &str, value: &Expr) -> Result<Expr> {
        match self.find_argument(value) {
            Some(known) => Ok(known),
            None => self.add_argument(Argument::new(&self.unique_argument_name(hint), value)),
        }
    }

    /// `base`, with a number after it if an argument has that name.
    pub fn unique_argument_name(&self, base: &str) -> String {
        let mut name = base.to_owned();
        let mut number = 0;
        while self.description.argument(&name).is_some() {
            number += 1;
            name = format!("{base}_{number}");
        }
        name
    }

    /// Takes all arguments out, so that they can be added again in another order.
    pub fn take_arguments(&mut self) -> Result<Vec<Argument>> {
        self.entry.check_declaring("an argument")?;
        self.entry.has_fixed_layout = false;
        Ok(std::mem::take(&mut self.description.arguments))
    }
}
