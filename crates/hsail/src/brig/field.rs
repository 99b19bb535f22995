//! The types and modifiers that an instruction can have.

use crate::types::Type;
use crate::vocabulary::{
    Alignment, Compare, Const, Ftz, Geometry, ImageQuery, MemoryOrder, MemoryScope, NoNull,
    Operation, Pack, Round, SamplerQuery, Segment, Vector, Vocabulary, Width,
};

/// A row is a field, its key in the instruction table, its noun in messages, and its words.
macro_rules! fields {
    ($($field:ident $key:literal $noun:literal $($words:ident)?,)+) => {
        /// A type or a modifier. An instruction that fits no form is faulted for the first of
        /// these that rules the forms out.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Field {
            $($field,)+
        }

        impl Field {
            pub const ALL: &[Field] = &[$(Field::$field,)+];

            /// Its name in the instruction table.
            pub fn key(self) -> &'static str {
                match self {
                    $(Field::$field => $key,)+
                }
            }

            /// What a message calls it.
            pub fn noun(self) -> &'static str {
                match self {
                    $(Field::$field => $noun,)+
                }
            }

            /// The word for one of its values.
            pub fn name_of(self, value: u8) -> Option<&'static str> {
                match self {
                    $(Field::$field => None$(.or($words(value).name()))?,)+
                }
            }

            /// The value that `word` stands for.
            #[inline]
            pub fn value_of(self, word: &[u8]) -> Option<u8> {
                match self {
                    $(Field::$field => None$(.or($words::from_name(word).map(u8::from)))?,)+
                }
            }
        }
    };
}

fields! {
    Operation "operation" "operation" Operation,
    Type "type" "type" Type,
    Source "source" "source type" Type,
    Handle "handle" "handle type" Type,
    Coord "coord" "coordinate type" Type,
    ImageQuery "image_query" "query" ImageQuery,
    SamplerQuery "sampler_query" "query" SamplerQuery,
    Geometry "geometry" "geometry" Geometry,
    Segment "segment" "segment" Segment,
    Compare "compare" "comparison" Compare,
    Order "order" "memory order" MemoryOrder,
    Scope "scope" "memory scope" MemoryScope,
    Pack "pack" "packing" Pack,
    Round "round" "rounding" Round,
    Ftz "ftz" "modifier" Ftz,
    Const "const" "modifier" Const,
    NoNull "nonull" "modifier" NoNull,
    // Not stored: it is the length of an operand.
    Vector "vector" "vector size" Vector,
    Align "align" "alignment" Alignment,
    Width "width" "width" Width,
    Equiv "equiv" "equivalence class",
}

impl Field {
    pub const TYPES: [Field; 4] = [Field::Type, Field::Source, Field::Handle, Field::Coord];

    pub fn is_type(self) -> bool {
        Field::TYPES.contains(&self)
    }

    /// Whether `value` has a suffix. The others are meant when none is written.
    #[inline]
    pub fn is_written(self, value: u8) -> bool {
        match self {
            Field::Round => Round(value) != Round::DEFAULT,
            Field::Segment => Segment(value) != Segment::FLAT,
            _ => true,
        }
    }

    /// Whether it is written as its key with a value in parentheses, like `_align(4)`.
    pub fn has_parentheses(self) -> bool {
        matches!(self, Field::Align | Field::Width | Field::Equiv)
    }

    /// Whether some of its words hold an underscore.
    pub fn has_compound_words(self) -> bool {
        matches!(self, Field::Operation | Field::Pack | Field::Round)
    }

    /// Whether a form has to mention it to allow it.
    pub fn is_opt_in(self) -> bool {
        matches!(
            self,
            Field::Vector | Field::Ftz | Field::Round | Field::Pack | Field::Const
        )
    }
}
