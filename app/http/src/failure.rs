//! The one form of every error: JSON with a cause for programs and a sentence for people.

use aide::OperationOutput;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use pinion_rpc::Refusal;
use schemars::JsonSchema;
use serde::Serialize;

const MAX_PLAIN_ERROR_BYTES: usize = 16 << 10;

pub type Result<T> = std::result::Result<T, Failure>;

/// Why a request was not carried out.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Failure {
    /// What went wrong and what to do, in words for a person.
    pub error: String,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "FailureCause")]
pub enum Cause {
    /// 400: the request is not well formed.
    Invalid,
    /// 401: the token, the cookie or the code is missing or wrong.
    Unauthorized,
    /// 403: the `Host` or the `Origin` is not the server's.
    Forbidden,
    /// 404: there is no such route, session, dialog, device or folder.
    NotFound,
    /// 405: the route has no such method.
    WrongMethod,
    /// 409: the server or the session cannot do that now.
    Refused,
    /// 413: the body is over a limit.
    TooLarge,
    /// 429: there were too many wrong guesses from this address.
    TooManyAttempts,
    /// 500: a file or the server itself has failed.
    Failed,
}

const STATUSES: [(Cause, StatusCode); 9] = [
    (Cause::Invalid, StatusCode::BAD_REQUEST),
    (Cause::Unauthorized, StatusCode::UNAUTHORIZED),
    (Cause::Forbidden, StatusCode::FORBIDDEN),
    (Cause::NotFound, StatusCode::NOT_FOUND),
    (Cause::WrongMethod, StatusCode::METHOD_NOT_ALLOWED),
    (Cause::Refused, StatusCode::CONFLICT),
    (Cause::TooLarge, StatusCode::PAYLOAD_TOO_LARGE),
    (Cause::TooManyAttempts, StatusCode::TOO_MANY_REQUESTS),
    (Cause::Failed, StatusCode::INTERNAL_SERVER_ERROR),
];

impl Cause {
    pub fn saying(self, error: impl ToString) -> Failure {
        Failure { error: error.to_string(), cause: self }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = STATUSES.iter().find(|(cause, _)| *cause == self.cause).expect("each cause has one").1;
        let advice = match self.cause {
            Cause::Unauthorized => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            Cause::TooManyAttempts => Some([(header::RETRY_AFTER, "5")]),
            _ => None,
        };
        let body = serde_json::to_vec(&self).expect("it is made of text");
        (status, advice, [(header::CONTENT_TYPE, "application/json")], body).into_response()
    }
}

/// The document names it once, as the default response of every operation.
impl OperationOutput for Failure {
    type Inner = Self;
}

impl From<pinion_serve::Error> for Failure {
    fn from(error: pinion_serve::Error) -> Self {
        match error {
            pinion_serve::Error::Session(error) => error.into(),
            pinion_serve::Error::NoSession(_) => Cause::NotFound.saying(error),
            pinion_serve::Error::Io(_) => Cause::Failed.saying(error),
            _ => Cause::Refused.saying(error),
        }
    }
}

impl From<pinion::Error> for Failure {
    fn from(error: pinion::Error) -> Self {
        if matches!(error, pinion::Error::Invalid(_)) { Cause::Invalid } else { Cause::Refused }.saying(error)
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Cause::Refused.saying(refusal)
    }
}

impl From<std::io::Error> for Failure {
    fn from(cause: std::io::Error) -> Self {
        Cause::Failed.saying(format!("Cannot use the server's folder: {cause}."))
    }
}

impl From<tokio::task::JoinError> for Failure {
    fn from(cause: tokio::task::JoinError) -> Self {
        Cause::Failed.saying(format!("The server has failed: {cause}."))
    }
}

/// Gives the router's own errors, which are plain text or empty, the same form.
pub async fn as_json(response: Response) -> Response {
    let (status, media_type) = (response.status(), response.headers().get(header::CONTENT_TYPE));
    if !status.is_client_error() || media_type.is_some_and(|it| it == "application/json") {
        return response;
    }
    let cause = STATUSES.iter().find(|(_, known)| *known == status).map_or(Cause::Invalid, |(cause, _)| *cause);
    let text = axum::body::to_bytes(response.into_body(), MAX_PLAIN_ERROR_BYTES).await.unwrap_or_default();
    let text = if text.is_empty() {
        status.canonical_reason().unwrap_or_default().into()
    } else {
        String::from_utf8_lossy(&text)
    };
    cause.saying(format!("{}. /v1/openapi.json describes the API.", text.trim_end_matches('.'))).into_response()
}
