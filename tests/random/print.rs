//! Writes kernels as one C program. Each kernel's text stands alone after the prelude, ready to be cut out.

use std::mem;
use std::ops::RangeInclusive;

use super::kernel::*;

const COUNTERS: [&str; 3] = ["i", "j", "k"];
const GLOBALS: [&str; GLOBAL_ARRAYS] = ["a", "b", "c", "d"];
const POINTERS: [&str; 2] = ["p", "q"];

const PRELUDE: &str = r#"#include <stdio.h>
#include <stdlib.h>
#define OPAQUE __attribute__((noinline))
#define HELPERS(T) \
    OPAQUE void fill_##T(T *x, int n) { for (int i = 0; i < n; i++) x[i] = 1 + i * 7 % 13; } \
    OPAQUE void show_##T(T *x, int n) { double h = 0; for (int i = 0; i < n; i++) h = h / 2 + x[i]; printf("%a\n", h); }
typedef unsigned long wide;
HELPERS(unsigned) HELPERS(wide) HELPERS(double)
OPAQUE int hide(int x) { volatile int y = x; return y; }
OPAQUE void *hide_pointer(void *x) { void *volatile y = x; return y; }"#;

/// Lines count from 1.
pub struct Listing {
    pub lines: RangeInclusive<usize>,
    /// By loop id.
    pub loops: Vec<RangeInclusive<usize>>,
}

/// Takes each kernel with the length of its arrays. Gives the lines of the program, and where each kernel is.
pub fn program(tables: &Tables, kernels: &[(&Kernel, i64)]) -> (Vec<String>, Vec<Listing>) {
    let mut lines: Vec<String> = PRELUDE.lines().map(String::from).collect();
    for (name, table) in [("shuffle", &tables.shuffle), ("bucket", &tables.bucket), ("coin", &tables.coin)] {
        lines.push(format!("int {name}[] = {{{}}};", joined(table.iter().map(usize::to_string), ",")));
    }
    let mut listings = Vec::new();
    for (number, &(kernel, array_length)) in kernels.iter().enumerate() {
        let first = lines.len() + 1;
        let mut loops = vec![0..=0; kernel.loops];
        let mut headers = Vec::new();
        for line in Printer::new(kernel, number).kernel(array_length) {
            lines.push(line.text);
            match line.mark {
                Mark::LoopBegins => headers.push(lines.len()),
                Mark::LoopEnds(id) => loops[id] = headers.pop().unwrap()..=lines.len(),
                Mark::None => {}
            }
        }
        listings.push(Listing { lines: first..=lines.len(), loops });
    }
    lines.push(format!("int main(void) {{ {} }}", joined((0..kernels.len()).map(|n| format!("run{n}();")), " ")));
    (lines, listings)
}

fn joined(parts: impl Iterator<Item = String>, separator: &str) -> String {
    parts.collect::<Vec<_>>().join(separator)
}

struct Line {
    text: String,
    mark: Mark,
}

enum Mark {
    None,
    LoopBegins,
    LoopEnds(usize),
}

struct Printer<'a> {
    kernel: &'a Kernel,
    number: usize,
    element: &'static str,
    /// The functions that are complete.
    finished: Vec<Line>,
    current: Vec<Line>,
    indent: usize,
    depth: usize,
    callees: usize,
}

impl<'a> Printer<'a> {
    fn new(kernel: &'a Kernel, number: usize) -> Self {
        let element = match kernel.element {
            Element::Unsigned => "unsigned",
            Element::UnsignedLong => "wide",
            Element::Double => "double",
        };
        Self { kernel, number, element, finished: Vec::new(), current: Vec::new(), indent: 0, depth: 0, callees: 0 }
    }

    fn kernel(mut self, array_length: i64) -> Vec<Line> {
        let Self { kernel, number, element, .. } = self;
        let mut arrays = GLOBALS.map(|name| (format!("{name}{number}"), array_length)).to_vec();
        arrays.extend([(format!("scratch{number}"), kernel.size), (format!("out{number}"), SCALARS as i64)]);
        let declarators = joined(arrays.iter().map(|(name, length)| format!("{name}[{length}]")), ", ");
        self.line(format!("{element} {declarators};"));
        self.finished.append(&mut self.current);

        self.line(format!("OPAQUE void kernel{number}({}) {{", self.parameters()));
        self.line(format!("    {element} stack[{TABLE_LENGTH}], *heap = malloc(n * sizeof *heap);"));
        let scalars = (0..SCALARS).map(|scalar| format!("s{scalar} = out{number}[{scalar}] + 30"));
        let locals = joined(scalars.chain((0..kernel.temporaries).map(|temporary| format!("t{temporary}"))), ", ");
        self.line(format!("    {element} {locals};"));
        self.block(&kernel.body);
        let results = joined((0..SCALARS).map(|scalar| format!("out{number}[{scalar}] = s{scalar};")), " ");
        self.line(format!("    {results} free(heap);"));
        self.line("}".into());

        let for_each = |helper| joined(arrays.iter().map(|(name, n)| format!("{helper}_{element}({name}, {n});")), " ");
        let pointers =
            kernel.pointers.map(|(array, at)| format!("hide_pointer({} + {at})", arrays[array].0)).join(", ");
        self.line(format!("OPAQUE void run{number}(void) {{"));
        self.line(format!("    {}", for_each("fill")));
        self.line(format!("    kernel{number}(hide({}), hide({}), {pointers});", kernel.size, kernel.row()));
        self.line(format!("    {}", for_each("show")));
        self.line("}".into());
        self.finished.append(&mut self.current);
        self.finished
    }

    fn parameters(&self) -> String {
        let counters: String = COUNTERS[..self.depth].iter().map(|counter| format!(", int {counter}")).collect();
        format!("int n, int row, {0} *p, {0} *q{counters}", self.element)
    }

    fn line(&mut self, text: String) {
        self.marked(text, Mark::None);
    }

    fn marked(&mut self, text: String, mark: Mark) {
        self.current.push(Line { text: "    ".repeat(self.indent) + &text, mark });
    }

    fn block(&mut self, statements: &[Statement]) {
        self.indent += 1;
        statements.iter().for_each(|statement| self.statement(statement));
        self.indent -= 1;
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Assign(target, value) => self.line(format!("{} = {};", self.place(target), self.value(value))),
            Statement::Accumulate(target, operator, value) => self.line(self.accumulation(target, *operator, value)),
            Statement::Loop(item) => {
                self.marked(self.header(item.range), Mark::LoopBegins);
                self.depth += 1;
                self.block(&item.body);
                self.depth -= 1;
                self.marked("}".into(), Mark::LoopEnds(item.id));
            }
            Statement::If(body) => {
                self.line(format!("if (coin[{}]) {{", COUNTERS[..self.depth].join(" + ")));
                self.block(body);
                self.line("}".into());
            }
            Statement::Call { inline, body } => self.call(*inline, body),
        }
    }

    fn accumulation(&self, target: &Place, operator: Operator, value: &Value) -> String {
        let (target, value, element) = (self.place(target), self.value(value), self.element);
        match operator {
            Operator::Add => format!("{target} += {value};"),
            Operator::Multiply => format!("{target} *= {value};"),
            Operator::Or => format!("{target} |= {value};"),
            Operator::Xor => format!("{target} ^= {value};"),
            Operator::Min => format!("{{ {element} v = {value}; {target} = v < {target} ? v : {target}; }}"),
            Operator::Max => format!("{{ {element} v = {value}; if (v > {target}) {target} = v; }}"),
        }
    }

    fn call(&mut self, inline: bool, body: &[Statement]) {
        let name = format!("callee{}_{}", self.number, self.callees);
        self.callees += 1;
        self.line(format!("{name}({});", [&["n", "row"], &POINTERS[..], &COUNTERS[..self.depth]].concat().join(", ")));
        let (caller, indent) = (mem::take(&mut self.current), mem::take(&mut self.indent));
        self.line(format!("{} void {name}({}) {{", if inline { "static" } else { "OPAQUE" }, self.parameters()));
        self.block(body);
        self.line("}".into());
        self.finished.append(&mut self.current);
        (self.current, self.indent) = (caller, indent);
    }

    fn header(&self, Range { lower, upper, step, downwards }: Range) -> String {
        let (counter, lower, upper) = (COUNTERS[self.depth], self.bound(lower), self.bound(upper));
        if downwards {
            format!("for (int {counter} = {upper} - 1; {counter} >= {lower}; {counter} -= {step}) {{")
        } else {
            format!("for (int {counter} = {lower}; {counter} < {upper}; {counter} += {step}) {{")
        }
    }

    fn bound(&self, bound: Bound) -> String {
        let outer = || COUNTERS[self.depth - 1];
        match bound {
            Bound::Constant(value) => value.to_string(),
            Bound::Size => "n".into(),
            Bound::Outer => outer().into(),
            Bound::PastOuter => format!("{} + 1", outer()),
            Bound::SizeLessOuter => format!("n - {}", outer()),
        }
    }

    fn value(&self, value: &Value) -> String {
        let term = |(operand, factor)| format!("{factor} * {} + ", self.place(operand));
        value.0.iter().zip((3..).step_by(2)).map(term).collect::<String>() + "1"
    }

    fn place(&self, place: &Place) -> String {
        let (array, subscript) = match place {
            Place::Scalar(number) => return format!("s{number}"),
            Place::Temporary(number) => return format!("t{number}"),
            Place::Element(array, subscript) => (*array, self.subscript(subscript)),
        };
        match array {
            Array::Global(index) => format!("{}{}[{subscript}]", GLOBALS[index], self.number),
            Array::Pointer(index) => format!("{}[{subscript}]", POINTERS[index]),
            Array::Static => format!("scratch{}[{subscript}]", self.number),
            Array::Stack => format!("stack[{subscript}]"),
            Array::Heap => format!("heap[{subscript}]"),
        }
    }

    fn subscript(&self, Subscript { terms, table, offset }: &Subscript) -> String {
        let row = if self.kernel.hidden_row { "row".into() } else { self.kernel.row().to_string() };
        let term = |&(factor, depth): &(Factor, usize)| match factor {
            Factor::Constant(1) => COUNTERS[depth].into(),
            Factor::Constant(value) => format!("{value} * {}", COUNTERS[depth]),
            Factor::Row => format!("{} * {row}", COUNTERS[depth]),
            Factor::Plane => format!("{} * {row} * {row}", COUNTERS[depth]),
        };
        let sum = joined(terms.iter().map(term), " + ");
        match table {
            Some(Table::Shuffle) => format!("shuffle[{sum}] + {offset}"),
            Some(Table::Bucket) => format!("bucket[{sum}] + {offset}"),
            None if terms.is_empty() => offset.to_string(),
            None => format!("{sum} + {offset}"),
        }
    }
}
