//! Keeping other Python threads from writing to an array.

use std::collections::BTreeMap;
use std::sync::Mutex;

use pyo3::prelude::*;
use pyo3::sync::MutexExt;

/// The number of guards on each array that was writable, by its address.
static GUARDS: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

/// An array that is read-only until the last guard on it is dropped.
pub struct ReadOnly<'a, 'py>(&'a Bound<'py, PyAny>);

impl<'a, 'py> ReadOnly<'a, 'py> {
    /// Fails if NumPy could not make the array writable again, as for memory of another library.
    pub fn guard(array: &'a Bound<'py, PyAny>) -> PyResult<Self> {
        let mut guards = GUARDS.lock_py_attached(array.py()).expect("nothing here panics");
        if let Some(count) = guards.get_mut(&array.as_ptr().addr()) {
            *count += 1;
        } else if array.getattr("flags")?.getattr("writeable")?.is_truthy()? {
            set_writable(array, true)?;
            set_writable(array, false)?;
            guards.insert(array.as_ptr().addr(), 1);
        }
        Ok(Self(array))
    }
}

impl Drop for ReadOnly<'_, '_> {
    fn drop(&mut self) {
        let (py, address) = (self.0.py(), self.0.as_ptr().addr());
        let mut guards = GUARDS.lock_py_attached(py).expect("nothing here panics");
        let Some(count) = guards.get_mut(&address) else { return };
        *count -= 1;
        if *count == 0 {
            guards.remove(&address);
            set_writable(self.0, true).unwrap_or_else(|error| error.write_unraisable(py, None));
        }
    }
}

fn set_writable(array: &Bound<PyAny>, writable: bool) -> PyResult<()> {
    array.call_method1("setflags", (writable,)).map(drop)
}
