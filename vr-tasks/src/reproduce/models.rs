//! Figures 5.2 to 5.4: robust regression on California housing, and two models of MNIST.

use vr_core::{Depth, Method, Problem, Recursive};
use vr_models::{Architecture, Loss, Objective, Penalty, Samples};

use super::chapter::{RESTARTED, Stated};
use super::claim::Judge;
use super::data::{Labelled, Source};
use super::{Claim, Finding, Part, Reproduction};
use crate::compare::trace::Measure;
use crate::compare::{Comparison, Entrant, Protocol, Race, Setting};
use crate::predict::likeliest;
use crate::{Control, TaskError};

/// The controls. The first takes as many gradients as New 2 and STORM.
const LONGER_RUN: &str = "SGD with twice the samples";
const LONGER_STEP: &str = "SGD with ten times the step";
const MNIST: &str = "The first 50,000 training images of MNIST (LeCun, Cortes and Burges) are for \
    training, and the other 10,000 for testing. A pixel p becomes (p/255 − 0.1307)/0.3081.";

struct Experiment {
    title: &'static str,
    notes: [&'static str; 2],
    data: [Labelled; 2],
    architecture: Architecture<f32>,
    loss: Loss,
    penalty: Penalty,
    passes: f64,
    stated: Stated,
}

pub(super) fn california(
    options: &Reproduction,
    source: &Source,
    control: &mut Control,
) -> Result<Finding, TaskError> {
    let experiment = Experiment {
        title: "Robust regression on California housing (Figure 5.2)",
        notes: [
            "The objective is (5.2), with no intercept, from x = 0.",
            "The data of Pace and Barry is shuffled into 15,480 training rows and 5,160 test rows. \
             The eight features are mapped onto [0, 1], and prices are in units of $100,000.",
        ],
        data: source.california()?,
        architecture: Architecture::new(8, &[], 1, false)?,
        loss: Loss::Cauchy { scale: 1.0 },
        penalty: Penalty::NONE,
        passes: 10.0,
        stated: Stated {
            steps: [0.01, 0.1, 0.01, 0.01, 0.01],
            momentum: 1e-3,
            storm: [0.1, 0.1, 1.0],
            storm_reset: true,
        },
    };
    experiment.run(Part::California, options, control, |loss| {
        vec![
            storm_is_best(loss),
            loss.beats("New 2 is better than SGD.", &["New 2"], &["SGD"]),
            sgd_beats_the_rest(loss),
        ]
    })
}

pub(super) fn softmax(
    options: &Reproduction,
    source: &Source,
    control: &mut Control,
) -> Result<Finding, TaskError> {
    let experiment = Experiment {
        title: "Softmax regression on MNIST (Figure 5.3)",
        notes: [
            "The objective is the cross-entropy plus 0.1·Σ x²/(1 + x²), with no intercept, from x = 0.",
            MNIST,
        ],
        data: source.mnist()?,
        architecture: Architecture::new(784, &[], 10, false)?,
        loss: Loss::Softmax,
        penalty: Penalty { l2: 0.0, nonconvex: 0.1 },
        passes: 5.0,
        stated: on_mnist(5e-3, 5e-4),
    };
    experiment.run(Part::MnistSoftmax, options, control, |loss| {
        let (test, others) =
            (Judge(loss.0, Measure::Test), [&["SGD", "New 2"][..], &RESTARTED].concat());
        vec![
            storm_is_best(loss),
            test.leads("STORM has the highest test accuracy.", &["STORM"], &others),
            loss.ties("New 2 and SGD perform similarly.", "New 2", "SGD"),
            loss.beats(
                "Both are better than SPIDER, SARAH and PAGE.",
                &["New 2", "SGD"],
                &RESTARTED,
            ),
        ]
    })
}

pub(super) fn network(
    options: &Reproduction,
    source: &Source,
    control: &mut Control,
) -> Result<Finding, TaskError> {
    let experiment = Experiment {
        title: "A network on MNIST (Figure 5.4)",
        notes: [
            "The objective is the cross-entropy of a 784-128-64-10 ReLU network, whose start is uniform in ±1/√fan-in.",
            MNIST,
        ],
        data: source.mnist()?,
        architecture: Architecture::new(784, &[128, 64], 10, true)?,
        loss: Loss::Softmax,
        penalty: Penalty::NONE,
        passes: 3.0,
        stated: on_mnist(1e-4, 5e-5),
    };
    experiment.run(Part::MnistNetwork, options, control, |loss| {
        vec![
            loss.beats("STORM is better than SGD.", &["STORM"], &["SGD"]),
            loss.beats("New 2 is better than SGD.", &["New 2"], &["SGD"]),
            sgd_beats_the_rest(loss),
        ]
    })
}

fn on_mnist(spider_step: f64, sarah_step: f64) -> Stated {
    let steps = [1e-3, spider_step, sarah_step, 1e-3, 1e-3];
    Stated { steps, momentum: 0.1, storm: [0.01, 10.0, 1e4], storm_reset: true }
}

fn storm_is_best(loss: Judge) -> Claim {
    let others = [&["SGD"][..], &RESTARTED].concat();
    loss.beats("STORM is better than SGD, SPIDER, SARAH and PAGE.", &["STORM"], &others)
}

fn sgd_beats_the_rest(loss: Judge) -> Claim {
    loss.beats("SGD is better than SPIDER, SARAH and PAGE.", &["SGD"], &RESTARTED)
}

impl Experiment {
    fn run(
        &self,
        part: Part,
        options: &Reproduction,
        control: &mut Control,
        claims: impl Fn(Judge) -> Vec<Claim>,
    ) -> Result<Finding, TaskError> {
        let methods = self.stated.methods();
        let (sgd, step) = (methods[0].1, self.stated.steps[0]);
        let mut protocol = options.protocol(self.passes * self.data[0].targets.len() as f64);
        // On MNIST, measuring a point costs a good part of a pass.
        protocol.marks = if self.loss.classifies() { 14 } else { protocol.marks };
        let ends = Protocol { marks: 1, ..protocol };
        let races = vec![
            self.race(&methods, protocol, control)?,
            self.race(
                &[(LONGER_RUN.into(), sgd)],
                Protocol { budget: 2 * ends.budget, ..ends },
                control,
            )?,
            self.race(&[(LONGER_STEP.into(), sgd.step(10.0 * step))], ends, control)?,
        ];
        let loss = Judge(&races, Measure::Objective);
        let mut claims = claims(loss);
        claims.extend([
            loss.beats(
                "Beyond the thesis: STORM is better than SGD at equal gradients.",
                &["STORM"],
                &[LONGER_RUN],
            ),
            loss.beats(
                "SGD's step is tuned, so ten times that step is worse.",
                &["SGD"],
                &[LONGER_STEP],
            ),
        ]);
        Ok(self.stated.finding(part.name(), races, claims))
    }

    fn race(
        &self,
        methods: &[(String, Method)],
        protocol: Protocol,
        control: &mut Control,
    ) -> Result<Comparison, TaskError> {
        let [train, _] = &self.data;
        let samples = Samples::new(&train.matrix, &train.targets, None)?;
        let objective =
            &Objective::new(samples, self.architecture.clone(), self.loss, self.penalty)?;
        let enter = |(name, method): &(String, Method)| {
            let method = *method;
            Entrant::new(name, Setting::default(), move |trial| {
                let (mut problem, start) =
                    (Problem::new(objective.clone()), self.architecture.start(trial.seed));
                let solver = Recursive::new(&mut problem, &start, &method.seed(trial.seed))?;
                trial.run_with_test(solver, &mut problem, |x| self.test_error(x))
            })
        };
        let classifies = self.loss.classifies();
        let race = Race {
            notes: self.notes.map(String::from).into(),
            test_name: if classifies { "test error rate" } else { "test MSE" }.into(),
            // The thesis plots no gradient norm on MNIST.
            depth: if classifies { Depth::Objective } else { Depth::Gradient },
            ..Race::new(self.title, methods.iter().map(enter).collect())
        };
        race.run(&protocol, control)
    }

    fn test_error(&self, x: &[f64]) -> f64 {
        let [_, Labelled { matrix, targets }] = &self.data;
        let scores = self.architecture.scores(&Vec::from_iter(x.iter().map(|&x| x as f32)), matrix);
        let error = |(scores, &target): (&[f32], &f32)| match *scores {
            [score] => f64::from(score - target).powi(2),
            _ => f64::from(likeliest(scores) != target as usize),
        };
        let rows = scores.chunks_exact(self.architecture.outputs()).zip(targets);
        rows.map(error).sum::<f64>() / targets.len() as f64
    }
}
