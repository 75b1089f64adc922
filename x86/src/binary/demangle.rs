//! Symbol names as the programmer wrote them.

use cpp_demangle::DemangleOptions;

/// Suffixes that link-time optimisation gives to local symbols, each followed by a number.
const RENAMING_SUFFIXES: [&str; 3] = [".lto_priv.", ".llvm.", ".__uniq."];

/// A function's name, without parameters, hash or the suffix of a clone such as `.constprop.0`.
pub(super) fn function(symbol: &str) -> String {
    mangled(symbol).unwrap_or_else(|| without_suffix(symbol).to_owned())
}

/// A static variable's name. For one inside `f`, gcc writes `count.0`, clang `f.count` and C++ `f()::count`.
pub(super) fn variable(symbol: &str) -> String {
    if let Some(name) = mangled(symbol) {
        let local = name.rsplit_once("::").filter(|_| symbol.starts_with("_ZZ"));
        return local.map_or(&*name, |(_, local)| local).to_owned();
    }
    let end = RENAMING_SUFFIXES.iter().filter_map(|suffix| symbol.find(suffix)).min().unwrap_or(symbol.len());
    let mut parts = symbol[..end].rsplit('.');
    parts.find(|part| !part.bytes().all(|byte| byte.is_ascii_digit())).unwrap_or(symbol).to_owned()
}

/// The demangled name, if the symbol follows the scheme of Rust, C++ or a gfortran module.
pub(super) fn mangled(symbol: &str) -> Option<String> {
    let stem = without_suffix(symbol);
    let rust = if stem.starts_with("_R") { Some(stem) } else { legacy_rust(symbol) };
    if let Some(name) = rust.and_then(|symbol| rustc_demangle::try_demangle(symbol).ok()) {
        return Some(format!("{name:#}"));
    }
    if stem.starts_with("_Z") {
        let options = DemangleOptions::new().no_params().no_return_type();
        return cpp_demangle::Symbol::new(stem).ok()?.demangle_with_options(&options).ok();
    }
    let (module, name) = stem.strip_prefix("__")?.split_once("_MOD_")?;
    Some(format!("{module}::{name}"))
}

/// Whether the symbol names the cold part of a function: `f.cold` or `f.cold.1`.
pub(super) fn is_cold(symbol: &str) -> bool {
    symbol.ends_with(".cold") || symbol.rsplit_once(".cold.").is_some_and(|(_, number)| number.parse::<u32>().is_ok())
}

fn without_suffix(symbol: &str) -> &str {
    symbol.split('.').next().filter(|stem| !stem.is_empty()).unwrap_or(symbol)
}

/// Rust's older scheme is that of C++ with a hash as the last component. Its names may contain dots.
fn legacy_rust(symbol: &str) -> Option<&str> {
    const HASH_DIGITS: usize = 16;
    let hash = symbol.rfind("17h").filter(|_| symbol.starts_with("_ZN"))? + "17h".len();
    let (last, digits) = symbol.as_bytes().get(hash..=hash + HASH_DIGITS)?.split_last()?;
    (*last == b'E' && digits.iter().all(u8::is_ascii_hexdigit)).then(|| &symbol[..=hash + HASH_DIGITS])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions() {
        for (symbol, name) in [
            ("main", "main"),
            ("solve.constprop.0.isra.0", "solve"),
            ("main._omp_fn.0", "main"),
            (".omp_outlined.", ".omp_outlined."),
            ("_ZN4grid5relaxEPdi.cold", "grid::relax"),
            ("_Z3sumIdET_PKS0_i", "sum<double>"),
            ("_ZN12_GLOBAL__N_14stepEv", "(anonymous namespace)::step"),
            ("_Znonsense", "_Znonsense"),
            ("_ZN3app4main17h0123456789abcdefE.llvm.42", "app::main"),
            ("_ZN12$LT$a..B$GT$1f17h0123456789abcdefE", "<a::B>::f"),
            ("_RNvCs1234_3app4main", "app::main"),
            ("__solver_MOD_sweep.part.0", "solver::sweep"),
            ("MAIN__", "MAIN__"),
        ] {
            assert_eq!(function(symbol), name);
        }
    }

    #[test]
    fn variables() {
        for (symbol, name) in [
            ("count.0", "count"),
            ("main.count", "count"),
            ("main.count.1", "count"),
            ("table.lto_priv.0", "table"),
            ("_ZZ4nextiE5count", "count"),
            ("_ZL7scratch", "scratch"),
            ("_ZN4grid5cellsE", "grid::cells"),
            ("__solver_MOD_work", "solver::work"),
        ] {
            assert_eq!(variable(symbol), name);
        }
    }
}
