//! Games with known constants, and their paths under the shipped solver or a broken one.

use vr_core::{Generator, Parameters, Solver, Step};
use vr_minimax::{Constants, DescentAscent, Game, Pair, Player, Saddle};
use vr_testkit::{Field, Variant, noise};

/// A game made of two fields, whose estimators may be broken.
pub struct Fields {
    pub in_x: Field,
    pub in_y: Field,
    /// For the mistake of taking x's old point at (x_{t−1}, y_{t−1}): that y.
    pub older_y: Option<Vec<f64>>,
}

impl Fields {
    pub fn of(&mut self, player: Player) -> &mut Field {
        player.of((&mut self.in_x, &mut self.in_y))
    }

    pub fn with(self, mistake: Mistake, seed: u64) -> Self {
        let variant =
            if let Mistake::Estimator(variant) = mistake { variant } else { Variant::Correct };
        Self {
            in_x: self.in_x.with(variant, 2 * seed),
            in_y: self.in_y.with(variant, 2 * seed + 1),
            older_y: (mistake == Mistake::OldY).then(Vec::new),
        }
    }
}

impl Game for Fields {
    type Batch = Vec<u32>;

    fn draw(
        &mut self,
        player: Player,
        generator: &mut Generator,
        size: usize,
        batch: &mut Vec<u32>,
    ) {
        self.of(player).draw(generator, size, batch);
    }

    fn add_gradient(
        &mut self,
        of: Player,
        batch: &Vec<u32>,
        at: Pair,
        weight: f64,
        out: &mut [f64],
    ) {
        self.of(of).add(batch, at, weight, out);
    }

    fn add_difference(
        &mut self,
        player: Player,
        batch: &Vec<u32>,
        [now, old]: [Pair; 2],
        carry: f64,
        out: &mut [f64],
    ) {
        match (player, &mut self.older_y) {
            (Player::Min, Some(y)) => {
                self.in_x.add_difference(batch, [now, (old.0, y)], carry, out)
            }
            (_, older_y) => {
                older_y.iter_mut().for_each(|y| old.1.clone_into(y));
                self.of(player).add_difference(batch, [now, old], carry, out);
            }
        }
    }

    fn exact_gradient(&mut self, player: Player, at: Pair, out: &mut [f64]) -> bool {
        out.copy_from_slice(self.of(player).mean(at, out.len()).as_slice());
        true
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mistake {
    Estimator(Variant),
    OldY,
    /// y's step is multiplied by this.
    Ascent(f64),
}

pub const CORRECT: Mistake = Mistake::Estimator(Variant::Correct);
pub const FRESH: Mistake = Mistake::Estimator(Variant::Fresh);
pub const STALE: Mistake = Mistake::Estimator(Variant::Stale);

/// A step within ±`radius`, of `factor` times the right length.
pub struct Interval {
    radius: f64,
    factor: f64,
}

impl Step for Interval {
    fn apply(&mut self, y: &mut [f64], h: &[f64], beta: f64) {
        y[0] = (y[0] - self.factor * beta * h[0]).clamp(-self.radius, self.radius);
    }
}

/// A game in two scalars. Its gradients have the noise (n(x; j), n(y; j)), times `noise`.
#[derive(Clone, Copy)]
pub struct Instance {
    pub value: fn(f64, f64) -> f64,
    pub gradient: fn(f64, f64) -> (f64, f64),
    pub answer: fn(f64) -> f64,
    pub radius: f64,
    pub start: (f64, f64),
    pub noise: f64,
    pub mu: f64,
    pub l: f64,
}

/// F = 1 − cos x.
pub const M: Instance = Instance {
    value: |x, y| 1.0 - x.cos() - (y - x).powi(2) / 2.0,
    gradient: |x, y| (x.sin() + y - x, x - y),
    answer: |x| x,
    radius: f64::INFINITY,
    start: (2.0, 0.0),
    noise: 1.0,
    mu: 1.0,
    l: 2.618_033_988_749_895,
};

/// The constraint binds at every x.
pub const M_BOX: Instance = Instance {
    value: |x, y| 1.0 - x.cos() + y * x.sin() / 2.0 - (y - 2.0).powi(2) / 2.0,
    gradient: |x, y| (x.sin() + y * x.cos() / 2.0, x.sin() / 2.0 + 2.0 - y),
    answer: |_| 1.0,
    radius: 1.0,
    start: (2.0, -1.0),
    l: 1.62,
    ..M
};

/// It meets the Polyak-Łojasiewicz condition, and is not concave in y.
pub const M_PL: Instance = Instance {
    value: |x, y| 1.0 - x.cos() - (y - x).powi(2) - 3.0 * (y - x).sin().powi(2),
    gradient: |x, y| {
        let slope = 2.0 * (y - x) + 3.0 * (2.0 * (y - x)).sin();
        (x.sin() + slope, -slope)
    },
    mu: 0.175,
    l: 17.0,
    ..M
};

/// What iteration t did.
pub struct Turn {
    pub x: f64,
    pub y: f64,
    pub next_y: f64,
    pub h_x: f64,
    pub h_y: f64,
    /// The squared errors of the two estimates.
    pub error_x: f64,
    pub error_y: f64,
}

impl Instance {
    pub fn primal(&self, x: f64) -> f64 {
        (self.value)(x, (self.answer)(x))
    }

    pub fn primal_gradient(&self, x: f64) -> f64 {
        (self.gradient)(x, (self.answer)(x)).0
    }

    pub fn gap(&self, x: f64, y: f64) -> f64 {
        self.primal(x) - (self.value)(x, y)
    }

    /// For a game with F* = 0.
    pub fn constants(&self) -> Constants {
        Constants {
            smoothness: self.l,
            concavity: self.mu,
            average_smoothness: self.l.hypot(self.noise),
            variance: 2.0 * self.noise.powi(2),
            initial_gap: self.primal(self.start.0),
            initial_inner_gap: self.gap(self.start.0, self.start.1),
        }
    }

    pub fn saddle(self, mistake: Mistake, seed: u64) -> Saddle<Fields, vr_core::Descent, Interval> {
        let field = |player: Player| {
            Field::new(3, 1, move |x, y, j, q| {
                let exact = player.of((self.gradient)(x[0], y[0]));
                q[0] = exact + self.noise * noise(player.of((x[0], y[0])), j);
            })
        };
        let fields = Fields { in_x: field(Player::Min), in_y: field(Player::Max), older_y: None };
        let factor = if let Mistake::Ascent(factor) = mistake { factor } else { 1.0 };
        Saddle::new(fields.with(mistake, seed))
            .with_y_step(Interval { radius: self.radius, factor })
    }

    /// Iterations 0 to `steps`, both included.
    pub fn path(
        self,
        mistake: Mistake,
        (parameters, beta): (Parameters, f64),
        steps: usize,
        seed: u64,
    ) -> Vec<Turn> {
        let mut saddle = self.saddle(mistake, seed);
        let start: Pair = (&[self.start.0], &[self.start.1]);
        let mut solver =
            DescentAscent::with_schedule(&mut saddle, start, parameters, beta, seed).unwrap();
        let turn = |_| {
            let (x, y) = (solver.x()[0], solver.y()[0]);
            solver.step(&mut saddle);
            let [h_x, h_y] = [Player::Min, Player::Max].map(|player| solver.estimate(player)[0]);
            let next_y = solver.y()[0];
            let error_x = (h_x - (self.gradient)(x, next_y).0).powi(2);
            let error_y = (h_y - (self.gradient)(x, y).1).powi(2);
            Turn { x, y, next_y, h_x, h_y, error_x, error_y }
        };
        (0..=steps).map(turn).collect()
    }
}

pub fn mean(turns: &[Turn], of: impl Fn(&Turn) -> f64) -> f64 {
    turns.iter().map(of).sum::<f64>() / turns.len() as f64
}
