//! The recursive methods on a problem of the caller's own.

use vr_core::{Method, Oracle, Preset, Problem, Real, Recursive, Step, generator};

use super::{Comparison, Entrant, Protocol, Race, Setting};
use crate::{Control, TaskError};

/// Tunes and ranks `methods` on the problem that `problem` makes, once for each run. The
/// [module](super) has an example, and [`Race`] takes any other solver.
///
/// A step or a momentum that a method already has is kept. The oracle must give a loss.
pub fn compare<F: Real, O: Oracle<F>, S: Step<F>>(
    problem: impl Fn() -> Problem<O, S, F> + Sync,
    start: &[F],
    methods: &[Method],
    protocol: &Protocol,
) -> Result<Comparison, TaskError> {
    let mut entrants = Vec::new();
    for (at, method) in methods.iter().enumerate() {
        let twins = methods[..at].iter().filter(|other| other.preset == method.preset).count();
        let name = match twins {
            0 => title(method.preset),
            _ => format!("{} ({})", title(method.preset), twins + 1),
        };
        entrants.push(Entrant::recursive(name, *method, &problem, start)?);
    }
    Race::new("Comparison of methods", entrants).run(protocol, &mut Control::default())
}

impl<'a> Entrant<'a> {
    /// `method` from `start`, on the problem that `problem` makes. Its grid starts at a probed step.
    pub fn recursive<F: Real, O: Oracle<F>, S: Step<F>>(
        name: impl Into<String>,
        method: Method,
        problem: impl Fn() -> Problem<O, S, F> + Sync + 'a,
        start: &'a [F],
    ) -> Result<Self, TaskError> {
        let mut probed = problem();
        let batch = method.parameters(probed.oracle.terms())?.batch();
        let first = probed.start_at(start)?.now;
        let is_open = method.momentum.or(method.storm_c).is_none();
        let centre = Setting {
            step: (!method.has_step()).then(|| probed.probe_step(&first, batch, generator(0, 1)).0),
            momentum: Setting::first_momentum(has_momentum(method.preset) && is_open),
        };
        Ok(Self::new(name, centre, move |trial| {
            let (step, momentum) = trial.setting.or(method.step, method.momentum);
            let method = Method { step, momentum, seed: trial.seed, ..method };
            let mut problem = problem();
            trial.run(Recursive::new(&mut problem, start, &method)?, &mut problem)
        }))
    }
}

pub(super) fn has_momentum(preset: Preset) -> bool {
    matches!(preset, Preset::Storm | Preset::New2)
}

/// The name as papers print it.
pub(crate) fn title(preset: Preset) -> String {
    preset.name().to_uppercase().replace("NEW", "New ")
}
