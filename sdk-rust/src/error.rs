//! The one error type of a plugin's code.

use std::error::Error as StdError;
use std::{fmt, iter};

use openclaw_protocol::{ErrorKind, RpcError};

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why a call failed. `?` makes one from any error, a string or an `anyhow::Error`.
pub struct Error(pub(crate) RpcError);

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self(RpcError::new(ErrorKind::Failed, message))
    }

    /// Tells the caller how to fix the problem.
    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self(self.0.with_hint(hint))
    }

    /// Gives the failure a name, such as `no_such_city`, by which a service's consumer can tell it.
    #[must_use]
    pub fn with_code(self, code: impl Into<String>) -> Self {
        Self(self.0.with_own_code(code))
    }

    pub fn code(&self) -> Option<&str> {
        self.0.own_code()
    }

    /// Why the host refused a request. The plugin's own errors are [`ErrorKind::Failed`].
    pub fn kind(&self) -> ErrorKind {
        self.0.kind()
    }

    pub(crate) fn with_kind(self, kind: ErrorKind) -> Self {
        Self(RpcError { code: kind as i32, ..self.0 })
    }
}

impl<E: Into<Box<dyn StdError + Send + Sync>>> From<E> for Error {
    fn from(error: E) -> Self {
        let error = match error.into().downcast::<RpcError>() {
            Ok(error) => return Self(*error),
            Err(other) => other,
        };
        let mut message = error.to_string();
        for cause in iter::successors(error.source(), |&cause| cause.source()).map(ToString::to_string) {
            // Some errors quote their cause themselves.
            if !message.ends_with(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        Self::new(message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug)]
    struct Outer(std::io::Error);

    impl fmt::Display for Outer {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("cannot save")
        }
    }

    impl StdError for Outer {
        fn source(&self) -> Option<&(dyn StdError + 'static)> {
            Some(&self.0)
        }
    }

    #[test]
    fn an_error_s_causes_are_part_of_its_message() {
        let error = Error::from(Outer(std::io::Error::other("disk full")));
        assert_eq!(error.to_string(), "cannot save: disk full");
    }
}
