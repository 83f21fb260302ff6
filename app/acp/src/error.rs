//! The errors that the editor is sent.

use agent_client_protocol::{Error, ErrorCode};

/// Turns an error into a sentence that the editor shows.
pub fn failure(error: impl Into<pinion::Error>) -> Error {
    let error = error.into();
    let code = match error {
        pinion::Error::NoModel { .. } | pinion::Error::NoKey { .. } => Error::auth_required().code,
        pinion::Error::Invalid(_) => ErrorCode::INVALID_PARAMS,
        _ => ErrorCode::INTERNAL_ERROR,
    };
    Error::new(code, error.to_string())
}

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::INVALID_PARAMS, message)
}

pub fn not_found(message: String) -> Error {
    Error::new(agent_client_protocol::v1::schema::ErrorCode::ResourceNotFound, message)
}
