//! The source's names for functions, variables, parameters and counters.

use std::collections::BTreeSet;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

use super::Describer;
use super::statement::Spot;
use crate::formula::{Atom, Formula};

/// Thrust's kernels nest templates deeper than the demangler allows by default.
const DEEPEST_NAME: u32 = 256;

/// The name of a function or variable as it was written, with template arguments and without parameters.
pub fn demangled(symbol: &str) -> String {
    // With `-rdc` a static name follows `__nv_static_`, a length, and that many characters that name its file.
    let marked = symbol.strip_prefix("__nv_static_").and_then(|rest| rest.split_once('_'));
    let symbol = marked.and_then(|(length, rest)| rest.get(length.parse().ok()?..)?.get(1..)).unwrap_or(symbol);
    let options = DemangleOptions::new().no_params().no_return_type().recursion_limit(DEEPEST_NAME);
    let parsed = Symbol::new_with_options(symbol, &ParseOptions::default().recursion_limit(DEEPEST_NAME));
    let name = parsed.ok().filter(|_| symbol.starts_with("_Z")).and_then(|it| it.demangle_with_options(&options).ok());
    let name =
        name.or_else(|| leading_names(symbol).map(|parts| parts.join("::"))).unwrap_or_else(|| symbol.to_owned());
    // nvcc puts what has internal linkage into a namespace that is named after the file.
    match name.split_once("::") {
        Some((first, rest)) if first.starts_with("_INTERNAL_") => rest.to_owned(),
        _ => name,
    }
}

/// The name of an inlined function, without its scopes and arguments. A kernel may hold thousands.
pub(super) fn brief(symbol: &str) -> String {
    leading_names(symbol).and_then(|mut parts| parts.pop()).unwrap_or(symbol).to_owned()
}

/// The identifiers with which a mangled name starts, up to its first template argument.
fn leading_names(symbol: &str) -> Option<Vec<&str>> {
    let mut rest = symbol.strip_prefix("_Z")?;
    let most = if rest.starts_with('N') { usize::MAX } else { 1 };
    rest = rest.trim_start_matches(['N', 'K', 'L']);
    let mut next = || {
        let (length, tail) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit())?);
        let name;
        (name, rest) = tail.split_at_checked(length.parse().ok()?)?;
        Some(name)
    };
    Some(std::iter::from_fn(&mut next).take(most).collect::<Vec<_>>()).filter(|parts| !parts.is_empty())
}

impl Describer<'_> {
    pub(super) fn parameter_names(&self) -> Option<Vec<String>> {
        let place = &self.kernel.places[0];
        let at = place.inlined_into.last().map(|it| &it.1).or(place.source.as_ref()).filter(|at| at.is_users())?;
        let names = Spot::of(self.files, at)?.function.parameters.clone();
        (names.len() == self.record.module.functions[self.record.functions[0].0].parameters.len()).then_some(names)
    }

    /// The name of an input. A member of a struct goes by its offset.
    pub(super) fn name(&self, input: &Atom) -> String {
        match input {
            Atom::Symbol(symbol) => demangled(symbol).rsplit("::").next().unwrap_or_default().to_owned(),
            Atom::Argument(argument) => {
                let name = self.parameters.get(argument.index).cloned().unwrap_or(format!("arg{}", argument.index));
                let parameter = &self.record.module.functions[self.record.functions[0].0].parameters[argument.index];
                if parameter.elements.is_some() { format!("{name}.@{}", argument.offset) } else { name }
            }
            other => Formula::from(other.clone()).to_string(),
        }
    }

    /// A loop whose variable does not count its iterations is `iter`, with its line if there are several.
    pub(super) fn named(&self, formula: &Formula) -> Formula {
        let mut unnamed = BTreeSet::new();
        formula.visit(&mut |atom| match atom {
            Atom::Counter(looped) if looped.named.is_none() => drop(unnamed.insert(looped.position)),
            _ => {}
        });
        let name = |text: String| Formula::from(Atom::Name(text.into()));
        formula.replaced(&mut |atom| match atom {
            Atom::Counter(looped) => looped.named.clone().or_else(|| {
                Some(name(if unnamed.len() == 1 { "iter".to_owned() } else { format!("iter@{}", looped.position.0) }))
            }),
            Atom::Symbol(_) | Atom::Argument(_) => Some(name(self.name(atom))),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{brief, demangled};

    #[test]
    fn names_lose_their_parameters_and_nvccs_namespaces() {
        assert_eq!(demangled("_Z6reduceIfLi256EEvPT_"), "reduce<float, 256>");
        assert_eq!(demangled("_ZN32_INTERNAL_5fdcf735_4_t_cu__Z2sqf9atomicAddEPff"), "atomicAdd");
        assert_eq!(demangled("f"), "f");
        assert_eq!(demangled("_ZN3cub6KernelI???"), "cub::Kernel");
        assert_eq!(brief("_ZN3cub8BlockSumIiE3SumEv"), "BlockSum");
        assert_eq!(brief("_Z4dist5Point"), "dist");
    }
}
