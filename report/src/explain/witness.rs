//! A verdict and its reasons, shown on the source.

use fold_profile::{Loop, Verdict};

use crate::excerpt::{Mark, Quoter, ends};
use crate::names::Names;
use crate::page::{Page, styled, verdict_style};
use crate::sources::Sources;
use crate::words;

pub struct Witnesses<'a> {
    pub item: &'a Loop,
    pub names: &'a Names<'a>,
    pub sources: &'a mut Sources,
    pub page: &'a mut Page,
}

impl Witnesses<'_> {
    pub fn show(&mut self) {
        let (parallel, home) = (&self.item.parallel, &self.item.place);
        match parallel.verdict {
            Verdict::Serial => {
                for blocker in &parallel.blockers {
                    self.reason(&words::blocker(blocker, home, self.names), &ends(blocker));
                    self.page.note(&words::meaning(blocker));
                }
            }
            Verdict::Unknown => {
                let causes: Vec<_> = parallel.doubts.iter().map(|&doubt| words::doubt(doubt).phrase.into()).collect();
                self.reason(&words::listed(&causes), &[]);
            }
            Verdict::Parallel if parallel.private.is_empty() => self.reason("the iterations may run in any order", &[]),
            Verdict::Parallel => {
                self.reason(
                    &format!("the iterations may run in any order; {}", words::private(&parallel.private, usize::MAX)),
                    &[],
                );
            }
            Verdict::Reduction => {
                for reduction in &parallel.reductions {
                    let label = "accumulated here, and not used otherwise".to_owned();
                    let mark = Mark { place: &reduction.place, variable: &reduction.variable, label };
                    self.reason(&words::reduction(reduction, home, self.names), &[mark]);
                }
                if !parallel.private.is_empty() {
                    self.page.note(&words::private(&parallel.private, usize::MAX));
                }
            }
        }
    }

    fn reason(&mut self, sentence: &str, marks: &[Mark]) {
        let (verdict, home) = (self.item.parallel.verdict, &self.item.place);
        self.page.gap();
        let title = styled(verdict_style(verdict), format_args!("{}:", words::verdict(verdict)));
        self.page.wrapped("", "  ", &format!("{title} {sentence}"));

        Quoter { names: self.names, sources: self.sources }.show(
            self.page,
            (home, "this loop"),
            marks,
            verdict_style(verdict),
        );
    }
}
