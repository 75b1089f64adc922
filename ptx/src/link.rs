//! Joins the modules of a program that was built with `-rdc`.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Function, Initial, Linkage, Module, Operand, Variable};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    #[error("{0} is defined in more than one module")]
    DefinedTwice(String),
    #[error("{0} is a function in one module and a variable in another")]
    KindsDiffer(String),
}

/// A name that no module defines stays `extern`: `vprintf` and dynamic shared memory are such names.
/// Of private symbols that share a name, the first keeps it, unless it is a public name too.
pub fn link(modules: Vec<Module>) -> Result<Module, LinkError> {
    let public = modules.iter().flat_map(symbols).filter(|(_, linkage)| *linkage != Linkage::Private);
    let mut taken: FxHashSet<String> = public.map(|(name, _)| name.clone()).collect();
    let (mut linked, mut variables, mut functions) = (Module::default(), Table::default(), Table::default());
    let mut files = FxHashMap::default();
    for mut module in modules {
        rename_private(&mut module, &mut taken);
        renumber_files(&mut module, &mut files);
        linked.version = linked.version.max(module.version);
        if architecture(&module) >= architecture(&linked) {
            linked.target = module.target;
        }
        for variable in module.variables {
            variables.add(variable.name.clone(), variable_strength(&variable), variable)?;
        }
        for function in module.functions {
            functions.add(function.name.clone(), function_strength(&function), function)?;
        }
    }
    if let Some(both) = variables.items.iter().find(|variable| functions.chosen.contains_key(&variable.name)) {
        return Err(LinkError::KindsDiffer(both.name.clone()));
    }
    let files = files.into_iter().map(|(path, number)| (number, path)).collect();
    Ok(Module { files, variables: variables.items, functions: functions.items, ..linked })
}

fn symbols(module: &Module) -> impl Iterator<Item = (&String, Linkage)> {
    let variables = module.variables.iter().map(|variable| (&variable.name, variable.linkage));
    variables.chain(module.functions.iter().map(|function| (&function.name, function.linkage)))
}

/// 75 for `sm_75`.
fn architecture(module: &Module) -> Option<u32> {
    module.target.iter().find_map(|word| word.strip_prefix("sm_")?.trim_end_matches(char::is_alphabetic).parse().ok())
}

/// The strongest symbol of a name wins, and of equal ones the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Declared,
    Weak,
    Common { bytes: u64 },
    Defined,
}

fn variable_strength(variable: &Variable) -> Strength {
    match variable.linkage {
        Linkage::Extern => Strength::Declared,
        Linkage::Weak => Strength::Weak,
        Linkage::Common => Strength::Common { bytes: variable.bytes() },
        Linkage::Private | Linkage::Visible => Strength::Defined,
    }
}

fn function_strength(function: &Function) -> Strength {
    match (&function.body, function.linkage) {
        (None, _) => Strength::Declared,
        (_, Linkage::Weak) => Strength::Weak,
        _ => Strength::Defined,
    }
}

struct Table<T> {
    items: Vec<T>,
    chosen: FxHashMap<String, (usize, Strength)>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Table { items: Vec::new(), chosen: FxHashMap::default() }
    }
}

impl<T> Table<T> {
    fn add(&mut self, name: String, strength: Strength, item: T) -> Result<(), LinkError> {
        match self.chosen.get_mut(&name) {
            Some((_, Strength::Defined)) if strength == Strength::Defined => return Err(LinkError::DefinedTwice(name)),
            Some((index, earlier)) if strength > *earlier => (self.items[*index], *earlier) = (item, strength),
            Some(_) => {}
            None => {
                self.chosen.insert(name, (self.items.len(), strength));
                self.items.push(item);
            }
        }
        Ok(())
    }
}

fn rename_private(module: &mut Module, taken: &mut FxHashSet<String>) {
    let private = symbols(module).filter(|(_, linkage)| *linkage == Linkage::Private);
    let clashing: Vec<_> = private.filter(|(name, _)| !taken.insert((*name).clone())).collect();
    let mut renamed = FxHashMap::default();
    for (name, _) in clashing {
        let mut fresh = (taken.len()..).map(|number| format!("{name}$linked{number}"));
        renamed.insert(name.clone(), fresh.find(|fresh| taken.insert(fresh.clone())).expect("numbers never run out"));
    }
    let rename = |name: &mut String| renamed.get(name).into_iter().for_each(|fresh| name.clone_from(fresh));
    let rename_initial = |variable: &mut Variable| {
        for initial in &mut variable.initial {
            if let Initial::Address { name, .. } = initial {
                rename(name);
            }
        }
    };
    for variable in &mut module.variables {
        rename(&mut variable.name);
        rename_initial(variable);
    }
    for function in &mut module.functions {
        rename(&mut function.name);
        let Some(body) = &mut function.body else { continue };
        body.variables.iter_mut().for_each(rename_initial);
        let own = function.results.iter().chain(&function.parameters).chain(&body.variables);
        let own: FxHashSet<_> = own.map(|variable| &variable.name).collect();
        for operand in body.instructions.iter_mut().flat_map(|instruction| &mut instruction.operands) {
            operand.walk_mut(&mut |operand| match operand {
                Operand::Symbol(name, _) if !own.contains(name) => rename(name),
                _ => {}
            });
        }
    }
}

fn renumber_files(module: &mut Module, files: &mut FxHashMap<String, u32>) {
    let mut numbers = BTreeMap::new();
    for (number, path) in std::mem::take(&mut module.files) {
        let next = files.len() as u32 + 1;
        numbers.insert(number, *files.entry(path).or_insert(next));
    }
    let bodies = module.functions.iter_mut().filter_map(|function| function.body.as_mut());
    bodies.flat_map(|body| &mut body.locations).for_each(|location| location.file = numbers[&location.file]);
}
