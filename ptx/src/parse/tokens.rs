//! The tokens of PTX, and a cursor over them.

use logos::{Lexer, Logos};

use super::{MAX_NESTING, ParseError, Result};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(source = [u8])]
pub(super) enum Kind {
    /// Not skipped by logos, which would recurse once per comment.
    #[regex(br"[ \t\r\n\x0b\x0c]+")]
    #[token(b"//", rest_of_line)]
    #[token(b"/*", rest_of_comment)]
    Blank,
    #[regex(br"[a-zA-Z_$%][a-zA-Z0-9_$]*")]
    Name,
    /// A directive or a modifier.
    #[token(b".", rest_of_dotted)]
    Dotted,
    #[regex(br"[0-9]", rest_of_number)]
    Number,
    #[token(b"\"", rest_of_string)]
    Quoted,
    #[regex(br"[-+*/&|^~!@(){}\[\]<>,;:=]")]
    #[token(b"<<")]
    #[token(b">>")]
    Sign,
    Invalid,
    End,
}

fn rest_of_line(lexer: &mut Lexer<Kind>) {
    lexer.bump(lexer.remainder().iter().take_while(|&&byte| byte != b'\n').count());
}

fn rest_of_comment(lexer: &mut Lexer<Kind>) -> bool {
    lexer.remainder().windows(2).position(|pair| pair == b"*/").map(|at| lexer.bump(at + 2)).is_some()
}

fn rest_of_dotted(lexer: &mut Lexer<Kind>) -> bool {
    loop {
        let length = lexer.remainder().iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
        lexer.bump(length);
        if length == 0 || !lexer.remainder().starts_with(b"::") {
            return length > 0;
        }
        lexer.bump(2);
    }
}

fn rest_of_number(lexer: &mut Lexer<Kind>) {
    let digits = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'.').count();
    lexer.bump(digits(lexer.remainder()));
    let ends_in_exponent = matches!(lexer.slice(), [mantissa @ .., b'e' | b'E']
        if mantissa.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.'));
    if let (true, [b'+' | b'-', exponent @ ..]) = (ends_in_exponent, lexer.remainder()) {
        lexer.bump(1 + digits(exponent));
    }
}

fn rest_of_string(lexer: &mut Lexer<Kind>) -> bool {
    let mut length = 0;
    loop {
        match lexer.remainder()[length..] {
            [] | [b'\n', ..] => return false,
            [b'"', ..] => break,
            [b'\\', b'"' | b'\\', ..] => length += 2,
            _ => length += 1,
        }
    }
    lexer.bump(length + 1);
    true
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    /// Empty for a string and for bytes that are no token.
    pub text: &'a str,
    pub line: u32,
    column: u32,
}

impl Token<'_> {
    pub fn error(self, message: impl Into<String>) -> ParseError {
        ParseError { line: self.line, column: self.column, message: message.into() }
    }

    /// An error that starts with the token's text.
    pub fn complain(self, predicate: &str) -> ParseError {
        self.error(format!("`{:.200}` {predicate}", self.text))
    }
}

#[derive(Clone)]
pub(super) struct Tokens<'a> {
    lexer: Lexer<'a, Kind>,
    pub next: Token<'a>,
    line: u32,
    line_start: usize,
    depth: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let next = Token { kind: Kind::End, text: "", line: 1, column: 1 };
        let mut tokens = Tokens { lexer: Kind::lexer(text), next, line: 1, line_start: 0, depth: 0 };
        tokens.take();
        tokens
    }

    pub fn take(&mut self) -> Token<'a> {
        let kind = loop {
            match self.lexer.next() {
                Some(Ok(Kind::Blank)) => self.count_lines(),
                Some(kind) => break kind.unwrap_or(Kind::Invalid),
                None => break Kind::End,
            }
        };
        let text = match kind {
            Kind::Quoted | Kind::Invalid | Kind::End => "",
            _ => str::from_utf8(self.lexer.slice()).expect("these tokens are ASCII"),
        };
        let column = (self.lexer.span().start - self.line_start + 1) as u32;
        std::mem::replace(&mut self.next, Token { kind, text, line: self.line, column })
    }

    fn count_lines(&mut self) {
        for (at, _) in self.lexer.span().zip(self.lexer.slice()).filter(|(_, byte)| **byte == b'\n') {
            self.line += 1;
            self.line_start = at + 1;
        }
    }

    pub fn after_next(&self) -> Token<'a> {
        let mut ahead = self.clone();
        ahead.take();
        ahead.next
    }

    pub fn is(&self, text: &str) -> bool {
        self.next.text == text
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.is(text).then(|| self.take()).is_some()
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn expected(&self, what: &str) -> ParseError {
        let found = match (self.next.kind, self.lexer.slice()) {
            (Kind::End, _) | (Kind::Invalid, []) => "the end of the text".into(),
            (Kind::Quoted, _) => "a string".into(),
            (Kind::Invalid, [b'"', ..]) => "a string that is not closed".into(),
            (Kind::Invalid, [b'/', ..]) => "a comment that is not closed".into(),
            (Kind::Invalid, [byte, ..]) if byte.is_ascii_graphic() => format!("`{}`", *byte as char),
            (Kind::Invalid, [byte, ..]) => format!("the byte {byte:#04x}"),
            _ => format!("`{:.200}`", self.next.text),
        };
        self.next.error(format!("expected {what}, found {found}"))
    }

    pub fn name(&mut self) -> Result<Token<'a>> {
        if self.next.kind == Kind::Name { Ok(self.take()) } else { Err(self.expected("a name")) }
    }

    /// A directive or modifier without its dot, if one is next.
    pub fn dotted(&mut self) -> Option<&'a str> {
        (self.next.kind == Kind::Dotted).then(|| &self.take().text[1..])
    }

    pub fn quoted(&mut self) -> Result<String> {
        let (Kind::Quoted, [_, inside @ .., _]) = (self.next.kind, self.lexer.slice()) else {
            return Err(self.expected("a string"));
        };
        self.take();
        Ok(unescape(inside))
    }

    /// One item or more, with commas between them.
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items, and then `close`.
    pub fn until<T>(&mut self, close: &str, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let items = if self.is(close) { Vec::new() } else { self.nested(|tokens| tokens.separated(item))? };
        self.expect(close)?;
        Ok(items)
    }

    /// Every recursion of the parser goes through here.
    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(self.next.error(format!("this is nested deeper than the limit of {MAX_NESTING} levels")));
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }
}

/// Compilers write the bytes of a path that are not ASCII in octal.
fn unescape(mut rest: &[u8]) -> String {
    let mut bytes = Vec::new();
    loop {
        let (byte, length) = match *rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] => {
                ((high & 7) << 6 | (middle & 7) << 3 | low & 7, 4)
            }
            [b'\\', byte @ (b'\\' | b'"'), ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
