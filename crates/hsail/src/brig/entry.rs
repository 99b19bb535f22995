//! The entries of `hsa_code`: directives, and the instructions between them.

use super::instruction::Instruction;
use super::wire::{CodeOffset, DataOffset, Kinded, OperandOffset, Reader, Wire, kinds, records};
use crate::types::Type;
use crate::vocabulary::{
    Alignment, Allocation, ControlKind, Linkage, Model, Profile, Round, Segment,
};

kinds! {
    /// A directive or an instruction.
    Entry {
        /// Filler, which a tool leaves where it removed something.
        0x0000 Nothing,
        0x1000 ArgBlockEnd,
        0x1001 ArgBlockStart,
        0x1002 Comment(text: DataOffset),
        0x1003 Control(control: Control),
        0x1004 Extension(name: DataOffset),
        0x1005 Fbarrier(fbarrier: Fbarrier),
        0x1006 Function(function: Executable),
        0x1007 IndirectFunction(function: Executable),
        0x1008 Kernel(kernel: Executable),
        0x1009 Label(name: DataOffset),
        0x100a Loc(loc: Loc),
        0x100b Header(header: Header),
        0x100c Pragma(operands: DataOffset),
        0x100d Signature(signature: Executable),
        0x100e Variable(variable: Variable),
    } else Instruction
}

/// The flag of a definition, as opposed to a declaration.
pub const DEFINITION: u8 = 1;
/// The flag of a variable that never changes.
pub const CONSTANT: u8 = 2;

records! {
    /// The `module` directive.
    Header {
        name: DataOffset,
        major: u32,
        minor: u32,
        profile: Profile,
        model: Model,
        round: Round,
    }

    /// A promise or a request to the finalizer.
    Control {
        kind: ControlKind,
        operands: DataOffset,
    }

    /// A kernel, a function or a signature. Its outputs, its inputs and its body follow it.
    Executable {
        name: DataOffset,
        output_count: u16,
        input_count: u16,
        first_input: CodeOffset,
        body: CodeOffset,
        end: CodeOffset,
        flags: u8,
        linkage: Linkage,
    }

    /// A barrier for some of a work-group's waves.
    Fbarrier {
        name: DataOffset,
        flags: u8,
        linkage: Linkage,
    }

    /// A place in the source that the HSAIL was compiled from.
    Loc {
        file: DataOffset,
        line: u32,
        column: u32,
    }

    /// A variable or a formal argument.
    Variable {
        name: DataOffset,
        initializer: OperandOffset,
        data_type: Type,
        segment: Segment,
        alignment: Alignment,
        /// The number of elements; zero for a scalar and for an array of unstated length.
        length: u64,
        flags: u8,
        linkage: Linkage,
        allocation: Allocation,
    }
}

impl Variable {
    /// Whether it is an array whose length is not stated.
    pub fn is_flexible(&self) -> bool {
        self.data_type.is_array() && self.length == 0
    }

    /// Its size, unless that is too large to count.
    pub fn bytes(&self) -> Option<u64> {
        let element = self.data_type.bytes() as u64;
        element.checked_mul(self.length.max(1))
    }
}

impl ControlKind {
    /// How many operands it has.
    pub fn operand_count(self) -> usize {
        match self {
            ControlKind::GRID | ControlKind::GROUP => 3,
            ControlKind::WHOLE_GROUPS => 0,
            _ => 1,
        }
    }

    /// The type of its operands.
    pub fn operand_type(self) -> Type {
        match self {
            ControlKind::GRID | ControlKind::MAX_GRID => Type::U64,
            _ => Type::U32,
        }
    }

    /// Whether its operands count work-items, so that they are positive and may be `WAVESIZE`.
    pub fn counts_work_items(self) -> bool {
        matches!(
            self,
            ControlKind::GRID | ControlKind::GROUP | ControlKind::MAX_GRID | ControlKind::MAX_GROUP
        )
    }
}

impl Entry {
    pub fn executable(&self) -> Option<&Executable> {
        match self {
            Entry::Function(executable)
            | Entry::IndirectFunction(executable)
            | Entry::Kernel(executable)
            | Entry::Signature(executable) => Some(executable),
            _ => None,
        }
    }

    /// Whether it is a function of either kind.
    pub fn is_function(&self) -> bool {
        matches!(self, Entry::Function(_) | Entry::IndirectFunction(_))
    }

    /// Whether it may stand anywhere, because it does not change the meaning.
    pub fn is_annotation(&self) -> bool {
        matches!(
            self,
            Entry::Nothing | Entry::Comment(_) | Entry::Loc(_) | Entry::Pragma(_)
        )
    }

    /// The name that it declares.
    pub fn name(&self) -> Option<DataOffset> {
        match self {
            Entry::Fbarrier(Fbarrier { name, .. })
            | Entry::Header(Header { name, .. })
            | Entry::Label(name)
            | Entry::Variable(Variable { name, .. }) => Some(*name),
            _ => Some(self.executable()?.name),
        }
    }

    /// The linkage and the flags of what can be declared apart from its definition.
    fn qualifiers(&self) -> Option<(Linkage, u8)> {
        match self {
            Entry::Fbarrier(fbarrier) => Some((fbarrier.linkage, fbarrier.flags)),
            Entry::Variable(variable) => Some((variable.linkage, variable.flags)),
            _ => self.executable().map(|it| (it.linkage, it.flags)),
        }
    }

    pub fn linkage(&self) -> Option<Linkage> {
        self.qualifiers().map(|(linkage, _)| linkage)
    }

    /// Whether it was written with `decl`.
    pub fn is_declaration(&self) -> bool {
        let qualifiers = self.qualifiers();
        qualifiers.is_some_and(|(_, flags)| flags & DEFINITION == 0)
    }

    /// Whether it is a kernel or a function with its code.
    pub fn has_body(&self) -> bool {
        (self.is_function() || matches!(self, Entry::Kernel(_))) && !self.is_declaration()
    }

    /// Whether both are variables, or both kernels, and so on.
    pub fn is_same_kind(&self, other: &Entry) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    /// What a message calls it.
    pub fn noun(&self) -> &'static str {
        match self {
            Entry::Nothing | Entry::Comment(_) | Entry::Loc(_) | Entry::Pragma(_) => {
                "an annotation"
            }
            Entry::ArgBlockStart | Entry::ArgBlockEnd => "an arg block",
            Entry::Control(_) => "a control directive",
            Entry::Extension(_) => "an extension directive",
            Entry::Fbarrier(_) => "an fbarrier",
            Entry::Function(_) => "a function",
            Entry::IndirectFunction(_) => "an indirect function",
            Entry::Kernel(_) => "a kernel",
            Entry::Label(_) => "a label",
            Entry::Header(_) => "the module header",
            Entry::Signature(_) => "a signature",
            Entry::Variable(_) => "a variable",
            Entry::Instruction(_) => "an instruction",
        }
    }
}
