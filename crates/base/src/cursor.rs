//! A reading position in assembly text.
//!
//! There is no token stream: parsers look at the next byte and take what they expect. The end
//! of the text reads as a line end, so no parser needs a separate test for it.

/// A position in borrowed source bytes. Copy it to look ahead.
#[derive(Clone, Copy, Debug)]
pub struct Cursor<'a> {
    text: &'a [u8],
    position: usize,
}

const NAME_START: u8 = 1;
const NAME_PART: u8 = 2;

static BYTE_CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut index = 0;
    while index < 256 {
        classes[index] = match index as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.' => NAME_START | NAME_PART,
            b'0'..=b'9' | b'$' | b'?' => NAME_PART,
            _ => 0,
        };
        index += 1;
    }
    classes
};

impl<'a> Cursor<'a> {
    /// A cursor at byte `position` of `text`.
    #[inline]
    pub fn new(text: &'a [u8], position: usize) -> Self {
        Cursor { text, position }
    }

    /// Whether a name can begin with `byte`.
    #[inline]
    pub fn starts_name(byte: u8) -> bool {
        BYTE_CLASSES[usize::from(byte)] & NAME_START != 0
    }

    /// Whether `byte` can stand inside a name.
    #[inline]
    pub fn continues_name(byte: u8) -> bool {
        BYTE_CLASSES[usize::from(byte)] & NAME_PART != 0
    }

    /// The whole text, including what has been read.
    #[inline]
    pub fn text(&self) -> &'a [u8] {
        self.text
    }

    /// The offset of the next byte.
    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    /// The next byte.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    /// The byte that is `distance` past the next one.
    #[inline]
    pub fn peek_at(&self, distance: usize) -> u8 {
        *self.text.get(self.position + distance).unwrap_or(&b'\n')
    }

    /// Moves past `count` bytes.
    #[inline]
    pub fn advance(&mut self, count: usize) {
        self.position += count;
    }

    /// Moves past spaces, tabs and block comments. It stops at a block comment that never ends.
    #[inline]
    pub fn skip_blanks(&mut self) {
        loop {
            match self.peek() {
                b' ' | b'\t' => self.position += 1,
                b'/' if self.peek_at(1) == b'*' && self.skip_block_comment() => {}
                _ => return,
            }
        }
    }

    #[inline(never)]
    fn skip_block_comment(&mut self) -> bool {
        let end = memchr::memmem::find(&self.text[self.position + 2..], b"*/");
        if let Some(length) = end {
            self.position += length + 4;
        }
        end.is_some()
    }

    /// Whether a line end or a line comment is next.
    #[inline]
    pub fn at_statement_end(&self) -> bool {
        match self.peek() {
            b'\n' | b'\r' | b';' => true,
            b'/' => self.peek_at(1) == b'/',
            _ => false,
        }
    }

    /// Takes `byte` and the blanks after it, if it is next.
    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.position += 1;
            self.skip_blanks();
        }
        found
    }

    /// Takes the name that is next, but not the blanks after it. Empty if there is none.
    #[inline]
    pub fn name(&mut self) -> &'a [u8] {
        if !Self::starts_name(self.peek()) {
            return &[];
        }
        let rest = &self.text[self.position..];
        let length = rest
            .iter()
            .position(|&byte| !Self::continues_name(byte))
            .unwrap_or(rest.len());
        self.position += length;
        &rest[..length]
    }
}
