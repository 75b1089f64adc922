//! The points so far, read back from the shapes of a stream that is still exact.

use super::fit::Stretch;
use super::shape::Shape;
use crate::Piece;

/// Reading a row back takes about as long as it took to fold it. Even so, it should not take seconds.
const MAX_ROWS: u32 = 1 << 24;

/// Pieces with one label, and nothing widened.
pub(super) struct History {
    pieces: Vec<Piece>,
}

/// The first point of the next row of a piece.
struct Cursor<'a> {
    piece: &'a Piece,
    point: Vec<i64>,
}

impl History {
    pub fn of(shapes: &[Shape]) -> Option<History> {
        Some(History { pieces: shapes.iter().map(Shape::to_piece).collect::<Option<_>>()? })
    }

    /// One of the labels at `point`, if the stream has it.
    pub fn label_at(&self, point: &[i64]) -> Option<i64> {
        let holds = |piece: &&Piece| {
            piece.bounds.iter().zip(point).all(|(bounds, &x)| {
                bounds.lower.at(point).is_some_and(|lower| lower <= x) && bounds.upper.at(point) >= Some(x)
            })
        };
        label(self.pieces.iter().find(holds)?, point)
    }

    /// Hands all rows to `take` in lexicographic order. `None` means that it refused one, or that not all could be read.
    pub fn replay(&self, mut take: impl FnMut(&[i64], Stretch) -> Option<()>) -> Option<()> {
        let cursors = self.pieces.iter().map(|piece| Some(Cursor { piece, point: piece.first_point()? }));
        let mut cursors: Vec<_> = cursors.collect::<Option<_>>()?;
        cursors.sort_by(|one, other| other.point.cmp(&one.point));
        for _ in 0..MAX_ROWS {
            let Some((next, later)) = cursors.split_last_mut() else { return Some(()) };
            take(&next.point[..next.point.len() - 1], next.row()?)?;
            if !next.advance()? {
                cursors.pop();
            } else if later.last().is_some_and(|other| other.point < next.point) {
                let place = later.partition_point(|other| other.point >= next.point);
                cursors[place..].rotate_right(1);
            }
        }
        None
    }
}

impl Cursor<'_> {
    fn row(&self) -> Option<Stretch> {
        let inner = self.point.len() - 1;
        let first = self.point[inner];
        let count = self.piece.bounds[inner].upper.at(&self.point)?.checked_sub(first)?.checked_add(1)?;
        let stride = self.piece.labels[0].coefficients[inner]?;
        Some(Stretch { first, count, label: label(self.piece, &self.point)?, stride })
    }

    /// Moves on to the next row, and tells whether there is one. No loop of a piece is empty.
    fn advance(&mut self) -> Option<bool> {
        let bounds = &self.piece.bounds;
        for k in (0..bounds.len() - 1).rev() {
            if self.point[k] < bounds[k].upper.at(&self.point)? {
                self.point[k] += 1;
                for (inner, bounds) in bounds.iter().enumerate().skip(k + 1) {
                    self.point[inner] = bounds.lower.at(&self.point)?;
                }
                return Some(true);
            }
        }
        Some(false)
    }
}

fn label(piece: &Piece, point: &[i64]) -> Option<i64> {
    let label = &piece.labels[0];
    let mut terms = label.coefficients.iter().zip(point);
    terms.try_fold(label.constant()?, |sum, (&factor, &x)| sum.checked_add(factor?.checked_mul(x)?))
}
