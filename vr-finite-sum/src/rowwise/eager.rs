//! Weights for dense rows and one output, where every step moves all of them.

use serde::{Deserialize, Serialize};
use vr_core::Buffer;
use vr_matrix::{Row, dot};
use vr_models::Float;

use super::penalty::Net;
use super::weights::{Shares, Weights};

/// Plain vectors, so that each loop vectorises.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Eager {
    weights: Buffer,
    average: Buffer,
    steps: Buffer,
    spans: Buffer,
    net: Net,
}

impl Eager {
    pub fn new(start: &[f64], steps: &[f64], net: Net) -> Self {
        let spans: Vec<f64> = steps.iter().map(|&step| net.span(step)).collect();
        let (average, spans) = (Buffer::zeros(start.len()), spans[..].into());
        Self { weights: start.into(), average, steps: steps.into(), spans, net }
    }
}

impl Weights for Eager {
    #[inline(always)]
    fn add_scores<F: Float>(&mut self, x: Row<F>, sign: f64, scores: &mut [f64]) {
        scores[0] += sign * dot(x.values(), &self.weights);
    }

    #[inline(always)]
    fn push<F: Float>(&mut self, x: Row<F>, changes: &[f64], shares: Shares) {
        let (pairs, change) = (self.weights.iter_mut().zip(&mut *self.average), changes[0]);
        for (((w, g), &step), x) in pairs.zip(&*self.steps).zip(x.values()) {
            (*w, *g) = shares.apply((*w, *g), step, x.wide(), change);
        }
    }

    #[inline(always)]
    fn tick(&mut self, _width: usize) {
        let net = self.net;
        for ((w, &g), &span) in self.weights.iter_mut().zip(&*self.average).zip(&*self.spans) {
            *w = net.advance(*w, g, span);
        }
    }

    fn read(&self, out: &mut [f64]) {
        out.copy_from_slice(&self.weights);
    }

    fn set_average(&mut self, average: &[f64]) {
        self.average.copy_from_slice(average);
    }
}
