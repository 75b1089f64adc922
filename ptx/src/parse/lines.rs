//! Source lines: `.loc`, and the names of inlined functions in `.debug_str`.

use rustc_hash::FxHashMap;

use super::Result;
use super::tokens::{Kind, Tokens};
use crate::{Location, LocationId, Module};

/// A file, a line and a column.
type Place = (u32, u32, u32);

/// The locations of one body. Until [`Strings::resolve`], an inlined function is named by `label+offset`.
#[derive(Default)]
pub(super) struct Locations {
    pub all: Vec<Location>,
    pub current: Option<LocationId>,
    ids: FxHashMap<Location, LocationId>,
    /// `inlined_at` gives only a place, and means the latest `.loc` of that place.
    latest: FxHashMap<Place, LocationId>,
}

impl Locations {
    /// What follows `.loc`.
    pub fn read(&mut self, tokens: &mut Tokens) -> Result<()> {
        let read_place = |tokens: &mut Tokens| Ok((tokens.count()?, tokens.count()?, tokens.count()?));
        let place = read_place(tokens)?;
        let mut inlined = None;
        if tokens.eat(",") {
            tokens.expect("function_name")?;
            let label = if tokens.is(".debug_str") { tokens.take() } else { tokens.name()? };
            let name = format!("{}+{}", label.text, tokens.offset()?);
            tokens.expect(",")?;
            tokens.expect("inlined_at")?;
            let call = read_place(tokens)?;
            inlined = Some((name, self.latest.get(&call).copied().unwrap_or_else(|| self.add(call, None))));
        }
        self.current = Some(self.add(place, inlined));
        Ok(())
    }

    fn add(&mut self, place @ (file, line, column): Place, inlined: Option<(String, LocationId)>) -> LocationId {
        let id = *self.ids.entry(Location { file, line, column, inlined }).or_insert_with_key(|location| {
            self.all.push(location.clone());
            LocationId(self.all.len() as u32 - 1)
        });
        self.latest.insert(place, id);
        id
    }
}

/// The section `.debug_str`.
#[derive(Default)]
pub(super) struct Strings<'a> {
    bytes: Vec<u8>,
    labels: FxHashMap<&'a str, usize>,
}

/// Longer names are cut, since each location holds a copy.
const MAX_NAME_BYTES: usize = 1 << 14;

impl<'a> Strings<'a> {
    /// What follows `.section`. The other sections describe code that no longer exists once it is transformed.
    pub fn read_section(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        let is_wanted = tokens.take().text == ".debug_str";
        tokens.expect("{")?;
        while !tokens.eat("}") {
            match tokens.next.kind {
                Kind::End | Kind::Invalid => return Err(tokens.expected("`}`")),
                Kind::Number if is_wanted => self.bytes.push(tokens.count::<u64>()? as u8),
                Kind::Name if is_wanted => drop(self.labels.insert(tokens.take().text, self.bytes.len())),
                _ => drop(tokens.take()),
            }
        }
        Ok(())
    }

    /// Debug information that is missing is no reason to refuse a module.
    pub fn resolve(&self, module: &mut Module) {
        let bodies = module.functions.iter_mut().filter_map(|function| function.body.as_mut());
        for location in bodies.flat_map(|body| &mut body.locations) {
            module.files.entry(location.file).or_insert_with(|| "<unknown>".into());
            if let Some((name, _)) = &mut location.inlined {
                *name = self.find(name).unwrap_or_default();
            }
        }
    }

    fn find(&self, reference: &str) -> Option<String> {
        let (label, offset) = reference.split_once('+')?;
        let start = if label == ".debug_str" { 0 } else { *self.labels.get(label)? };
        let rest = self.bytes.get(start..)?.get(offset.parse().ok()?..)?;
        let name = rest[..rest.len().min(MAX_NAME_BYTES)].split(|&byte| byte == 0).next()?;
        Some(String::from_utf8_lossy(name).into_owned())
    }
}
