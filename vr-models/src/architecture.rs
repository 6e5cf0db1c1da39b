//! The layers of a model, and where their parameters lie in one flat vector.

use std::marker::PhantomData;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use vr_core::rand::RngExt;
use vr_core::{Error, generator};
use vr_matrix::padded_width;

use crate::{Float, ModelError};

/// A fully connected network with ReLU between its layers. With one layer it is a linear model.
///
/// The flat vector holds every layer's weights and then every layer's intercepts. Weights are
/// stored input by input, padded to the kernels' width with entries that stay zero;
/// [`unpack`](Self::unpack) and [`pack`](Self::pack) convert from and to plain lists.
///
/// ```
/// let network = vr_models::Architecture::<f32>::new(784, &[128, 64], 10, true)?;
/// let layers = network.unpack(&network.start(0));
/// assert_eq!((layers[2].weights.len(), layers[2].weights[0].len()), (10, 64));
/// # Ok::<(), vr_models::ModelError>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Architecture<F = f64> {
    pub(crate) slots: Vec<Slot>,
    float: PhantomData<F>,
}

/// One layer's place in the flat vector.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Slot {
    pub(crate) inputs: usize,
    pub(crate) outputs: usize,
    /// `outputs`, padded.
    pub(crate) width: usize,
    pub(crate) weights: Range<usize>,
    /// Empty without intercepts.
    pub(crate) intercepts: Range<usize>,
}

/// One layer as plain lists.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Layer {
    /// For each output, its weight on each input.
    pub weights: Vec<Vec<f64>>,
    /// One for each output; zero if the model has none.
    pub intercept: Vec<f64>,
}

impl<F: Float> Architecture<F> {
    /// The longest flat vector that is allowed.
    pub const MAX_PARAMETERS: usize = 1 << 28;

    /// `inputs` features, layers of the `hidden` widths, and `outputs` scores.
    pub fn new(
        inputs: usize,
        hidden: &[usize],
        outputs: usize,
        intercept: bool,
    ) -> Result<Self, ModelError> {
        let (mut slots, mut end) = (Vec::<Slot>::new(), 0);
        let mut reserve = |rows: usize, width: usize| {
            let (start, total) = (end, end as u128 + rows as u128 * width as u128);
            end = total as usize;
            (total <= Self::MAX_PARAMETERS as u128)
                .then_some(start..end)
                .ok_or(ModelError::TooLarge(total))
        };
        for &outputs in hidden.iter().chain([&outputs]) {
            let usable = (1..=Self::MAX_PARAMETERS).contains(&outputs);
            Error::unless(usable, "a layer's width", "from 1 to 268435456", outputs as f64)?;
            let (inputs, rows) = slots.last().map_or((inputs, inputs), |s| (s.outputs, s.width));
            let width = padded_width::<F>(outputs);
            let weights = reserve(rows, width)?;
            slots.push(Slot { inputs, outputs, width, weights, intercepts: 0..0 });
        }
        for slot in &mut slots {
            slot.intercepts = reserve(usize::from(intercept), slot.width)?;
        }
        Ok(Self { slots, float: PhantomData })
    }

    /// The length of the flat vector.
    #[inline(always)]
    pub fn dimension(&self) -> usize {
        self.last().intercepts.end
    }

    /// How many entries at its front are weights. The rest are intercepts.
    #[inline(always)]
    pub fn weight_count(&self) -> usize {
        self.last().weights.end
    }

    /// The number of features.
    pub fn inputs(&self) -> usize {
        self.slots[0].inputs
    }

    /// The number of scores.
    pub fn outputs(&self) -> usize {
        self.last().outputs
    }

    /// The number of scores, padded.
    pub fn output_width(&self) -> usize {
        self.last().width
    }

    /// Where the last layer's weights and intercepts lie.
    pub fn last_layer(&self) -> (Range<usize>, Range<usize>) {
        (self.last().weights.clone(), self.last().intercepts.clone())
    }

    /// Whether there is no hidden layer.
    pub fn is_linear(&self) -> bool {
        self.slots.len() == 1
    }

    /// Whether the layers have intercepts.
    pub fn has_intercept(&self) -> bool {
        !self.last().intercepts.is_empty()
    }

    /// Zero for a linear model. A network's weights and intercepts are uniform in ±1/√fan-in.
    pub fn start(&self, seed: u64) -> Vec<F> {
        let mut x = vec![F::zero(); self.dimension()];
        let mut generator = generator(seed, 3);
        for slot in self.slots.iter().filter(|_| !self.is_linear()) {
            let bound = (slot.inputs.max(1) as f64).sqrt().recip();
            for at in slot.weight_positions().chain(slot.intercepts.clone().take(slot.outputs)) {
                x[at] = F::of(generator.random_range(-bound..bound));
            }
        }
        x
    }

    /// The positions of all weights that are not padding, in rising order.
    pub fn weight_positions(&self) -> impl Iterator<Item = usize> {
        self.slots.iter().flat_map(Slot::weight_positions)
    }

    /// The layers of the flat vector `x`.
    pub fn unpack(&self, x: &[F]) -> Vec<Layer> {
        let unpack = |slot: &Slot| {
            let row = |k| (0..slot.inputs).map(|j| x[slot.position(j, k)].wide()).collect();
            let intercept = |k| x[slot.intercepts.clone()].get(k).map_or(0.0, |b: &F| b.wide());
            let outputs = 0..slot.outputs;
            Layer {
                weights: outputs.clone().map(row).collect(),
                intercept: outputs.map(intercept).collect(),
            }
        };
        self.slots.iter().map(unpack).collect()
    }

    /// The flat vector of `layers`, which must have this architecture's shapes.
    pub fn pack(&self, layers: &[Layer]) -> Result<Vec<F>, Error> {
        Error::unless_length("the list of layers", self.slots.len(), layers.len())?;
        let mut x = vec![F::zero(); self.dimension()];
        for (slot, layer) in self.slots.iter().zip(layers) {
            Error::unless_length("a layer's weights", slot.outputs, layer.weights.len())?;
            Error::unless_length("a layer's intercept", slot.outputs, layer.intercept.len())?;
            for (k, weights) in layer.weights.iter().enumerate() {
                Error::unless_length("an output's weights", slot.inputs, weights.len())?;
                weights.iter().enumerate().for_each(|(j, &w)| x[slot.position(j, k)] = F::of(w));
            }
            slot.intercepts.clone().zip(&layer.intercept).for_each(|(at, &b)| x[at] = F::of(b));
        }
        Ok(x)
    }

    #[inline(always)]
    pub(crate) fn last(&self) -> &Slot {
        &self.slots[self.slots.len() - 1]
    }
}

impl Slot {
    fn position(&self, input: usize, output: usize) -> usize {
        self.weights.start + input * self.width + output
    }

    fn weight_positions(&self) -> impl Iterator<Item = usize> {
        (0..self.inputs).flat_map(|j| self.position(j, 0)..self.position(j, self.outputs))
    }
}
