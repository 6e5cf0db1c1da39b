//! Data files and generators, read into sample matrices.
