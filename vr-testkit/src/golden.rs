//! Trajectories from `golden/trajectories.py`, a numpy transcription of every algorithm.

use std::sync::LazyLock;

use nalgebra::{DMatrix, DVector};
use serde::de::DeserializeOwned;
use serde_json::Value;
use vr_core::{BatchSize, Epochs, FiniteSum, Parameters, Rates, Step};

use crate::{Coins, Replay, Variant};

static FILE: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../golden/trajectories.json")).expect("the file is JSON")
});

/// ρ(r) = ln(1 + r²/2), the loss of the golden problems.
pub fn rho(residual: f64) -> f64 {
    (residual * residual / 2.0).ln_1p()
}

/// ρ′(r).
pub fn rho_prime(residual: f64) -> f64 {
    residual / (1.0 + residual * residual / 2.0)
}

/// One case of `golden/trajectories.json`: data, parameters, every random choice and the
/// expected iterates. The file's `format` entry describes the fields.
///
/// ```
/// use vr_core::Descent;
/// use vr_testkit::{Golden, Variant};
///
/// let case = Golden::named("alg1_page");
/// assert!(case.replay(Variant::Correct, Descent) <= Golden::TOLERANCE);
/// assert!(case.replay(Variant::Stale, Descent) > 1e-3);
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Golden(&'static Value);

impl Golden {
    /// The absolute error allowed in any entry.
    pub const TOLERANCE: f64 = 1e-12;

    /// The case with this name.
    pub fn named(name: &str) -> Self {
        let mut cases = FILE["cases"].as_array().into_iter().flatten();
        Self(cases.find(|case| case["name"] == name).unwrap_or_else(|| panic!("no case {name}")))
    }

    /// An entry of `params`.
    pub fn param<T: DeserializeOwned>(&self, key: &str) -> T {
        read(&self.0["params"], key)
    }

    /// An entry of `data`.
    pub fn data<T: DeserializeOwned>(&self, key: &str) -> T {
        read(&self.0["data"], key)
    }

    /// An entry of `expected`.
    pub fn expected<T: DeserializeOwned>(&self, key: &str) -> T {
        read(&self.0["expected"], key)
    }

    /// One random choice of each iteration, such as its batch.
    pub fn choices<T: DeserializeOwned>(&self, key: &str) -> Vec<T> {
        self.0["steps"].as_array().into_iter().flatten().map(|step| read(step, key)).collect()
    }

    /// An entry of `data` that has one vector for each component.
    pub fn vectors(&self, key: &str) -> Vec<DVector<f64>> {
        self.data::<Vec<Vec<f64>>>(key).into_iter().map(DVector::from_vec).collect()
    }

    /// An entry of `data` that has one matrix for each component.
    pub fn matrices(&self, key: &str) -> Vec<DMatrix<f64>> {
        let matrix = |rows: &Vec<Vec<f64>>| {
            DMatrix::from_row_slice(rows.len(), rows[0].len(), &rows.concat())
        };
        self.data::<Vec<_>>(key).iter().map(matrix).collect()
    }

    /// The case's (D, S, Q, α, η). A case without Q gets its checkpoint coins.
    pub fn schedule(&self) -> Coins<Parameters> {
        let rates = match self.param("omega") {
            Some(omega) => {
                let (k, c, reset) = (self.param("k"), self.param("c"), self.param("reset_period"));
                Rates::Storm { k, omega, c, reset }
            }
            None => Rates::Constant { step: self.param("alpha"), momentum: self.param("eta") },
        };
        let (epochs, coins) = match self.param("Q") {
            Some(length) => (Epochs::Every(length), Vec::new()),
            None => (Epochs::Random(0.5), self.choices("checkpoint")),
        };
        let checkpoint_batch = BatchSize::Sampled(self.param("D"));
        let parameters = Parameters::new(checkpoint_batch, self.param("S"), epochs, rates);
        Coins::new(parameters.expect("the case's parameters are in range"), coins)
    }

    /// fᵢ(x) = ρ(aᵢ·x − bᵢ), the problem of the `alg1` and `alg5` cases.
    pub fn robust_regression(&self) -> FiniteSum<'static> {
        let (a, b) = (self.vectors("a"), self.data::<Vec<f64>>("b"));
        FiniteSum::new(b.len() as u32, move |x, i, mut gradient| {
            gradient.axpy(rho_prime(a[i].dot(&x) - b[i]), &a[i], 0.0);
        })
    }

    /// The largest error of `found` against the expected list of vectors `key`. It is infinite
    /// if a length differs or an entry is NaN.
    pub fn miss(&self, key: &str, found: &[Vec<f64>]) -> f64 {
        let expected: Vec<Vec<f64>> = self.expected(key);
        let same_shape = expected.iter().map(Vec::len).eq(found.iter().map(Vec::len));
        if !same_shape || found.iter().flatten().any(|entry| entry.is_nan()) {
            return f64::INFINITY;
        }
        let entries = expected.iter().flatten().zip(found.iter().flatten());
        entries.map(|(expected, found)| (expected - found).abs()).fold(0.0, f64::max)
    }

    /// Panics unless `found` is the expected list of vectors `key`.
    #[track_caller]
    pub fn assert_matches(&self, key: &str, found: &[Vec<f64>]) {
        let miss = self.miss(key, found);
        assert!(miss <= Self::TOLERANCE, "{key} of {} is off by {miss}", self.0["name"]);
    }

    /// Replays an `alg1` or `alg5` case through the shipped solver, and returns the largest
    /// error in x, in h and in the number of oracle calls.
    pub fn replay(&self, variant: Variant, step: impl Step) -> f64 {
        let oracle = Replay::new(self.robust_regression(), self.choices("batch"));
        let start: Vec<f64> = self.param("x0");
        let mut path = variant.start(oracle, step, self.schedule(), &start, 0);
        let (mut x, mut h) = (vec![path.solver.x().to_vec()], Vec::new());
        for _ in 0..self.param::<u64>("T") {
            let transition = path.advance();
            x.push(transition.next.to_vec());
            h.push(transition.h.to_vec());
        }
        let calls = path.gradients().abs_diff(self.expected("oracle_calls"));
        self.miss("x", &x).max(self.miss("h", &h)).max(calls as f64)
    }
}

/// A missing entry reads as `None`, where that is what the caller asks for.
fn read<T: DeserializeOwned>(object: &Value, key: &str) -> T {
    T::deserialize(&object[key]).unwrap_or_else(|error| panic!("entry {key}: {error}"))
}
