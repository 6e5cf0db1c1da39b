//! Random rows, drawn early so that they can be fetched before their turn.

use std::array::from_fn;

use serde::{Deserialize, Serialize};
use vr_core::{Generator, draw_indices};

/// How many draws before its turn a row is known.
const AHEAD: usize = 8;
const BLOCK: usize = 256;

/// Independent draws from a list of tickets, in which a row may appear several times or never.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Draws {
    tickets: Vec<u32>,
    queue: Vec<u32>,
    next: usize,
    generator: Generator,
}

impl Draws {
    /// Row i gets `counts[i]` tickets. There are between 1 and 2³² − 1 in all.
    pub fn new(counts: &[u32], mut generator: Generator) -> Self {
        let rows = (0..).zip(counts).flat_map(|(row, &n)| std::iter::repeat_n(row, n as usize));
        let (tickets, mut queue) = (rows.collect::<Vec<u32>>(), Vec::new());
        draw_rows(&tickets, &mut generator, &mut queue);
        Self { tickets, queue, next: 0, generator }
    }

    /// The row that is next.
    #[inline(always)]
    pub fn upcoming(&self) -> usize {
        self.queue[self.next] as usize
    }

    /// Takes the next `N` rows, and also names as many whose turn is near. `N` divides `AHEAD`, and
    /// is the same every time.
    #[inline(always)]
    pub fn take<const N: usize>(&mut self) -> ([usize; N], [usize; N]) {
        let known = &self.queue[self.next..self.next + AHEAD + N];
        let rows = (from_fn(|k| known[k] as usize), from_fn(|k| known[AHEAD + k] as usize));
        self.next += N;
        if self.next + AHEAD == BLOCK {
            self.refill();
        }
        rows
    }

    fn refill(&mut self) {
        let waiting: [u32; AHEAD] = from_fn(|k| self.queue[self.next + k]);
        draw_rows(&self.tickets, &mut self.generator, &mut self.queue);
        self.queue[..AHEAD].copy_from_slice(&waiting);
        self.next = 0;
    }
}

fn draw_rows(tickets: &[u32], generator: &mut Generator, rows: &mut Vec<u32>) {
    draw_indices(generator, tickets.len() as u32, BLOCK, rows);
    rows.iter_mut().for_each(|drawn| *drawn = tickets[*drawn as usize]);
}
