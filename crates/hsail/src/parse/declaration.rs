//! Variables, fbarriers, kernels, functions and signatures.

use std::ops::Range;

use super::Parser;
use super::scanner::Name;
use crate::brig::{
    CONSTANT, CodeOffset, DEFINITION, Entry, Executable, Fbarrier, Operand, Variable,
};
use crate::fault::{Checked, Rule, require};
use crate::types::Type;
use crate::vocabulary::{Allocation, Linkage, Segment, Vocabulary};

/// What the place of a declaration, and the words before it, say about it.
#[derive(Clone, Copy)]
struct Context {
    sigil: u8,
    linkage: Linkage,
    flags: u8,
    is_formal: bool,
    needs_name: bool,
}

impl Context {
    const LOCAL: Context = Context {
        sigil: b'%',
        linkage: Linkage::FUNCTION,
        flags: DEFINITION,
        is_formal: false,
        needs_name: true,
    };
}

/// The segment in a word like `global_u32`, and the rest.
fn segment_and_type(word: &[u8]) -> Option<(Segment, &[u8])> {
    let end = word.iter().position(|&byte| byte == b'_')?;
    let segment = Segment::from_name(&word[..end])?;
    Some((segment, &word[end + 1..]))
}

fn starts_variable(word: &[u8]) -> bool {
    matches!(word, b"alloc" | b"align" | b"const") || segment_and_type(word).is_some()
}

impl<'a> Parser<'a> {
    /// A declaration or a definition at module scope.
    pub(super) fn declaration(&mut self) -> Checked {
        let start = self.scanner.start();
        let is_declaration = self.scanner.eat_keyword("decl")?;
        let is_public = self.scanner.eat_keyword("prog")?;
        let mut context = Context {
            sigil: b'&',
            linkage: if is_public {
                Linkage::PROGRAM
            } else {
                Linkage::MODULE
            },
            flags: if is_declaration { 0 } else { DEFINITION },
            ..Context::LOCAL
        };
        if self.scanner.eat_keyword("kernel")? {
            self.executable(Entry::Kernel, context)?;
        } else if self.scanner.eat_keyword("function")? {
            self.executable(Entry::Function, context)?;
        } else if self.scanner.eat_keyword("indirect")? {
            if !self.scanner.eat_keyword("function")? {
                return Err(self.scanner.unexpected("`function`"));
            }
            self.executable(Entry::IndirectFunction, context)?;
        } else if self.scanner.eat_keyword("signature")? {
            require!(
                !is_declaration && !is_public,
                Name,
                start..self.scanner.position,
                "a signature takes neither `decl` nor `prog`"
            );
            (context.linkage, context.needs_name) = (Linkage::NONE, false);
            self.executable(Entry::Signature, context)?;
        } else if !self.data_declaration(context)? {
            let expected = "a directive, a variable, a kernel or a function";
            return Err(self.scanner.unexpected(expected));
        }
        self.scanner.expect(b';')
    }

    /// Reads a variable or an fbarrier of a body, if one comes next.
    pub(super) fn local_declaration(&mut self) -> Checked<bool> {
        let is_there = self.data_declaration(Context::LOCAL)?;
        if is_there {
            self.scanner.expect(b';')?;
        }
        Ok(is_there)
    }

    fn data_declaration(&mut self, context: Context) -> Checked<bool> {
        if self.scanner.eat_keyword("fbarrier")? {
            let name = self.scanner.name(&[context.sigil])?;
            let fbarrier = Fbarrier {
                name: self.builder.add_bytes(name.text),
                flags: context.flags,
                linkage: context.linkage,
            };
            self.add_named(&Entry::Fbarrier(fbarrier), name);
        } else if starts_variable(self.scanner.peek_word()) {
            self.variable(context)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub(super) fn add_named(&mut self, entry: &Entry, name: Name<'a>) -> CodeOffset {
        let offset = self.add_entry(entry, name.place());
        self.names.define(name.text, offset, &self.builder);
        offset
    }

    fn executable(&mut self, kind: fn(Executable) -> Entry, context: Context) -> Checked {
        let name = self.scanner.name(b"&")?;
        let mut executable = Executable {
            name: self.builder.add_bytes(name.text),
            flags: context.flags,
            linkage: context.linkage,
            ..Executable::default()
        };
        let entry = kind(executable);
        let offset = self.add_named(&entry, name);
        let has_body = context.flags == DEFINITION && !matches!(entry, Entry::Signature(_));
        let formal = Context {
            linkage: if has_body {
                Linkage::FUNCTION
            } else {
                Linkage::NONE
            },
            is_formal: true,
            needs_name: context.needs_name,
            ..Context::LOCAL
        };
        if has_body {
            self.names.enter_body();
        }
        if !matches!(entry, Entry::Kernel(_)) {
            executable.output_count = self.formal_arguments(formal)?;
        }
        executable.first_input = self.builder.next_entry();
        executable.input_count = self.formal_arguments(formal)?;
        executable.body = self.builder.next_entry();
        if has_body {
            self.scanner.expect(b'{')?;
            self.body(self.scanner.position - 1)?;
            let labels = self.names.leave_body(&mut self.builder);
            self.faults.note(labels);
        }
        executable.end = self.builder.next_entry();
        self.builder.replace_entry(offset, &kind(executable));
        Ok(())
    }

    fn formal_arguments(&mut self, context: Context) -> Checked<u16> {
        let start = self.scanner.start();
        self.scanner.expect(b'(')?;
        if self.scanner.eat(b')') {
            return Ok(0);
        }
        let count = self.list(|parser| parser.variable(context))?.len();
        self.scanner.expect(b')')?;
        let too_many =
            |_| Rule::Variable.broken(start..start + 1, "BRIG has room for 65,535 arguments");
        u16::try_from(count).map_err(too_many)
    }

    fn variable(&mut self, context: Context) -> Checked {
        let (mut variable, type_place) = self.qualified_type(context)?;
        let name = match context.needs_name || self.scanner.peek() == Some(context.sigil) {
            true => Some(self.scanner.name(&[context.sigil])?),
            false => None,
        };
        variable.name = self.builder.add_bytes(name.map_or(b"", |name| name.text));
        if self.scanner.eat(b'[') {
            variable.data_type = variable.data_type.array();
            let start = self.scanner.start();
            if self.scanner.peek() != Some(b']') {
                variable.length = self.scanner.integer()?;
                let place = start..self.scanner.position;
                require!(
                    variable.length > 0,
                    Variable,
                    place,
                    "an array needs at least one element"
                );
            }
            self.scanner.expect(b']')?;
        }
        if self.scanner.eat(b'=') {
            self.initialize(&mut variable)?;
        }
        match name {
            Some(name) => self.add_named(&Entry::Variable(variable), name),
            None => self.add_entry(&Entry::Variable(variable), type_place),
        };
        Ok(())
    }

    /// All of a variable that comes before its name, and the place of its type.
    fn qualified_type(&mut self, context: Context) -> Checked<(Variable, Range<usize>)> {
        let start = self.scanner.start();
        let is_per_agent = self.scanner.eat_keyword("alloc")?;
        if is_per_agent {
            self.scanner.expect(b'(')?;
            if !self.scanner.eat_keyword("agent")? {
                return Err(self.scanner.unexpected("`agent`"));
            }
            self.scanner.expect(b')')?;
        }
        let is_aligned = self.scanner.eat_keyword("align")?;
        let alignment = is_aligned.then(|| self.scanner.alignment()).transpose()?;
        let constant = if self.scanner.eat_keyword("const")? {
            CONSTANT
        } else {
            0
        };
        let word = self.scanner.peek_word();
        let place = self.scanner.position..self.scanner.position + word.len();
        let parts = segment_and_type(word)
            .and_then(|(segment, rest)| Some((segment, Type::from_name(rest)?)));
        let Some((segment, data_type)) = parts else {
            return Err(self
                .scanner
                .unexpected("a segment and a type, such as `global_u32`"));
        };
        self.scanner.finish_token(word.len())?;
        require!(
            !is_per_agent || segment != Segment::READONLY,
            Variable,
            start..place.end,
            "a readonly variable takes no `alloc`: each agent always has its own"
        );
        let variable = Variable {
            data_type,
            segment,
            alignment: alignment.unwrap_or(data_type.natural_alignment()),
            flags: context.flags | constant,
            linkage: match segment {
                Segment::ARG if context.linkage == Linkage::FUNCTION && !context.is_formal => {
                    Linkage::ARG
                }
                _ => context.linkage,
            },
            allocation: match segment {
                _ if context.is_formal => Allocation::AUTOMATIC,
                _ if is_per_agent => Allocation::AGENT,
                _ => segment.usual_allocation(),
            },
            ..Variable::default()
        };
        Ok((variable, place))
    }

    /// Reads the initializer, which gives an array its length if none is stated.
    fn initialize(&mut self, variable: &mut Variable) -> Checked {
        let is_array = variable.data_type.is_array();
        let wanted = if is_array {
            Type::NONE
        } else {
            variable.data_type
        };
        variable.initializer = self.initializer(wanted)?;
        if variable.is_flexible() {
            let brig = self.builder.view();
            let constant: Operand = brig.operand(variable.initializer);
            let length = brig.constant_size(constant) / variable.data_type.bytes() as u64;
            variable.length = length.max(1);
        }
        Ok(())
    }
}
