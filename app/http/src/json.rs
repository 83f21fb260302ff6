//! JSON bodies, with the limits that the server's other transports have.

use aide::generate::GenContext;
use aide::openapi::{self, Operation, RequestBody};
use aide::{OperationInput, OperationOutput};
use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use pinion::types::Excess;
use pinion_serve::wire;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::failure::Cause;
use crate::schemas::{content, written};

const MEDIA_TYPE: &str = "application/json";

/// A body. A request's `Content-Type` is not looked at, since no route takes anything else.
pub struct Json<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Json<T> {
    type Rejection = Response;

    async fn from_request(request: Request, state: &S) -> Result<Self, Response> {
        let body = Bytes::from_request(request, state).await.map_err(IntoResponse::into_response)?;
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
        if let Excess(Some(excess)) = Excess::of_json(body) {
            return Err(Cause::TooLarge.saying(format!("The body is {excess}. Send less at once.")).into_response());
        }
        let invalid = |cause| Cause::Invalid.saying(format!("Invalid body: {cause}.")).into_response();
        wire::from_json(body).map(Self).map_err(invalid)
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        let body = serde_json::to_vec(&self.0).expect("the API's types are made of JSON values");
        ([(header::CONTENT_TYPE, MEDIA_TYPE)], body).into_response()
    }
}

impl<T: JsonSchema> OperationInput for Json<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        let body = RequestBody {
            content: [content(MEDIA_TYPE, context.schema.subschema_for::<T>())].into(),
            required: true,
            ..Default::default()
        };
        aide::operation::set_body(context, operation, body);
    }
}

impl<T: JsonSchema> OperationOutput for Json<T> {
    type Inner = T;

    fn operation_response(_: &mut GenContext, _: &mut Operation) -> Option<openapi::Response> {
        let content = [content(MEDIA_TYPE, written::<T>())].into();
        Some(openapi::Response { description: T::schema_name().into(), content, ..Default::default() })
    }

    fn inferred_responses(
        context: &mut GenContext,
        operation: &mut Operation,
    ) -> Vec<(Option<openapi::StatusCode>, openapi::Response)> {
        let response = Self::operation_response(context, operation);
        response.map(|response| (Some(openapi::StatusCode::Code(200)), response)).into_iter().collect()
    }
}
