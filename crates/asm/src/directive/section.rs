//! Directives that choose the section.

use std::ops::Range;

use wavesmith_base::Cursor;
use wavesmith_obj::elf::{Note, SectionFlags as Flags, SectionId, SectionKind as Kind, SymbolKind};

use crate::assembler::Assembler;
use crate::report::{Mistake, Outcome, quoted};
use crate::sections::{Attributes, SectionKey};
use crate::symbols::{Definition, SymbolId};
use crate::{lexer, number};

const FLAG_LETTERS: [(u8, Flags); 10] = [
    (b'a', Flags::ALLOC),
    (b'w', Flags::WRITE),
    (b'x', Flags::EXECINSTR),
    (b'M', Flags::MERGE),
    (b'S', Flags::STRINGS),
    (b'G', Flags::GROUP),
    (b'T', Flags::TLS),
    (b'o', Flags::LINK_ORDER),
    (b'e', Flags::EXCLUDE),
    (b'R', Flags::GNU_RETAIN),
];

const KIND_NAMES: [(&str, Kind); 14] = [
    ("progbits", Kind::PROGBITS),
    ("nobits", Kind::NOBITS),
    ("note", Kind::NOTE),
    ("init_array", Kind::INIT_ARRAY),
    ("fini_array", Kind::FINI_ARRAY),
    ("preinit_array", Kind::PREINIT_ARRAY),
    ("unwind", Kind(0x7000_0001)),
    ("llvm_odrtab", Kind(0x6fff_4c00)),
    ("llvm_linker_options", Kind(0x6fff_4c01)),
    ("llvm_dependent_libraries", Kind(0x6fff_4c04)),
    ("llvm_sympart", Kind(0x6fff_4c05)),
    ("llvm_bb_addr_map", Kind(0x6fff_4c0a)),
    ("llvm_offloading", Kind(0x6fff_4c0b)),
    ("llvm_lto", Kind(0x6fff_4c0c)),
];

/// The attributes that a section's name implies: kind, flags, and the name alone or before a dot.
const IMPLIED: [(Kind, &str, &str); 12] = [
    (Kind::PROGBITS, "ax", ".text"),
    (Kind::PROGBITS, "a", ".rodata"),
    (Kind::PROGBITS, "aw", ".data"),
    (Kind::NOBITS, "aw", ".bss"),
    (Kind::PROGBITS, "awT", ".tdata"),
    (Kind::NOBITS, "awT", ".tbss"),
    (Kind::INIT_ARRAY, "aw", ".init_array"),
    (Kind::FINI_ARRAY, "aw", ".fini_array"),
    (Kind::PREINIT_ARRAY, "aw", ".preinit_array"),
    (Kind::PROGBITS, "ax", ".init"),
    (Kind::PROGBITS, "ax", ".fini"),
    (Kind::PROGBITS, "a", ".rodata1"),
];

fn flags_of(letters: &[u8]) -> Option<Flags> {
    letters.iter().try_fold(Flags::NONE, |flags, letter| {
        let (_, flag) = FLAG_LETTERS.iter().find(|(known, _)| known == letter)?;
        Some(flags | *flag)
    })
}

fn implied_attributes(name: &[u8]) -> Attributes {
    let takes_suffix = |stem: &str| !matches!(stem, ".init" | ".fini" | ".rodata1");
    let fits = |stem: &str| match name.strip_prefix(stem.as_bytes()) {
        Some([]) => true,
        Some([b'.', ..]) => takes_suffix(stem),
        _ => false,
    };
    let (kind, letters) = match IMPLIED.iter().find(|(_, _, stem)| fits(stem)) {
        Some(&(kind, letters, _)) => (kind, letters),
        None if name == b".data1" => (Kind::PROGBITS, "aw"),
        None if name.starts_with(b".note") => (Kind::NOTE, ""),
        None => (Kind::PROGBITS, ""),
    };
    Attributes::new(kind, flags_of(letters.as_bytes()).unwrap_or_default())
}

const DEBUG_SECTIONS: &str = "abbrev addr aranges frame info line loc loclists macinfo macro names \
                              pubnames pubtypes ranges rnglists str_offsets";
const SPLIT_DEBUG_SECTIONS: &str =
    "abbrev info line loc loclists macinfo macro rnglists str_offsets types";

/// Whether `name` is `.debug_`, one of `stems` and `ending`.
fn is_debug_section(name: &[u8], stems: &str, ending: &str) -> bool {
    let stem = name
        .strip_prefix(b".debug_")
        .and_then(|rest| rest.strip_suffix(ending.as_bytes()));
    stem.is_some_and(|stem| stems.split(' ').any(|known| known.as_bytes() == stem))
}

/// The attributes of the sections that LLVM has ready, and that no directive can change.
fn fixed_attributes(name: &[u8]) -> Option<Attributes> {
    let (letters, entry_size) = match name {
        b".data" | b".bss" | b".rodata" | b".tdata" | b".tbss" | b".data.rel.ro" => {
            return Some(implied_attributes(name));
        }
        b".rodata.cst4" => ("aM", 4),
        b".rodata.cst8" => ("aM", 8),
        b".rodata.cst16" => ("aM", 16),
        b".rodata.cst32" => ("aM", 32),
        b".eh_frame" | b".gcc_except_table" | b".llvm_stackmaps" | b".llvm_faultmaps" => ("a", 0),
        b".debug_str" | b".debug_line_str" => ("MS", 1),
        b".debug_str.dwo" => ("MSe", 1),
        _ if is_debug_section(name, SPLIT_DEBUG_SECTIONS, ".dwo") => ("e", 0),
        _ if is_debug_section(name, DEBUG_SECTIONS, "") => ("", 0),
        _ => return None,
    };
    Some(Attributes {
        entry_size,
        ..Attributes::new(Kind::PROGBITS, flags_of(letters.as_bytes())?)
    })
}

/// What a `.section` directive says.
struct Request {
    key: SectionKey,
    attributes: Attributes,
    /// Whether it gives more than the name, and so must agree with earlier ones.
    gives_flags: bool,
    gives_kind: bool,
}

impl Assembler<'_> {
    /// The section `key`, which gets `attributes` if it is new.
    pub fn section_for(&mut self, key: SectionKey, attributes: Attributes) -> SectionId {
        self.sections.find(key).unwrap_or_else(|| {
            let is_plain = key == SectionKey::named(key.name);
            let fixed = fixed_attributes(self.symbols.names.text(key.name)).filter(|_| is_plain);
            self.sections
                .add(key, fixed.unwrap_or(attributes), &mut self.symbols)
        })
    }

    /// The section that has just this name.
    pub fn section_named(&mut self, name: &[u8]) -> SectionId {
        let key = SectionKey::named(self.symbols.names.intern(name));
        self.section_for(key, implied_attributes(name))
    }

    /// `.text`, `.data` and the like.
    pub(super) fn named_section(&mut self, at: Range<usize>, cursor: &mut Cursor<'_>) -> Outcome {
        let id = self.section_named(&cursor.text()[at.clone()]);
        self.note_section_site(id, at.start);
        self.subsection(id, cursor)
    }

    /// `.subsection`
    pub(super) fn subsection(&mut self, section: SectionId, cursor: &mut Cursor<'_>) -> Outcome {
        let number = match cursor.at_statement_end() {
            true => 0,
            false => self.subsection_number(cursor)?,
        };
        self.sections.switch_to(section, number);
        Ok(())
    }

    fn subsection_number(&mut self, cursor: &mut Cursor<'_>) -> Outcome<u32> {
        Ok(self.bounded(0..=i32::MAX.into(), "a subsection's number", cursor)? as u32)
    }

    fn note_section_site(&mut self, id: SectionId, at: usize) {
        let symbol = self.sections.list[id.index()].symbol;
        self.symbols[symbol].site = Some(self.site(at));
    }

    /// `.section name, "flags", @type, entry size, linked symbol, group, comdat, unique, number`
    pub(super) fn section(&mut self, takes_subsection: bool, cursor: &mut Cursor<'_>) -> Outcome {
        let start = cursor.position();
        let name = section_name(cursor)?;
        let range = lexer::since(start, cursor);
        let mut request = Request {
            key: SectionKey::named(self.symbols.names.intern(name)),
            attributes: implied_attributes(name),
            gives_flags: false,
            gives_kind: false,
        };
        let (mut subsection, mut has_more) = (0, cursor.eat(b','));
        if has_more && takes_subsection && cursor.peek() != b'"' {
            subsection = self.subsection_number(cursor)?;
            has_more = cursor.eat(b',');
        }
        if has_more {
            self.section_details(&mut request, cursor)?;
        }
        if let Some(id) = self.symbols.find(name)
            && self.symbols[id].kind != SymbolKind::SECTION
            && self.is_defined(id)
        {
            return Err(self.redefinition(id, range));
        }
        let id = self.section_for(request.key, request.attributes);
        self.note_section_site(id, start);
        self.sections.switch_to(id, subsection);
        self.describe_section(id);
        check_agreement(&request, self.sections.list[id.index()].attributes).map_err(|what| {
            let message = format!("the section {} already has {what}", quoted(name));
            Mistake::new(range, "section", message)
        })
    }

    fn section_details(&mut self, request: &mut Request, cursor: &mut Cursor<'_>) -> Outcome {
        let (flags, takes_last_group) = section_flags(cursor)?;
        let attributes = &mut request.attributes;
        attributes.flags |= flags;
        request.gives_kind = cursor.eat(b',');
        request.gives_flags = flags != Flags::NONE || request.gives_kind;
        if request.gives_kind {
            attributes.kind = section_kind(cursor)?;
        } else if flags.contains(Flags::MERGE) || flags.contains(Flags::GROUP) {
            return Err(lexer::expected(
                cursor,
                "a type such as `@progbits` after these flags",
            ));
        }
        if flags.contains(Flags::MERGE) {
            lexer::comma(cursor)?;
            attributes.entry_size =
                self.bounded(1..=u32::MAX.into(), "the entry size", cursor)? as u64;
        }
        if flags.contains(Flags::LINK_ORDER) && request.gives_kind {
            lexer::comma(cursor)?;
            request.key.linked_to = self.linked_symbol(cursor)?;
        }
        if flags.contains(Flags::GROUP) {
            lexer::comma(cursor)?;
            request.key.group = Some(match cursor.peek() {
                b'0'..=b'9' => self.symbols.named(section_name(cursor)?),
                _ => self.symbols.named(&lexer::symbol_name(cursor)?),
            });
            attributes.comdat = cursor.eat(b',');
            if attributes.comdat {
                lexer::keyword("comdat", cursor)?;
            }
        } else if let current = self.sections.current_section()
            && takes_last_group
            && current.key.group.is_some()
        {
            (request.key.group, attributes.comdat) = (current.key.group, current.attributes.comdat);
            attributes.flags |= Flags::GROUP;
        }
        if cursor.eat(b',') {
            lexer::keyword("unique", cursor)?;
            lexer::comma(cursor)?;
            let bounds = 0..=i64::from(u32::MAX - 1);
            request.key.unique = Some(self.bounded(bounds, "the unique number", cursor)? as u32);
        }
        Ok(())
    }

    fn linked_symbol(&mut self, cursor: &mut Cursor<'_>) -> Outcome<Option<SymbolId>> {
        if cursor.eat(b'0') {
            return Ok(None);
        }
        let start = cursor.position();
        let name = lexer::symbol_name(cursor)?;
        let is_label = |&id: &SymbolId| matches!(self.symbols[id].definition, Definition::Label(_));
        let symbol = self.symbols.find(&name).filter(is_label);
        symbol.map(Some).ok_or_else(|| {
            let message = format!("{} must be a label that is already defined", quoted(&name));
            Mistake::new(lexer::since(start, cursor), "section", message)
        })
    }

    /// `.pushsection`
    pub(super) fn push_section(&mut self, cursor: &mut Cursor<'_>) -> Outcome {
        let sections = &mut self.sections;
        sections.stack.push((sections.current, sections.previous));
        self.section(true, cursor)
    }

    /// `.popsection`
    pub(super) fn pop_section(&mut self, at: Range<usize>) -> Outcome {
        let message = "`.popsection` has no `.pushsection` before it";
        let saved = self.sections.stack.pop();
        (self.sections.current, self.sections.previous) =
            saved.ok_or_else(|| Mistake::new(at, "section", message))?;
        Ok(())
    }

    /// `.previous`
    pub(super) fn previous_section(&mut self, at: Range<usize>) -> Outcome {
        let sections = &mut self.sections;
        let previous = sections.previous.replace(sections.current);
        let message = "there is no previous section";
        sections.current = previous.ok_or_else(|| Mistake::new(at, "section", message))?;
        Ok(())
    }

    /// `.ident`
    pub(super) fn ident(&mut self, cursor: &mut Cursor<'_>) -> Outcome {
        let text = lexer::raw_string(cursor)?;
        cursor.skip_blanks();
        let attributes = Attributes {
            entry_size: 1,
            ..Attributes::new(Kind::PROGBITS, Flags::MERGE | Flags::STRINGS)
        };
        let is_first = !std::mem::replace(&mut self.sections.has_ident, true);
        let data = self.side_section(b".comment", attributes, 1);
        data.extend(is_first.then_some(0));
        data.extend_from_slice(text);
        data.push(0);
        Ok(())
    }

    /// `.version`
    pub(super) fn version_note(&mut self, cursor: &mut Cursor<'_>) -> Outcome {
        const NT_VERSION: u32 = 1;
        let note = Note {
            owner: lexer::raw_string(cursor)?,
            kind: NT_VERSION,
            data: &[],
        };
        cursor.skip_blanks();
        note.append_to(self.side_section(b".note", Attributes::new(Kind::NOTE, Flags::NONE), 4));
        Ok(())
    }
}

fn check_agreement(request: &Request, found: Attributes) -> Result<(), &'static str> {
    let wanted = request.attributes;
    match () {
        _ if request.gives_kind && wanted.kind != found.kind => Err("another type"),
        _ if request.gives_flags && wanted.flags != found.flags => Err("other flags"),
        _ if request.gives_flags && wanted.entry_size != found.entry_size => {
            Err("another entry size")
        }
        _ => Ok(()),
    }
}

/// A section's name needs no quotes, whatever signs it holds.
fn section_name<'t>(cursor: &mut Cursor<'t>) -> Outcome<&'t [u8]> {
    let start = cursor.position();
    let name = if cursor.peek() == b'"' {
        lexer::raw_string(cursor)?
    } else {
        while !cursor.at_statement_end() && !matches!(cursor.peek(), b',' | b' ' | b'\t') {
            cursor.advance(1);
        }
        if cursor.position() == start {
            return Err(lexer::expected(cursor, "a section's name"));
        }
        &cursor.text()[start..cursor.position()]
    };
    cursor.skip_blanks();
    Ok(name)
}

/// The flags, and whether `?` asks for the current section's group.
fn section_flags(cursor: &mut Cursor<'_>) -> Outcome<(Flags, bool)> {
    if cursor.peek() == b'#' {
        return Ok((flag_words(cursor)?, false));
    }
    let start = cursor.position();
    let text = lexer::raw_string(cursor)?;
    let range = start..cursor.position();
    cursor.skip_blanks();
    if text.first().is_some_and(u8::is_ascii_digit) {
        let bits = number::integer(&mut Cursor::new(cursor.text(), start + 1))?;
        return Ok((Flags(bits as u64), false));
    }
    let letters: Vec<u8> = text
        .iter()
        .copied()
        .filter(|&letter| letter != b'?')
        .collect();
    let takes_last_group = letters.len() < text.len();
    match flags_of(&letters) {
        Some(flags) if !(takes_last_group && flags.contains(Flags::GROUP)) => {
            Ok((flags, takes_last_group))
        }
        _ => Err(
            Mistake::new(range, "section", "these are no valid section flags")
                .with_help("the flags are a, w, x, M, S, T, o, e, R, and either G or ?"),
        ),
    }
}

/// Flags in the form `#alloc, #write`.
fn flag_words(cursor: &mut Cursor<'_>) -> Outcome<Flags> {
    let mut flags = Flags::NONE;
    while cursor.eat(b'#') {
        let start = *cursor;
        flags |= match cursor.name() {
            b"alloc" => Flags::ALLOC,
            b"write" => Flags::WRITE,
            b"execinstr" => Flags::EXECINSTR,
            b"tls" => Flags::TLS,
            _ => {
                return Err(lexer::expected(
                    &start,
                    "`alloc`, `write`, `execinstr` or `tls`",
                ));
            }
        };
        cursor.skip_blanks();
        if !cursor.eat(b',') {
            break;
        }
    }
    Ok(flags)
}

fn section_kind(cursor: &mut Cursor<'_>) -> Outcome<Kind> {
    let start = *cursor;
    if cursor.peek() == b'"' || cursor.eat(b'@') || cursor.eat(b'%') {
        if cursor.peek().is_ascii_digit() {
            let kind = Kind(number::integer(cursor)? as u32);
            cursor.skip_blanks();
            return Ok(kind);
        }
        let name = lexer::symbol_name(cursor)?;
        if let Some(&(_, kind)) = KIND_NAMES
            .iter()
            .find(|(known, _)| known.as_bytes() == &*name)
        {
            return Ok(kind);
        }
    }
    Err(lexer::expected(
        &start,
        "a section type such as `@progbits`, `@nobits` or `@note`",
    ))
}
