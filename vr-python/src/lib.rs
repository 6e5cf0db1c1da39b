//! `vropt._core`: the jobs of `vr-tasks`, on arrays that the Python package has brought into shape.

mod convert;
mod data;
mod features;
mod jobs;
mod minimize;
mod model;
mod oracles;
mod read_only;
mod worker;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::jobs::{portfolio, train};
    #[pymodule_export]
    use crate::minimize::minimize;
    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
