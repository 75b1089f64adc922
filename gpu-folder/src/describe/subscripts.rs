//! An offset in bytes as the subscripts of an array: `132*tid.x + 4*tid.y` is `tile[tid.x][tid.y]`.

use crate::formula::{Extents, Formula};

/// A subscript may reach this far below 0, as that of a stencil does.
const HALO: i64 = 4;

pub struct Subscripts {
    pub name: String,
    /// Absent for an array of structs, whose size is not known.
    pub element_bytes: Option<i64>,
    /// The length of each dimension but the first.
    pub rows: Vec<i64>,
    /// It is a variable of one element.
    pub is_scalar: bool,
}

impl Subscripts {
    pub fn text(&self, offset: &Formula, extents: &Extents, named: &dyn Fn(&Formula) -> Formula) -> String {
        let Some(mut index) = self.element_bytes.and_then(|bytes| offset.exactly_over(bytes)) else {
            return format!("((char *){})[{}]", self.name, named(offset));
        };
        if self.is_scalar && index.as_constant() == Some(0) {
            return self.name.clone();
        }
        let mut subscripts = String::new();
        for &length in self.rows.iter().rev() {
            let (outer, inner) = divided(&index, length, extents);
            subscripts.insert_str(0, &format!("[{}]", named(&inner)));
            index = outer;
        }
        format!("{}[{}]{subscripts}", self.name, named(&index))
    }
}

/// `outer` and `inner` with `index = length*outer + inner`. Any choice is true, and one that keeps `inner` within the
/// row is what the source has.
fn divided(index: &Formula, length: i64, extents: &Extents) -> (Formula, Formula) {
    let nearest = |(product, coefficient): (&[_], i64)| {
        let rows = coefficient.saturating_add(coefficient.signum() * (length - 1).min(HALO) / 2) / length;
        (product.to_vec(), if product.is_empty() { 0 } else { rows })
    };
    let outer = Formula::sum(index.terms().map(nearest));
    let moving = &(index - &(&outer * length)) + index.constant().wrapping_neg();
    let (rows, rest) = (index.constant().div_euclid(length), index.constant().rem_euclid(length));
    let is_before_next_row = length - rest <= HALO && rest > length / 2 && extents.range(&moving).1 > length - rest;
    let outer = &outer + (rows + i64::from(is_before_next_row));
    let inner = index - &(&outer * length);
    (outer, inner)
}

/// The lengths of all dimensions but the first. Where macros hide them, a matrix has the shortest row that its
/// accesses step by.
pub fn row_lengths(dimensions: &[String], elements: i64, indices: impl Iterator<Item = Formula>) -> Option<Vec<i64>> {
    let literal =
        |text: &String| text.split('+').map(|it| it.trim().parse::<u16>().ok().map(i64::from)).sum::<Option<i64>>();
    if let Some(lengths) = dimensions[1..].iter().map(|it| literal(it).filter(|&it| it > 0)).collect() {
        return Some(lengths);
    }
    let [rows, columns] = dimensions else { return None };
    let square = Some(elements.isqrt()).filter(|_| rows == columns);
    let steps = indices.flat_map(|index| {
        index.terms().filter(|it| !it.0.is_empty()).map(|it| it.1.saturating_abs()).collect::<Vec<_>>()
    });
    let fits = |&length: &i64| length > 2 && length < elements && elements % length == 0;
    let stated = literal(rows).and_then(|rows| elements.checked_div(rows)).or(square).filter(|&it| it > 0);
    stated.or_else(|| steps.filter(fits).min()).map(|length| vec![length])
}
