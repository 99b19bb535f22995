//! The tree that YAML and MessagePack are both read into. It borrows its strings where it can.

use std::borrow::Cow;
use std::cmp::Ordering;

#[derive(Debug)]
pub(super) enum Value<'a> {
    /// What was written with a minus sign, even `-0`.
    Signed(i64),
    Unsigned(u64),
    Nil,
    Boolean(bool),
    Float(f64),
    String(Cow<'a, [u8]>),
    List(Vec<Node<'a>>),
    Map(Vec<Entry<'a>>),
}

#[derive(Debug)]
pub(super) struct Node<'a> {
    pub value: Value<'a>,
    /// Where it begins in the input.
    pub offset: usize,
}

#[derive(Debug)]
pub(super) struct Entry<'a> {
    pub key: Node<'a>,
    pub value: Node<'a>,
}

impl<'a> Value<'a> {
    pub fn at(self, offset: usize) -> Node<'a> {
        Node {
            value: self,
            offset,
        }
    }

    /// LLVM sorts keys by kind, and within a kind by value.
    pub fn key_order(&self, other: &Value<'_>) -> Ordering {
        match (self, other) {
            (Value::String(left), Value::String(right)) => left.cmp(right),
            (Value::Signed(left), Value::Signed(right)) => left.cmp(right),
            (Value::Unsigned(left), Value::Unsigned(right)) => left.cmp(right),
            (Value::Boolean(left), Value::Boolean(right)) => left.cmp(right),
            (Value::Float(left), Value::Float(right)) => left.total_cmp(right),
            _ => self.kind_rank().cmp(&other.kind_rank()),
        }
    }

    fn kind_rank(&self) -> u8 {
        match self {
            Value::Signed(_) => 0,
            Value::Unsigned(_) => 1,
            Value::Nil => 2,
            Value::Boolean(_) => 3,
            Value::Float(_) => 4,
            Value::String(_) => 5,
            Value::List(_) => 6,
            Value::Map(_) => 7,
        }
    }

    /// How a message names it.
    pub fn describe(&self) -> String {
        match self {
            Value::Signed(number) => format!("the number {number}"),
            Value::Unsigned(number) => format!("the number {number}"),
            Value::Float(number) => format!("the number {number:?}"),
            Value::Nil => "nil".into(),
            Value::Boolean(truth) => format!("the boolean {truth}"),
            Value::String(text) => format!("`{}`", text.escape_ascii()),
            Value::List(items) if items.is_empty() => "empty".into(),
            Value::List(items) => format!("a list of {}", items.len()),
            Value::Map(_) => "a map".into(),
        }
    }
}

impl<'a> Node<'a> {
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match &self.value {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    /// The value of a key, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Node<'a>> {
        let Value::Map(entries) = &self.value else {
            return None;
        };
        let is_wanted = |entry: &&Entry<'_>| entry.key.as_bytes() == Some(key.as_bytes());
        entries.iter().find(is_wanted).map(|entry| &entry.value)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value<'a>> {
        let Value::Map(entries) = &mut self.value else {
            return None;
        };
        let is_wanted = |entry: &&mut Entry<'_>| entry.key.as_bytes() == Some(key.as_bytes());
        let entry = entries.iter_mut().find(is_wanted)?;
        Some(&mut entry.value.value)
    }
}
