//! A table of numbers that are mostly zero, kept without its zeros from the start.

use vr_matrix::{Csr, Element};

use super::layout::Layout;
use super::plan::{Kind, Plan};
use crate::Cause;
use crate::limits::{allocate, extend};

/// Narrower or denser tables are faster to solve with their zeros.
const FEWEST_COLUMNS: usize = 33;
const CELLS_PER_NONZERO: usize = 4;

/// The cells that are not zero, row by row.
#[derive(Default)]
pub(super) struct Compressed<F> {
    lengths: Vec<u32>,
    inputs: Vec<u32>,
    values: Vec<F>,
}

impl<F: Element> Compressed<F> {
    /// Whether the head of the table is wide, all numbers and mostly zero.
    pub fn suits(layout: &Layout, plan: &Plan) -> bool {
        let cells = plan.inputs.iter().flat_map(|input| layout.sample_of(input.position));
        let is_zero = |cell| layout.notation.number(cell).is_ok_and(|value: F| value.is_zero());
        plan.inputs.len() >= FEWEST_COLUMNS
            && plan.inputs.iter().all(|input| input.kind == Kind::Number)
            && CELLS_PER_NONZERO * cells.filter(|cell| !is_zero(cell)).count()
                < plan.inputs.len() * layout.sample.len()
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

    /// The matrix of the feature and value that `entry` gives each stored cell, made in place.
    pub fn into_csr(
        self,
        width: usize,
        entry: impl Fn(usize, F) -> Option<(usize, F)>,
    ) -> Result<Csr<'static, F>, Cause> {
        let Self { lengths, inputs: mut indices, mut values } = self;
        let (mut offsets, mut start, mut kept) = (allocate(lengths.len() + 1)?, 0, 0);
        offsets.push(0);
        for length in lengths {
            for at in start..start + length as usize {
                if let Some((feature, value)) = entry(indices[at] as usize, values[at]) {
                    (indices[kept], values[kept]) = (feature as u32, value);
                    kept += 1;
                }
            }
            start += length as usize;
            offsets.push(kept as u64);
        }
        indices.truncate(kept);
        values.truncate(kept);
        indices.shrink_to_fit();
        values.shrink_to_fit();
        Ok(Csr::new(width, offsets, indices, values)?)
    }
}
