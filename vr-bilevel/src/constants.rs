//! Lemmas 3.4 and 3.5 and Theorem 3.8, with their misprints corrected.

use vr_core::{Error, Goal, Plan, PlanError, Setup, Theorem};

use crate::{Algorithm, Form, Neumann, Settings};

/// What Assumption 3.3 asks about a problem, and how far its start is from a solution. Lipschitz
/// constants are with respect to ‖Δx‖ + ‖Δy‖, and hold for every sample.
///
/// ```
/// use vr_bilevel::{Constants, Form};
/// use vr_core::{Goal, Setup};
///
/// // f = 1 − cos y and g = ½(y − x)², with noise of variance 0.01 in ∇ᵧg.
/// let constants = Constants {
///     l_fy: 1.0,
///     c_fy: 1.0,
///     mu_g: 1.0,
///     l_g: 1.0,
///     c_gxy: 1.0,
///     variance_g: 0.01,
///     initial_gap: 2.0,
///     ..Constants::default()
/// };
/// let planned = constants.plan(Form::Summed, Setup::SPIDER, Goal::Accuracy(0.5))?;
/// assert!(planned.plan.bound <= 0.25);
/// // Now run `planned.settings` within `planned.plan.limits()`.
/// # Ok::<(), vr_core::PlanError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Constants {
    /// The Lipschitz constant of ∇ₓf.
    pub l_fx: f64,
    /// The Lipschitz constant of ∇ᵧf.
    pub l_fy: f64,
    /// ‖∇ᵧf‖ ≤ C_fy.
    pub c_fy: f64,
    /// μ_g > 0, below every eigenvalue of ∇²ᵧᵧg.
    pub mu_g: f64,
    /// L_g ≥ μ_g, above every eigenvalue of ∇²ᵧᵧg. Unless L_gyy = 0, it must exceed μ_g.
    pub l_g: f64,
    /// The Lipschitz constant of ∇²ₓᵧg.
    pub l_gxy: f64,
    /// The Lipschitz constant of ∇²ᵧᵧg.
    pub l_gyy: f64,
    /// ‖∇²ₓᵧg‖ ≤ C_gxy. The thesis prints a square on the left, which its lemmas do not use.
    pub c_gxy: f64,
    /// σ_fx², the variance of ∇ₓf.
    pub variance_fx: f64,
    /// σ_g², the variance of ∇ᵧg.
    pub variance_g: f64,
    /// At least Φ(x₀) − Φ*.
    pub initial_gap: f64,
    /// At least ‖y₀ − y*(x₀)‖.
    pub initial_distance: f64,
}

/// Theorem 3.8's run of Algorithm 2.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct BilevelPlan {
    /// α, β, K, the batch sizes and the random iterate, for the solver.
    pub settings: Settings,
    /// T, the work of one of the two estimators, and the bound on E‖∇Φ(x_τ)‖².
    pub plan: Plan,
}

impl Constants {
    /// L of (3.8): the hypergradient at y is within L‖y − y*(x)‖ of ∇Φ(x).
    pub fn surrogate_lipschitz(&self) -> f64 {
        self.l_fx + self.l_fy * self.solution_lipschitz() + self.second_order()
    }

    /// L_F of (3.7), the smoothness of Φ.
    pub fn smoothness(&self) -> f64 {
        let through_y = (self.l_fy + self.surrogate_lipschitz()) * self.solution_lipschitz();
        self.l_fx + through_y + self.second_order()
    }

    /// L_y = C_gxy/μ_g of (3.9), the Lipschitz constant of y*. The thesis prints L_g/μ_g.
    pub fn solution_lipschitz(&self) -> f64 {
        self.c_gxy / self.mu_g
    }

    fn second_order(&self) -> f64 {
        self.c_fy * (self.l_gxy + self.l_gyy * self.solution_lipschitz()) / self.mu_g
    }

    /// K/(2μ_g L_g − μ_g²), which bounds the mean square of a truncated series.
    fn series_square(&self, terms: usize) -> f64 {
        terms as f64 / (self.mu_g * (2.0 * self.l_g - self.mu_g))
    }

    /// σ_f² of (3.10), the variance of one sampled hypergradient. The thesis's value does not
    /// grow with K, as the truncated form's variance does.
    pub fn upper_variance(&self, form: Form, terms: usize) -> f64 {
        let series = match form {
            Form::Truncated => self.series_square(terms),
            Form::Summed => self.mu_g.powi(-2),
        };
        2.0 * (self.variance_fx + (self.c_gxy * self.c_fy).powi(2) * series)
    }

    /// ℓ_f of (3.11), the average smoothness of a sampled hypergradient in either form. Its
    /// square is twice the thesis's.
    pub fn upper_average_smoothness(&self, terms: usize) -> f64 {
        let Self { l_fx, l_fy, c_fy, mu_g, l_g, l_gxy, l_gyy, c_gxy, .. } = *self;
        let bend = if l_gyy == 0.0 { 0.0 } else { l_gyy * terms as f64 / (l_g - mu_g) };
        let factors =
            [c_gxy * l_fy, l_gxy * c_fy, c_gxy * c_fy * bend].map(|factor| factor * factor);
        (4.0 * l_fx * l_fx + 12.0 * self.series_square(terms) * factors.iter().sum::<f64>()).sqrt()
    }

    /// ℓ_g of (3.13), the average smoothness of ∇ᵧg.
    pub fn lower_average_smoothness(&self) -> f64 {
        self.l_g.hypot(self.c_gxy)
    }

    /// The first term of (3.14): how far a series of K `terms` can bias the hypergradient.
    pub fn series_bias(&self, terms: usize) -> f64 {
        self.c_fy * self.solution_lipschitz() * (1.0 - self.mu_g / self.l_g).powf(terms as f64)
    }

    /// The least K whose [`series_bias`](Self::series_bias) is at most `bias`.
    pub fn terms_for_bias(&self, bias: f64) -> Result<usize, Error> {
        self.check()?;
        let share = Error::unless_positive("the bias", bias)? / self.series_bias(0);
        Ok((share.ln() / (-self.mu_g / self.l_g).ln_1p()).ceil().max(1.0) as usize)
    }

    /// c_g = μ_g L_g/(μ_g + L_g) of Lemma 3.7. The thesis omits the L_g above.
    pub fn contraction(&self) -> f64 {
        self.mu_g * self.l_g / (self.mu_g + self.l_g)
    }

    /// c_β = α/β of Theorem 3.8.
    pub fn step_ratio(&self) -> f64 {
        self.contraction()
            / (96.0_f64.sqrt() * self.surrogate_lipschitz() * self.solution_lipschitz())
    }

    /// Theorem 3.8 for a series of K `terms`. It holds for runs with αT small enough for that K,
    /// which [`plan`](Self::plan) sees to.
    pub fn theorem(&self, form: Form, terms: usize) -> Result<Theorem, Error> {
        self.check()?;
        let l = Error::unless_positive("the constant L of (3.8)", self.surrogate_lipschitz())?;
        Error::unless_positive("C_gxy", self.c_gxy)?;
        let (c_g, c_beta, m) = (self.contraction(), self.step_ratio(), self.mu_g * self.l_g);
        let l_f = self.upper_average_smoothness(terms);
        let (ratio, l2) = ((l_f / self.lower_average_smoothness()).powi(2), l * l);
        let rho_a = [
            m * ratio / (96.0 * l2),
            c_g * c_g * ratio / (48.0 * l2),
            c_beta * c_beta * ratio / 16.0,
            (c_g * c_beta).powi(2) * ratio / (8.0 * m),
            c_beta * c_beta * l2 / m,
        ];
        let alpha = (3.0 * self.smoothness()).recip().min(c_beta / (2.0 * (self.mu_g + self.l_g)));
        // E‖y₁ − y*(x₀)‖² and E‖h₀‖², at the longest step. The thesis leaves out h₀'s term.
        let distance = self.initial_distance.powi(2) + (alpha / c_beta).powi(2) * self.variance_g;
        let first_estimate = (self.l_g * self.initial_distance).powi(2) + self.variance_g;
        let numerator = 2.0 * (self.initial_gap + self.upper_variance(form, terms) + 1.0)
            + 8.0 * c_beta * l2 * distance / c_g
            + (16.0 / m + 8.0 / (c_g * c_g)) * l2 * self.variance_g
            + 2.0 * l2 * alpha * first_estimate / m;
        Ok(Theorem::new(l_f, rho_a.into_iter().fold(1.0 / 12.0, f64::min), alpha, numerator))
    }

    /// The run of `setup` that meets `goal`. Its K keeps the squared bias below 1/(2αT).
    pub fn plan(&self, form: Form, setup: Setup, goal: Goal) -> Result<BilevelPlan, PlanError> {
        // K sets ℓ_f and σ_f, and so T, which asks for a K in turn. It grows only as ln T.
        let mut terms = 1;
        loop {
            let plan = self.theorem(form, terms)?.plan(setup, goal)?;
            let needed =
                self.terms_for_bias((2.0 * plan.step * plan.work.steps as f64).powf(-0.5))?;
            if needed <= terms {
                let algorithm = Algorithm::Neumann(Neumann::printed(form, terms, self.l_g));
                let settings = Settings::from(algorithm).method(plan.method);
                return Ok(BilevelPlan {
                    settings: settings.lower_step(plan.step / self.step_ratio()),
                    plan,
                });
            }
            terms = needed;
        }
    }

    fn check(&self) -> Result<(), Error> {
        let Self { l_fx, l_fy, c_fy, mu_g, l_g, l_gxy, l_gyy, c_gxy, .. } = *self;
        let nonnegative = [
            ("L_fx", l_fx),
            ("L_fy", l_fy),
            ("C_fy", c_fy),
            ("L_gxy", l_gxy),
            ("L_gyy", l_gyy),
            ("C_gxy", c_gxy),
            ("the variance of ∇ₓf", self.variance_fx),
            ("the variance of ∇ᵧg", self.variance_g),
            ("the initial gap", self.initial_gap),
            ("the initial distance", self.initial_distance),
        ];
        for (name, value) in nonnegative {
            Error::unless_nonnegative(name, value)?;
        }
        Error::unless_positive("μ_g", mu_g)?;
        let holds = l_g.is_finite() && (l_g > mu_g || l_g == mu_g && l_gyy == 0.0);
        Error::unless(holds, "L_g", "above μ_g, or equal to it if L_gyy is 0", l_g).map(drop)
    }
}
