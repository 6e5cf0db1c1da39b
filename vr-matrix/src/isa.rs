//! The choice of vector instructions.

use std::sync::LazyLock;

/// A set of vector instructions that this processor is known to have.
///
/// ```
/// let mut values = [1.0_f32; 100];
/// vr_matrix::Isa::best().vectorize(|| values.iter_mut().for_each(|value| *value *= 2.0));
/// assert_eq!(values[99], 2.0);
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Isa(pub(crate) Token);

/// pulp's tokens can be made only on a processor that has their instructions.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Token {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
}

impl Isa {
    /// Every set that this processor has, narrowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let tokens = [
            Some(Token::Portable),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(Token::Avx2),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V4::try_new().map(Token::Avx512),
        ];
        tokens.into_iter().flatten().map(Self)
    }

    /// The widest set, or the available one that the environment variable `VR_ISA` names.
    #[inline]
    pub fn best() -> Self {
        static BEST: LazyLock<Isa> = LazyLock::new(|| {
            let wanted = std::env::var("VR_ISA").unwrap_or_default();
            let named = Isa::available().find(|isa| isa.name() == wanted);
            named.or(Isa::available().last()).unwrap_or(Isa(Token::Portable))
        });
        *BEST
    }

    /// `portable`, `avx2` or `avx512`.
    pub fn name(self) -> &'static str {
        match self.0 {
            Token::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(_) => "avx512",
        }
    }

    /// Runs `work` with these instructions enabled for whatever is inlined into it. Mark a
    /// long closure, and what it calls, `#[inline(always)]`.
    #[inline(always)]
    pub fn vectorize<R>(self, work: impl FnOnce() -> R) -> R {
        match self.0 {
            Token::Portable => work(),
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(token) => token.vectorize(work),
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(token) => token.vectorize(work),
        }
    }
}
