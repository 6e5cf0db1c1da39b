//! Deterministic solves on exact gradients, for inner problems and certificates.
