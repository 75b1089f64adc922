//! Short names for files, places and dimensions.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use fold_polyhedra::Folded;
use fold_profile::{AccessId, ContextId, ContextKind, Place, Profile, SourceLine};

use crate::page::{clipped, escaped};

/// Templates make names of any length.
const LONGEST_FUNCTION: usize = 40;

/// Everything that it returns is escaped.
pub struct Names<'a> {
    directory: &'a Path,
    /// The files that have loops or kernels, by the last part of their paths.
    files: HashMap<&'a OsStr, BTreeSet<&'a Path>>,
}

impl<'a> Names<'a> {
    pub fn new(profile: &'a Profile, directory: &'a Path) -> Self {
        let mut files: HashMap<_, BTreeSet<_>> = HashMap::new();
        let in_kernels = profile.kernels.iter().flat_map(|kernel| &kernel.places).filter_map(Place::shown_line);
        for source in profile.loops.iter().filter_map(|item| item.place.source.as_ref()).chain(in_kernels) {
            let path = Path::new(&source.file);
            files.entry(path.file_name().unwrap_or_default()).or_default().insert(path);
        }
        Self { directory, files }
    }

    /// The path from the current directory if the file is below it, or else the shortest end that names no other file.
    pub fn file(&self, file: &str) -> String {
        let path = Path::new(file);
        let below = path.strip_prefix(self.directory).ok().filter(|_| self.directory.parent().is_some());
        let namesakes = self.files.get(path.file_name().unwrap_or_default());
        let is_unique = |end: &PathBuf| namesakes.into_iter().flatten().all(|&it| it == path || !it.ends_with(end));
        let parts: Vec<_> = path.components().collect();
        let mut ends = (0..parts.len()).rev().map(|start| parts[start..].iter().collect());
        let short = below.map(PathBuf::from).or_else(|| ends.find(is_unique));
        escaped(&short.as_deref().unwrap_or(path).to_string_lossy())
    }

    pub fn line(&self, at: &SourceLine) -> String {
        format!("{}:{}", self.file(&at.file), at.line)
    }

    /// `main.c:12`, or `main+0x4c` without debug information.
    pub fn place(&self, place: &Place) -> String {
        match &place.source {
            Some(at) => self.line(at),
            None => format!("{}+{:#x}", function(&place.function), place.offset),
        }
    }

    /// Names `place` for someone who is looking at `home`: in the same file, `line 12` is enough.
    pub fn place_near(&self, place: &Place, home: &Place) -> String {
        match (line_near(place, home), &home.source) {
            (Some(at), Some(home)) if at.file == home.file => format!("line {}", at.line),
            (Some(at), _) => self.line(at),
            (None, _) => self.place(place),
        }
    }
}

/// The line of `place`; but for code inlined from a header into the file of `home`, the line of the call there.
pub fn line_near<'a>(place: &'a Place, home: &Place) -> Option<&'a SourceLine> {
    let mut frames = place.source.iter().chain(place.inlined_into.iter().map(|(_, call)| call));
    frames.find(|at| home.source.as_ref().is_some_and(|home| home.file == at.file)).or(place.source.as_ref())
}

/// A demangled name without its template arguments, and if it is still long, without its outermost namespaces.
pub fn function(name: &str) -> String {
    let name = escaped(name);
    // Rust writes a trait's method as `<Type as Trait>::method`.
    let method = name.strip_prefix('<').and_then(|rest| Some((rest.split_once(" as ")?.0, rest.rsplit_once(">::")?.1)));
    let whole = match method {
        Some((owner, method)) => format!("{}::{}", without_arguments(owner), without_arguments(method)),
        None => without_arguments(&name),
    };
    let mut short = whole.as_str();
    while short.chars().count() > LONGEST_FUNCTION
        && let Some((_, inner)) = short.split_once("::")
    {
        short = inner;
    }
    clipped(short, LONGEST_FUNCTION)
}

fn without_arguments(name: &str) -> String {
    let mut depth = 0_usize;
    let mut kept = String::new();
    for character in name.chars() {
        let is_operator = depth == 0 && kept.trim_end_matches(['<', '=', '-']).ends_with("operator");
        match character {
            '<' if !is_operator && !kept.is_empty() => depth += 1,
            '>' if depth > 0 => depth -= 1,
            _ if depth == 0 => kept.push(character),
            _ => {}
        }
    }
    kept.trim_end().to_owned()
}

/// A distinct identifier for each dimension of the iteration vectors in `context`, outermost first: the loop's counter
/// where it is known.
pub fn dimensions(profile: &Profile, context: ContextId) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for (depth, id) in profile.dimensions(context).into_iter().enumerate() {
        let name = match &profile[id].kind {
            ContextKind::Loop { counter: Some(counter), .. } if !counter.is_empty() => escaped(counter),
            ContextKind::Recursion { .. } => "call".to_owned(),
            _ => format!("i{depth}"),
        };
        names.push(if names.contains(&name) { format!("{name}_{depth}") } else { name });
    }
    names
}

/// The set of a loop's iteration vectors, in a tuple named after its context.
pub fn domain_in_isl(profile: &Profile, context: ContextId, domain: &Folded) -> String {
    domain.to_isl(&format!("C{}", context.0), &dimensions(profile, context))
}

/// The map from an access's iteration vectors to its addresses, in a tuple named after the access.
pub fn access_in_isl(profile: &Profile, id: AccessId) -> String {
    profile[id].addresses.to_isl(&access(id), &dimensions(profile, profile[id].context))
}

pub fn access(id: AccessId) -> String {
    format!("A{}", id.0)
}

#[cfg(test)]
mod tests {
    use super::function;

    #[test]
    fn long_function_names_keep_what_tells_them_apart() {
        for (name, short) in [
            ("main", "main"),
            ("std::generate<__gnu_cxx::__normal_iterator<double*, std::vector<double> >, F>", "std::generate"),
            ("Matrix<double>::operator()", "Matrix::operator()"),
            ("std::operator<< <std::char_traits<char> >", "std::operator<<"),
            ("Grid<int>::operator->", "Grid::operator->"),
            ("<core::slice::Iter<T> as core::iter::Iterator>::fold", "core::slice::Iter::fold"),
            ("core::slice::sort::stable::quicksort::stable_partition", "stable::quicksort::stable_partition"),
        ] {
            assert_eq!(function(name), short);
        }
    }
}
