//! The one error shape, and how it travels over gRPC and HTTP.

use std::{fmt, io};

use http::StatusCode;
use prost::Message;
use tonic::{Code, Status};

use crate::{Error, ErrorCode};

pub type Result<T, E = Error> = std::result::Result<T, E>;

const TYPE_URL: &str = "type.googleapis.com/deskbox.v1.Error";

/// Each code with its gRPC and HTTP counterparts.
const CODES: [(ErrorCode, Code, u16); 11] = [
    (ErrorCode::InvalidArgument, Code::InvalidArgument, 400),
    (ErrorCode::NotFound, Code::NotFound, 404),
    (ErrorCode::AlreadyExists, Code::AlreadyExists, 409),
    (ErrorCode::FailedPrecondition, Code::FailedPrecondition, 409),
    (ErrorCode::Unsupported, Code::Unimplemented, 422),
    (ErrorCode::Unauthenticated, Code::Unauthenticated, 401),
    (ErrorCode::PermissionDenied, Code::PermissionDenied, 403),
    (ErrorCode::ResourceExhausted, Code::ResourceExhausted, 429),
    // What was awaited did not come. After 504 or 408, a proxy or a browser may send the input again.
    (ErrorCode::Timeout, Code::DeadlineExceeded, 422),
    (ErrorCode::Unavailable, Code::Unavailable, 503),
    (ErrorCode::Internal, Code::Internal, 500),
];

/// `google.rpc.Status`, which gRPC clients expect in the status details.
#[derive(Message)]
struct RichStatus {
    #[prost(int32, tag = "1")]
    code: i32,
    #[prost(string, tag = "2")]
    message: String,
    #[prost(message, repeated, tag = "3")]
    details: Vec<prost_types::Any>,
}

impl Error {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self {
            code: code.into(),
            message: message.into(),
            ..Self::default()
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::InvalidArgument, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::NotFound, message)
    }

    pub fn precondition(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::FailedPrecondition, message)
    }

    pub fn denied(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::PermissionDenied, message)
    }

    pub fn taken(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::AlreadyExists, message)
    }

    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Unsupported, message)
    }

    pub fn exhausted(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::ResourceExhausted, message)
    }

    pub fn timeout(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Timeout, message)
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Unavailable, message)
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Internal, message)
    }

    pub fn disk_full(message: impl Into<String>) -> Self {
        Self::exhausted(message).with_hint("free some space on that disk, then try again")
    }

    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = hint.into();
        self
    }

    #[must_use]
    pub fn with_retry(mut self, retryable: bool) -> Self {
        self.retryable = retryable;
        self
    }

    /// Puts what was being done, or the part of a request at fault, in front of the message.
    #[must_use]
    pub fn within(mut self, context: impl fmt::Display) -> Self {
        self.message = format!("{context}: {}", self.message);
        self
    }

    /// The message and the hint, as a model is told them.
    pub fn in_full(&self) -> String {
        match self.hint.is_empty() {
            true => self.message.clone(),
            false => format!("{}\nhint: {}", self.message, self.hint),
        }
    }

    pub fn http_status(&self) -> StatusCode {
        StatusCode::from_u16(self.counterparts().1).expect("the table holds valid statuses")
    }

    /// The error that a deskbox server put in `status`. A broken connection carries none.
    pub fn carried_by(status: &Status) -> Option<Self> {
        let rich = RichStatus::decode(status.details()).ok()?;
        let detail = rich.details.iter().find(|any| any.type_url == TYPE_URL)?;
        Self::decode(detail.value.as_slice()).ok()
    }

    fn counterparts(&self) -> (Code, u16) {
        let row = CODES.iter().find(|row| row.0 == self.code());
        row.map_or((Code::Internal, 500), |row| (row.1, row.2))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let code = error.counterparts().0;
        let rich = RichStatus {
            code: code.into(),
            message: error.message.clone(),
            details: vec![prost_types::Any {
                type_url: TYPE_URL.to_owned(),
                value: error.encode_to_vec(),
            }],
        };
        Self::with_details(code, error.message, rich.encode_to_vec().into())
    }
}

impl From<Status> for Error {
    fn from(status: Status) -> Self {
        Self::carried_by(&status).unwrap_or_else(|| match status.code() {
            // This is how tonic reports a message over the size limit.
            Code::OutOfRange => Self::exhausted(status.message()),
            _ if std::error::Error::source(&status).is_some() => {
                Self::unavailable(format!("the connection broke: {}", root_cause(&status)))
            }
            code => {
                let row = CODES.iter().find(|row| row.1 == code);
                Self::new(
                    row.map_or(ErrorCode::Unavailable, |row| row.0),
                    status.message(),
                )
            }
        })
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind as Kind;
        let message = error.to_string();
        match error.kind() {
            Kind::StorageFull | Kind::QuotaExceeded => Self::disk_full(message),
            Kind::OutOfMemory => Self::exhausted(message),
            Kind::NotFound => Self::not_found(message),
            Kind::PermissionDenied => Self::new(ErrorCode::PermissionDenied, message),
            Kind::AlreadyExists | Kind::AddrInUse => Self::new(ErrorCode::AlreadyExists, message),
            Kind::IsADirectory | Kind::NotADirectory | Kind::ReadOnlyFilesystem => {
                Self::precondition(message)
            }
            Kind::InvalidInput | Kind::InvalidFilename => Self::invalid(message),
            Kind::TimedOut => Self::timeout(message),
            _ => Self::internal(message),
        }
    }
}

/// The innermost error, which is the one that names the cause.
pub fn root_cause(mut error: &(dyn std::error::Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

/// Turns a system error into ours, and says what was being done.
pub trait Context<T> {
    fn context(self, doing: impl fmt::Display) -> Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn context(self, doing: impl fmt::Display) -> Result<T> {
        self.map_err(|error| Error::from(error.into()).within(doing))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_survives_grpc() {
        for (code, grpc, _) in CODES {
            let error = Error::new(code, "naïve\nline")
                .with_hint("try")
                .with_retry(true);
            let status = Status::from(error.clone());
            assert_eq!(status.code(), grpc);
            assert_eq!(Error::from(status), error);
        }
    }

    #[test]
    fn a_full_disk_comes_with_a_hint() {
        let full: io::Result<()> = Err(io::ErrorKind::StorageFull.into());
        let error = full.context("cannot save").unwrap_err();
        assert_eq!(error.code(), ErrorCode::ResourceExhausted);
        assert!(error.message.starts_with("cannot save: "));
        assert!(error.hint.contains("free some space"));
    }
}
