//! A table of numbers that are mostly zero, kept without its zeros from the start.

use vr_matrix::{Csr, Dense, Element, Matrix};

use super::layout::Layout;
use super::plan::{Kind, Plan};
use crate::Cause;
use crate::limits::{allocate, extend};

/// A block first gets room for this share of its cells.
const CELLS_PER_NONZERO: usize = 4;

/// The cells that are not zero, row by row.
#[derive(Default)]
pub(super) struct Compressed<F> {
    lengths: Vec<u32>,
    inputs: Vec<u32>,
    values: Vec<F>,
}

impl<F: Element> Compressed<F> {
    /// Whether the head of the table is all numbers, and faster to solve without its zeros.
    pub fn suits(layout: &Layout, plan: &Plan) -> bool {
        let is_zero = |cell| layout.notation.number(cell).is_ok_and(|value: F| value.is_zero());
        let mark = |cell| if is_zero(cell) { F::zero() } else { F::one() };
        let rows = layout.sample.iter();
        let marks =
            rows.flat_map(|row| plan.inputs.iter().map(move |at| mark(row.cell(at.position))));
        plan.inputs.iter().all(|input| input.kind == Kind::Number)
            && Dense::new(layout.sample.len(), plan.inputs.len(), marks.collect::<Vec<F>>())
                .is_ok_and(|head| Matrix::from(head).is_faster_sparse(1))
    }

    /// With room for a usual share of so many `cells`.
    pub fn for_cells(cells: usize) -> Result<Self, Cause> {
        let room = cells / CELLS_PER_NONZERO;
        Ok(Self { lengths: Vec::new(), inputs: allocate(room)?, values: allocate(room)? })
    }

    /// Adds a row from the value of each input.
    #[inline(always)]
    pub fn push<E>(&mut self, row: impl Iterator<Item = Result<F, E>>) -> Result<(), E> {
        let start = self.values.len();
        for (input, value) in row.enumerate() {
            let value = value?;
            if !value.is_zero() {
                self.inputs.push(input as u32);
                self.values.push(value);
            }
        }
        self.lengths.push((self.values.len() - start) as u32);
        Ok(())
    }

    pub fn append(&mut self, later: &Self) -> Result<(), Cause> {
        extend(&mut self.lengths, &later.lengths)?;
        extend(&mut self.inputs, &later.inputs)?;
        extend(&mut self.values, &later.values)
    }

    /// Each stored cell's input and value.
    pub fn cells(&self) -> impl Iterator<Item = (usize, F)> {
        self.inputs.iter().zip(&self.values).map(|(&input, &value)| (input as usize, value))
    }

    /// Gives each stored cell the feature and value of its `entry`, or drops it if it has none.
    pub fn encode(&mut self, entry: impl Fn(usize, F) -> Option<(usize, F)>) {
        let (mut start, mut kept) = (0, 0);
        for length in &mut self.lengths {
            let (end, kept_before) = (start + *length as usize, kept);
            for at in start..end {
                if let Some((feature, value)) = entry(self.inputs[at] as usize, self.values[at]) {
                    (self.inputs[kept], self.values[kept]) = (feature as u32, value);
                    kept += 1;
                }
            }
            (start, *length) = (end, (kept - kept_before) as u32);
        }
        self.inputs.truncate(kept);
        self.values.truncate(kept);
    }

    pub fn into_csr(mut self, width: usize) -> Result<Csr<'static, F>, Cause> {
        let mut offsets = allocate(self.lengths.len() + 1)?;
        offsets.push(0);
        for (row, &length) in self.lengths.iter().enumerate() {
            offsets.push(offsets[row] + u64::from(length));
        }
        self.inputs.shrink_to_fit();
        self.values.shrink_to_fit();
        Ok(Csr::new(width, offsets, self.inputs, self.values)?)
    }
}
