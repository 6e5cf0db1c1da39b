//! The Neumann series, which stands in for the inverse Hessian in Algorithm 2.

use serde::{Deserialize, Serialize};
use vr_core::rand::RngExt;
use vr_core::{BatchSize, Buffer, Error, Generator, Real, Step, two_points};

use crate::levels::Turn;
use crate::{Bilevel, BilevelProblem, Level, Point, add_scaled};

/// The most terms that a series may have, and the most that it gets automatically.
const MOST_TERMS: usize = 1 << 20;
const MOST_AUTOMATIC_TERMS: usize = 100;

/// How the series H⁻¹ ≈ (1/L) Σ_{k<K} (I − H/L)ᵏ is sampled. Both forms have the same mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub enum Form {
    /// K times one term, with k uniform on {0, …, K − 1}. Its variance grows with K.
    ///
    /// The thesis draws k from {1, …, K}, which loses the first term and stays biased.
    Truncated,
    /// All K terms. It takes twice the products, and its variance is bounded whatever K is.
    #[default]
    Summed,
}

/// The number of terms, K.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Terms {
    /// This many.
    Count(usize),
    /// As many, up to 100, as shrink the remainder (I − H/L)ᴷ∇ᵧf to this share of ∇ᵧf. That is
    /// measured as the run goes. [`Constants::terms_for_bias`](crate::Constants::terms_for_bias)
    /// gives a K with a guarantee.
    Bias(f64),
}

/// The settings of Algorithm 2's hypergradient oracle,
///
/// > ∇ₓf(ξ) − ∇²ₓᵧg(ζ) · series(ζ¹, …, ζᴷ⁻¹) · ∇ᵧf(ξ).
///
/// ```
/// use vr_bilevel::{Algorithm, Form, Neumann, Settings};
///
/// let settings = Settings::from(Algorithm::Neumann(Neumann::printed(Form::Truncated, 10, 4.0)));
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Neumann {
    /// Summed by default.
    pub form: Form,
    /// By default, a bias of 0.01.
    pub terms: Terms,
    /// L, which must be above half of every sampled Hessian's eigenvalues. By default it is probed.
    pub scale: Option<f64>,
    /// Whether a batch of S makes one series whose factors are means of S samples, as by default,
    /// rather than S series of single samples. An exact checkpoint is always one summed series.
    pub pooled: bool,
}

impl Default for Neumann {
    fn default() -> Self {
        Self { form: Form::Summed, terms: Terms::Bias(0.01), scale: None, pooled: true }
    }
}

impl Neumann {
    /// The oracle that the theory is about, with K = `terms` and L_g = `scale`.
    pub fn printed(form: Form, terms: usize, scale: f64) -> Self {
        Self { form, terms: Terms::Count(terms), scale: Some(scale), pooled: false }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        Error::unless_positive("the series' scale", self.scale.unwrap_or(1.0))?;
        match self.terms {
            Terms::Count(count) => {
                let holds = (1..=MOST_TERMS).contains(&count);
                Error::unless(holds, "the series' terms", "from 1 to 1048576", count as f64)
            }
            Terms::Bias(bias) => Error::unless_positive("the series' bias", bias),
        }
        .map(drop)
    }
}

/// A [`Neumann`] oracle at work.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct Series<F: Real> {
    pub(crate) settings: Neumann,
    pub(crate) terms: usize,
    scale: f64,
    /// One for each point of the recursion.
    chains: [Chain<F>; 2],
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
struct Chain<F: Real> {
    /// ∇ᵧf less the Hessian's product with every term so far.
    remainder: Buffer<F>,
    term: Buffer<F>,
    total: Buffer<F>,
}

impl<F: Real> Chain<F> {
    /// Makes M⁻¹·remainder/L the next term.
    fn add_term(
        &mut self,
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
        x: &[F],
        (batch, scale): (BatchSize, f64),
    ) {
        self.term.fill(F::zero());
        let direction = problem.preconditioned(x, batch, &self.remainder);
        add_scaled(F::of(scale.recip()), direction, &mut self.term);
        add_scaled(F::one(), &self.term, &mut self.total);
    }
}

impl<F: Real> Series<F> {
    pub(crate) fn new(settings: Neumann, length: usize) -> Self {
        let zeros = || Buffer::zeros(length);
        let chains = [(); 2].map(|()| Chain { remainder: zeros(), term: zeros(), total: zeros() });
        let terms = if let Terms::Count(count) = settings.terms { count } else { 1 };
        Self { settings, terms, scale: settings.scale.unwrap_or(1.0), chains }
    }

    /// Adds q(z) − c·q(z_old) to `out`, and returns the samples that it drew of the lower level.
    /// Both points see the same ξ, ζ, k and Hessians.
    pub(crate) fn add_difference(
        &mut self,
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
        generator: &mut Generator,
        turn: Turn,
        at: [Point<F>; 2],
        out: &mut [F],
    ) -> u64 {
        let (count, size) = match turn.round.size {
            BatchSize::Sampled(count) if !self.settings.pooled => (count, BatchSize::Sampled(1)),
            size => (1, size),
        };
        let is_truncated = self.settings.form == Form::Truncated && size != BatchSize::Exact;
        let (carry, share) = (F::of(turn.round.carry), F::of(1.0 / count as f64));
        let (chains, metric, mut batches) = (&mut self.chains, (turn.batch, self.scale), 0);
        for _ in 0..count {
            problem.draw(Level::Upper, generator, size);
            two_points(0, 1, carry, |i: usize, weight| {
                let chain = &mut chains[i];
                chain.remainder.fill(F::zero());
                chain.total.fill(F::zero());
                problem.add_upper_gradient(at[i], share * weight, out, &mut chain.remainder);
                chain.add_term(problem, at[i].x, metric);
            });
            let k =
                if is_truncated { generator.random_range(0..self.terms) } else { self.terms - 1 };
            for _ in 0..k {
                problem.draw(Level::Lower, generator, size);
                two_points(0, 1, carry, |i: usize, _| {
                    let chain = &mut chains[i];
                    problem.add_hessian_product(
                        at[i],
                        &chain.term,
                        -F::one(),
                        &mut chain.remainder,
                    );
                    chain.add_term(problem, at[i].x, metric);
                });
            }
            problem.draw(Level::Lower, generator, size);
            two_points(0, 1, carry, |i: usize, _| {
                let Chain { term, total, .. } = &chains[i];
                let (sum, times) = if is_truncated { (term, self.terms) } else { (total, 1) };
                problem.add_cross_product(at[i], sum, -F::of(times as f64), out);
            });
            batches += k as u64 + 1;
        }
        batches * problem.samples(Level::Lower, size)
    }

    /// Chooses what the settings leave out, given the `curvature` of a batch. It returns the
    /// samples that this took.
    pub(crate) fn tune(
        &mut self,
        problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
        generator: &mut Generator,
        at: Point<F>,
        (batch, curvature): (BatchSize, f64),
    ) -> u64 {
        self.scale = self.settings.scale.unwrap_or(curvature);
        let Terms::Bias(bias) = self.settings.terms else { return 0 };
        let chain = &mut self.chains[0];
        chain.remainder.fill(F::zero());
        problem.draw(Level::Upper, generator, batch);
        problem.add_upper_gradient(
            at,
            F::one(),
            &mut Buffer::zeros(at.x.len()),
            &mut chain.remainder,
        );
        let (target, mut terms) = (bias * problem.dual_norm(at.x, batch, &chain.remainder), 0);
        while terms < MOST_AUTOMATIC_TERMS
            && problem.dual_norm(at.x, batch, &chain.remainder) > target
        {
            chain.add_term(problem, at.x, (batch, self.scale));
            problem.draw(Level::Lower, generator, batch);
            problem.add_hessian_product(at, &chain.term, -F::one(), &mut chain.remainder);
            terms += 1;
        }
        // A series that kept changing would keep changing what the estimator tracks.
        self.terms = self.terms.max(terms);
        (terms as u64 + 1) * problem.samples(Level::Lower, batch)
    }
}
