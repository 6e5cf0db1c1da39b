//! The weights that one model may move.

use vr_models::Float;

use crate::LinearProblem;

/// The most weights that enter the working set at once, or twice its size if that is more.
const ENTRANTS: usize = 100;
/// Loading columns takes a pass, so it also takes those that may be next: this many, or thrice
/// the entrants, of the ones whose slope is over the share `NEAR` of l1.
const FORESIGHT: usize = 2000;
const NEAR: f64 = 0.5;

/// The positions of the levels, the weights that are not zero, and the worst offenders among
/// those that are, in rising order. A model that reads columns gives the sorted
/// terms that it has `at_hand`, and this loads more. They are its own list and not the problem's, so
/// that a resumed run chooses alike.
pub(in crate::auto::newton) fn working_set<F: Float>(
    problem: &mut LinearProblem<F>,
    (x, gradient): (&[f64], &[f64]),
    at_hand: Option<&mut Vec<usize>>,
) -> Vec<usize> {
    let (weights, l1, width) = (problem.split(x).0, problem.penalties().l1, problem.width());

    let (mut set, mut near) = (Vec::new(), Vec::new());
    for (at, (&w, slope)) in weights.iter().zip(gradient).enumerate() {
        if w != 0.0 {
            set.push(at);
        } else if slope.abs() > NEAR * l1 {
            near.push(at);
        }
    }
    let keep_steepest = |positions: &mut Vec<usize>, most: usize| {
        if positions.len() > most {
            let size = |at: usize| gradient[at].abs();
            positions.select_nth_unstable_by(most, |&a, &b| size(b).total_cmp(&size(a)));
            positions.truncate(most);
        }
    };
    let room = (2 * set.len()).max(ENTRANTS);
    keep_steepest(&mut near, (3 * room).max(FORESIGHT));
    let mut entrants: Vec<usize> =
        near.iter().copied().filter(|&at| gradient[at].abs() > l1).collect();
    // Many that are at hand do nearly as well as the steepest, but none can stand in for a
    // tied one.
    let is_at_hand = |at: &usize| {
        at_hand.as_ref().is_none_or(|terms| terms.binary_search(&(at / width)).is_ok())
    };
    if !problem.is_tied() && 2 * entrants.iter().filter(|at| is_at_hand(at)).count() >= room {
        entrants.retain(is_at_hand);
    }
    keep_steepest(&mut entrants, room);
    set.extend(entrants);
    set.extend((weights.len()..x.len()).take(problem.outputs()));
    set.sort_unstable();
    if !set.iter().all(is_at_hand)
        && let Some(terms) = at_hand
    {
        terms.extend(set.iter().chain(&near).map(|at| at / width));
        terms.sort_unstable();
        terms.dedup();
        problem.load_columns(terms.iter().copied());
    }
    set
}
