//! Variance-reduced mirror descent.
