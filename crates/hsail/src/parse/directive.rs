//! The directives that declare no variable and no code.

use super::Parser;
use crate::brig::{Constant, Control, Entry, Header, Loc, Operand, OperandOffset};
use crate::fault::{Checked, require};
use crate::types::Type;
use crate::vocabulary::{ControlKind, Round, Vocabulary};

impl Parser<'_> {
    /// Reads a directive, if one comes next.
    pub(super) fn directive(&mut self) -> Checked<bool> {
        if self.scanner.peek() == Some(b'/') {
            return self.comment().map(|()| true);
        }
        let word = self.scanner.peek_word();
        let start = self.scanner.position;
        let control = ControlKind::from_name(word);
        let is_obsolete = word == b"section" && self.names.is_in_body();
        if control.is_none()
            && !is_obsolete
            && !matches!(word, b"module" | b"extension" | b"pragma" | b"loc")
        {
            return Ok(false);
        }
        self.scanner.finish_token(word.len())?;
        let keyword = start..self.scanner.position;
        let entry = match (word, control) {
            (_, Some(kind)) => self.control(kind)?,
            (b"module", _) => return self.header().map(|()| true),
            (b"extension", _) => {
                let name = self.scanner.string()?;
                Entry::Extension(self.builder.add_bytes(&name))
            }
            (b"pragma", _) => {
                let operands = self.list(Parser::pragma_operand)?;
                Entry::Pragma(self.builder.add_list(&operands))
            }
            (b"loc", _) => self.loc()?,
            _ => return self.scanner.expect(b';').map(|()| true),
        };
        self.scanner.expect(b';')?;
        self.add_entry(&entry, keyword);
        Ok(true)
    }

    /// BRIG has only line comments, so a block comment becomes one for each of its lines.
    pub(super) fn comment(&mut self) -> Checked {
        let start = self.scanner.position;
        if self.scanner.rest().starts_with(b"//") {
            let line = self.scanner.rest_of_line();
            self.add_comment(line, start);
            return Ok(());
        }
        if !self.scanner.rest().starts_with(b"/*") {
            return Err(self.scanner.unexpected("a statement"));
        }
        let text = self.scanner.enclosed("/*", "*/")?;
        for (index, line) in text.split(|&byte| byte == b'\n').enumerate() {
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            if index > 0 || !line.is_empty() {
                self.add_comment(&[b"//", line].concat(), start);
                self.check_size()?;
            }
        }
        let end = self.scanner.position;
        let next = self.scanner.rest().first();
        require!(
            !next.is_some_and(|next| next.is_ascii_alphabetic() || matches!(next, b'@' | b'/')),
            Syntax,
            end..end + 1,
            "expected a space after the comment"
        );
        Ok(())
    }

    fn add_comment(&mut self, line: &[u8], start: usize) {
        let text = self.builder.add_bytes(line);
        self.add_entry(&Entry::Comment(text), start..start + 2);
    }

    /// `<# text #>`, which HSAILasm keeps as a pragma.
    pub(super) fn embedded_text(&mut self) -> Checked {
        let start = self.scanner.position;
        if !self.scanner.rest().starts_with(b"<#") {
            return Err(self.scanner.unexpected("a statement"));
        }
        let text = self.scanner.enclosed("<#", "#>")?;
        let operands = [b"<!!>", text].map(|string| self.add_string(string, start));
        let operands = self.builder.add_list(&operands);
        self.add_entry(&Entry::Pragma(operands), start..start + 2);
        Ok(())
    }

    pub(super) fn label(&mut self) -> Checked {
        let name = self.scanner.name(b"@")?;
        self.scanner.expect(b':')?;
        let text = self.builder.add_bytes(name.text);
        self.add_named(&Entry::Label(text), name);
        Ok(())
    }

    fn header(&mut self) -> Checked {
        let name = self.scanner.name(b"&")?;
        let mut version = [0; 2];
        for number in &mut version {
            self.scanner.expect(b':')?;
            *number = self.scanner.bounded_integer("a version number")?;
        }
        let header = Header {
            name: self.builder.add_bytes(name.text),
            major: version[0],
            minor: version[1],
            profile: self.header_setting("`$base` or `$full`", |_| true)?,
            model: self.header_setting("`$small` or `$large`", |_| true)?,
            round: self.header_setting("`$default`, `$near` or `$zero`", Round::can_be_default)?,
        };
        self.scanner.expect(b';')?;
        self.model = header.model;
        self.add_named(&Entry::Header(header), name);
        Ok(())
    }

    fn header_setting<V: Vocabulary>(&mut self, choices: &str, fits: fn(V) -> bool) -> Checked<V> {
        self.scanner.expect(b':')?;
        let start = self.scanner.start();
        if self.scanner.eat(b'$') && self.scanner.start() == start + 1 {
            let word = self.scanner.peek_word();
            if let Some(value) = V::from_name(word).filter(|&value| fits(value)) {
                self.scanner.finish_token(word.len())?;
                return Ok(value);
            }
        }
        self.scanner.position = start;
        Err(self.scanner.unexpected(choices))
    }

    fn loc(&mut self) -> Checked<Entry> {
        let line = self.scanner.bounded_integer("a line number")?;
        let column = match self.scanner.peek() {
            Some(b'0'..=b'9') => self.scanner.bounded_integer("a column number")?,
            _ => 1,
        };
        let file = match self.source_file {
            _ if self.scanner.peek() == Some(b'"') => {
                self.builder.add_bytes(&self.scanner.string()?)
            }
            Some(file) => file,
            None => self.builder.add_bytes(b""),
        };
        self.source_file = Some(file);
        Ok(Entry::Loc(Loc { file, line, column }))
    }

    fn control(&mut self, kind: ControlKind) -> Checked<Entry> {
        let operands = match self.scanner.peek() {
            Some(b';') => Vec::new(),
            _ => self.list(|parser| parser.control_operand(kind.operand_type()))?,
        };
        let operands = self.builder.add_list(&operands);
        Ok(Entry::Control(Control { kind, operands }))
    }

    fn control_operand(&mut self, data_type: Type) -> Checked<OperandOffset> {
        let start = self.scanner.start();
        if self.scanner.eat_keyword("WAVESIZE")? {
            return Ok(self.add_operand(Operand::Wavesize, start));
        }
        let value = self.scanner.integer()?.to_le_bytes();
        let contents = self.builder.add_bytes(&value[..data_type.bytes()]);
        Ok(self.add_operand(
            Operand::Bytes(Constant {
                data_type,
                contents,
            }),
            start,
        ))
    }

    fn pragma_operand(&mut self) -> Checked<OperandOffset> {
        let start = self.scanner.start();
        match self.scanner.peek() {
            Some(b'"') => {
                let string = self.scanner.string()?;
                Ok(self.add_string(&string, start))
            }
            Some(b'&' | b'%' | b'@') => self.reference(b"&%@").map(|(operand, _)| operand),
            Some(b'$') => self.register(),
            _ if self.scanner.eat_keyword("WAVESIZE")? => {
                Ok(self.add_operand(Operand::Wavesize, start))
            }
            _ => self.initializer(Type::NONE),
        }
    }

    fn add_string(&mut self, string: &[u8], start: usize) -> OperandOffset {
        let text = self.builder.add_bytes(string);
        self.add_operand(Operand::String(text), start)
    }
}
