//! Algorithms 2 to 4 and prox-SVRG, written against the public traits alone, on their golden
//! trajectories. They show that each later chapter is a few lines on top of this crate.

use nalgebra::{DMatrix, DVector, DVectorView};
use rstest::rstest;
use serde::Deserialize;
use vr_core::{
    Assessment, BatchSize, Budget, Clock, Depth, Descent, Estimator, Generator, Iterate, Limits,
    Oracle, Parameters, Round, Run, Solver, Status, Step, Work, generator, two_points,
};
use vr_testkit::{Coins, Golden, Replay, rho_prime};

/// A stream of vectors q(x, y; s), which is all that a nested algorithm asks of its problem.
trait Field {
    /// Makes the next batch the current one.
    fn draw(&mut self, generator: &mut Generator, size: BatchSize);
    /// `out += weight · q(x, y)`, averaged over the current batch.
    fn add(&self, point: Pair, weight: f64, out: &mut [f64]);
}

type Pair<'a> = (&'a [f64], &'a [f64]);

/// Equation (2.4) for a field.
fn track(
    h: &mut Estimator,
    q: &mut dyn Field,
    generator: &mut Generator,
    round: Round,
    at: [Pair; 2],
) {
    q.draw(generator, round.size);
    let carry = round.carry;
    h.update(carry, |h| two_points(at[0], at[1], carry, |z, weight| q.add(z, weight, h)));
}

/// Algorithm 2, with `lower` = ∇_y g and `upper` the hypergradient. It is also Algorithm 3, with
/// `upper` = ∇_x g and a step on y that ascends and projects.
struct TwoLevels<S> {
    lower: Box<dyn Field>,
    upper: Box<dyn Field>,
    y_step: S,
    beta: f64,
}

#[derive(Clone)]
struct Alternating {
    x: Iterate,
    y: Iterate,
    h_x: Estimator,
    h_y: Estimator,
    clock: Clock<Coins<Parameters>>,
    work: Work,
}

impl<S: Step> Solver<TwoLevels<S>> for Alternating {
    type Real = f64;

    fn step(&mut self, problem: &mut TwoLevels<S>) {
        self.work += self.next_cost(problem);
        let Self { x, y, h_x, h_y, clock, .. } = self;
        let (round, generator) = (clock.tick(), &mut clock.generator);
        track(h_y, &mut *problem.lower, generator, round, [(&x.now, &y.now), (&x.old, &y.old)]);
        y.advance(&mut problem.y_step, h_y.value(), problem.beta);
        track(h_x, &mut *problem.upper, generator, round, [(&x.now, &y.now), (&x.old, &y.old)]);
        x.advance(&mut Descent, h_x.value(), round.step);
    }

    fn next_cost(&self, _: &TwoLevels<S>) -> Work {
        let each = self.clock.upcoming().cost(None);
        Work { samples: 2 * each.samples, gradients: 2 * each.gradients, ..each }
    }

    fn work(&self) -> Work {
        self.work
    }

    fn point(&self) -> &[f64] {
        &self.x.now
    }

    fn assess(&mut self, _: &mut TwoLevels<S>, _: Depth) -> Assessment {
        Assessment::default()
    }
}

/// Algorithm 4: y tracks the inner value, and h the chain rule's product at y.
struct Compositional {
    x: Iterate,
    y: Estimator,
    y_old: Vec<f64>,
    h: Estimator,
    clock: Clock<Coins<Parameters>>,
}

impl Compositional {
    fn step(&mut self, inner: &mut dyn Field, chain_rule: &mut dyn Field) {
        let Self { x, y, y_old, h, clock } = self;
        let (round, generator) = (clock.tick(), &mut clock.generator);
        y.value().clone_into(y_old);
        track(y, inner, generator, round, [(&x.now, &[]), (&x.old, &[])]);
        track(h, chain_rule, generator, round, [(&x.now, y.value()), (&x.old, y_old)]);
        x.advance(&mut Descent, h.value(), round.step);
    }
}

/// Prox-SVRG is the same estimator with c = 1, set back to the snapshot before every update.
struct Svrg {
    w: Iterate,
    v: Estimator,
    snapshot: Vec<f64>,
    snapshot_gradient: Vec<f64>,
    generator: Generator,
}

impl Svrg {
    fn start_epoch(&mut self, oracle: &mut impl Oracle) {
        self.snapshot.copy_from_slice(&self.w.now);
        oracle.exact_gradient(&self.snapshot, &mut self.snapshot_gradient);
    }

    fn step<O: Oracle>(
        &mut self,
        oracle: &mut O,
        batch: &mut O::Batch,
        prox: &mut impl Step,
        alpha: f64,
    ) {
        oracle.draw(&mut self.generator, 1, batch);
        self.v.set(&self.snapshot_gradient);
        self.v.update(1.0, |v| oracle.add_difference(batch, &self.w.now, &self.snapshot, 1.0, v));
        self.w.advance(prox, self.v.value(), alpha);
    }
}

// The rest is the golden problems, and their replay.

type View<'a> = DVectorView<'a, f64>;

/// A field that draws a case's batches.
struct Given<Sample, Q> {
    batches: std::vec::IntoIter<Vec<Sample>>,
    batch: Vec<Sample>,
    q: Q,
}

fn given<Sample: for<'a> Deserialize<'a> + 'static>(
    case: Golden,
    key: &str,
    q: impl Fn(View, View, &Sample) -> DVector<f64> + 'static,
) -> Box<dyn Field> {
    Box::new(Given { batches: case.choices(key).into_iter(), batch: Vec::new(), q })
}

impl<Sample, Q: Fn(View, View, &Sample) -> DVector<f64>> Field for Given<Sample, Q> {
    fn draw(&mut self, _: &mut Generator, size: BatchSize) {
        self.batch = self.batches.next().unwrap();
        assert_eq!(size, BatchSize::Sampled(self.batch.len()));
    }

    fn add(&self, (x, y): Pair, weight: f64, out: &mut [f64]) {
        let total: DVector<f64> = self.batch.iter().map(|s| (self.q)(x.into(), y.into(), s)).sum();
        out.iter_mut()
            .zip(&total)
            .for_each(|(out, q)| *out += weight * q / self.batch.len() as f64);
    }
}

/// A gradient step, in either direction, followed by a map that is also told α.
struct Then(f64, fn(&mut [f64], f64));

impl Step for Then {
    fn apply(&mut self, x: &mut [f64], h: &[f64], alpha: f64) {
        Descent.apply(x, h, self.0 * alpha);
        self.1(x, alpha);
    }
}

/// Which components of f, of the mixed derivative and of the Hessians one sample reads.
#[derive(Deserialize)]
struct Indices {
    xi: usize,
    zeta: usize,
    #[serde(default)]
    hessians: Vec<usize>,
    k: Option<usize>,
}

fn start(case: Golden, key: &str) -> Iterate {
    Iterate::new(&case.param::<Vec<f64>>(key), &mut Descent).unwrap()
}

/// Drives [`Alternating`] with [`Run`], one step of budget at a time.
fn replay_alternating(case: Golden, mut problem: TwoLevels<impl Step>, [key_x, key_y]: [&str; 2]) {
    let (x, y) = (start(case, "x0"), start(case, "y0"));
    let mut seen = [vec![x.now.to_vec()], vec![y.now.to_vec()], vec![], vec![]];
    let (h_x, h_y) = (Estimator::new(x.now.len()), Estimator::new(y.now.len()));
    let clock = Clock::new(case.schedule(), generator(0, 0));
    let mut run = Run::new(Alternating { x, y, h_x, h_y, clock, work: Work::default() });
    for steps in 1..=case.param("T") {
        let outcome = run.advance(&mut problem, &Limits::new(Budget::Steps(steps))).unwrap();
        assert_eq!(outcome.status, Status::Budget);
        let Alternating { y, h_x, h_y, .. } = run.solver();
        let now = [outcome.x.as_slice(), &y.now, h_x.value(), h_y.value()];
        seen.iter_mut().zip(now).for_each(|(seen, now)| seen.push(now.to_vec()));
    }
    ["x", "y", key_x, key_y]
        .iter()
        .zip(seen)
        .for_each(|(key, seen)| case.assert_matches(key, &seen));
}

#[rstest]
fn algorithm_2(#[values("alg2_truncated_neumann", "alg2_full_sum_neumann")] name: &str) {
    let case = Golden::named(name);
    let lower_data =
        || (case.matrices("H"), case.matrices("B"), case.vectors("u"), case.vectors("w"));
    let (h, b, u, w) = lower_data();
    let lower = given(case, "lower", move |x, y, &j: &usize| {
        &h[j] * y - &b[j] * x + (u[j].dot(&y) + w[j].dot(&x)).tanh() * &u[j]
    });
    let (h, b, u, w) = lower_data();
    let (a, c, targets) = (case.vectors("a"), case.vectors("c"), case.data::<Vec<f64>>("b"));
    let (terms, l_g): (f64, f64) = (case.param("K"), case.param("L_g"));
    let upper = given(case, "upper", move |x, y, &Indices { xi, zeta, ref hessians, k }| {
        let bend =
            |j: usize| (1.0 - (u[j].dot(&y) + w[j].dot(&x)).tanh().powi(2)) * u[j].transpose();
        let slope = rho_prime(a[xi].dot(&x) + c[xi].dot(&y) - targets[xi]);
        let (mut v, mut total) = (slope * &c[xi], slope * &c[xi]);
        for &j in hessians {
            v -= (&h[j] + &u[j] * bend(j)) * &v / l_g;
            total += &v;
        }
        let solved = if k.is_some() { terms * v } else { total } / l_g;
        slope * &a[xi] - (&w[zeta] * bend(zeta) - b[zeta].transpose()) * solved
    });
    let problem = TwoLevels { lower, upper, y_step: Descent, beta: case.param("beta") };
    replay_alternating(case, problem, ["h_f", "h_g"]);
}

#[rstest]
#[case("alg3_unconstrained", |_: &mut [f64], _| {})]
#[case("alg3_box", |y: &mut [f64], _| y.iter_mut().for_each(|y| *y = y.clamp(-0.25, 0.25)))]
#[case("alg3_ball", |y: &mut [f64], _| {
    let excess = (y[0].hypot(y[1]) / 0.3).max(1.0);
    y.iter_mut().for_each(|y| *y /= excess);
})]
fn algorithm_3(#[case] name: &str, #[case] project: fn(&mut [f64], f64)) {
    let case = Golden::named(name);
    let (b, c, h) = (case.matrices("B"), case.vectors("c"), case.matrices("H"));
    let lower = given(case, "batch_y", move |x, y, &i: &usize| &b[i] * x + &c[i] - &h[i] * y);
    let (a, b, targets) = (case.vectors("a"), case.matrices("B"), case.data::<Vec<f64>>("b"));
    let upper = given(case, "batch_x", move |x, y, &i: &usize| {
        rho_prime(a[i].dot(&x) - targets[i]) * &a[i] + b[i].tr_mul(&y)
    });
    let problem = TwoLevels { lower, upper, y_step: Then(-1.0, project), beta: case.param("beta") };
    replay_alternating(case, problem, ["h_x", "h_y"]);
}

#[test]
fn algorithm_4() {
    let case = Golden::named("alg4_compositional");
    let (b, c) = (case.matrices("B"), case.vectors("c"));
    let mut inner =
        given(case, "batch_y", move |x, _, &j: &usize| (&b[j] * x).map(f64::tanh) + &c[j]);
    let (b, u, targets) = (case.matrices("B"), case.vectors("u"), case.data::<Vec<f64>>("b"));
    let mut chain_rule = given(case, "batch_h", move |x, y, &Indices { xi, zeta, .. }| {
        let slopes = DMatrix::from_diagonal(&(&b[zeta] * x).map(|z| 1.0 - z.tanh().powi(2)));
        b[zeta].tr_mul(&slopes) * &u[xi] * rho_prime(u[xi].dot(&y) - targets[xi])
    });
    let (x, clock) = (start(case, "x0"), Clock::new(case.schedule(), generator(0, 0)));
    let (mut xs, mut ys, mut hs) = (vec![x.now.to_vec()], vec![], vec![]);
    let mut solver =
        Compositional { x, y: Estimator::new(2), y_old: vec![], h: Estimator::new(3), clock };
    for _ in 0..case.param("T") {
        solver.step(&mut *inner, &mut *chain_rule);
        xs.push(solver.x.now.to_vec());
        ys.push(solver.y.value().to_vec());
        hs.push(solver.h.value().to_vec());
    }
    [("x", xs), ("y", ys), ("h", hs)].iter().for_each(|(key, seen)| case.assert_matches(key, seen));
}

/// Ridge regression, sampled with probabilities p and weighted by 1/(n·pᵢ). Draws are replayed.
struct ImportanceRidge(Golden);

impl ImportanceRidge {
    fn add_term(&self, i: usize, x: &[f64], weight: f64, out: &mut [f64]) {
        let (a, b, x) = (self.0.vectors("a"), self.0.data::<Vec<f64>>("b"), View::from(x));
        let gradient = (a[i].dot(&x) - b[i]) * &a[i] + self.0.param::<f64>("mu") * x;
        out.iter_mut().zip(&gradient).for_each(|(out, g)| *out += weight * g / b.len() as f64);
    }
}

impl Oracle for ImportanceRidge {
    type Batch = Vec<usize>;

    fn draw(&mut self, _: &mut Generator, _: usize, _: &mut Vec<usize>) {
        unreachable!("every batch is given");
    }

    fn add_gradient(&mut self, batch: &Vec<usize>, x: &[f64], weight: f64, out: &mut [f64]) {
        self.add_term(batch[0], x, weight / self.0.param::<Vec<f64>>("p")[batch[0]], out);
    }

    fn exact_gradient(&mut self, x: &[f64], out: &mut [f64]) -> bool {
        out.fill(0.0);
        (0..self.0.vectors("a").len()).for_each(|i| self.add_term(i, x, 1.0, out));
        true
    }
}

#[test]
fn prox_svrg() {
    let case = Golden::named("prox_svrg_importance");
    let epochs: Vec<Vec<usize>> = case.choices("indices");
    let mut oracle = Replay::new(ImportanceRidge(case), epochs.iter().flatten().map(|&i| vec![i]));
    let mut soft_threshold = Then(1.0, |w, alpha| {
        w.iter_mut().for_each(|w| *w -= w.clamp(-0.3 * alpha, 0.3 * alpha));
    });
    let (w, v, zeros) = (start(case, "x0"), Estimator::new(3), vec![0.0; 3]);
    let (snapshot, generator) = (zeros.clone(), generator(0, 0));
    let mut solver = Svrg { w, v, snapshot, snapshot_gradient: zeros, generator };
    let (mut inner, mut directions) = (vec![], vec![]);
    for epoch in epochs {
        solver.start_epoch(&mut oracle);
        for _ in epoch {
            solver.step(&mut oracle, &mut Vec::new(), &mut soft_threshold, case.param("step"));
            inner.push(solver.w.now.to_vec());
            directions.push(solver.v.value().to_vec());
        }
    }
    case.assert_matches("inner", &inner);
    case.assert_matches("v", &directions);
}
