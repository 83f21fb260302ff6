//! Signing browsers in and out.

use std::sync::Arc;

use aide::UseApi;
use axum::extract::{Extension, Path, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, NoContent, Response};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::access::{Caller, Visitor};
use crate::devices::Device;
use crate::failure::{Cause, Result};
use crate::json::Json;
use crate::site::Site;

#[derive(Deserialize, JsonSchema)]
pub struct SignIn {
    /// The code in a link from `pinion web`.
    code: String,
    /// What the list of devices calls this one.
    name: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct SignedIn {
    /// The value for the header `X-Pinion-Key`, and for the `token` of the WebSocket's `hello`.
    key: String,
}

#[derive(Serialize, JsonSchema)]
pub struct DeviceList {
    devices: Vec<Device>,
}

#[derive(Deserialize, JsonSchema)]
pub struct DevicePath {
    id: String,
}

pub async fn sign_in(
    State(site): State<Arc<Site>>,
    Extension(visitor): Extension<Visitor>,
    headers: HeaderMap,
    Json(SignIn { code, name }): Json<SignIn>,
) -> Result<UseApi<Response, Json<SignedIn>>> {
    let (cookie, key) = site.sign_in(&visitor, &code, name.as_deref().unwrap_or("A browser")).await?;
    // The new cookie takes the place of any that the browser had.
    site.devices_in(&headers).try_for_each(|replaced| site.devices.revoke(&replaced.id).map(drop))?;
    Ok(([(header::SET_COOKIE, cookie)], Json(SignedIn { key })).into_response().into())
}

pub async fn list(State(site): State<Arc<Site>>, Extension(caller): Extension<Caller>) -> Json<DeviceList> {
    let is_current = |device: &Device| matches!(&caller, Caller::Browser(own) if own.id == device.id);
    let devices = site.devices.list().into_iter().map(|device| Device { is_current: is_current(&device), ..device });
    Json(DeviceList { devices: devices.collect() })
}

pub async fn revoke(State(site): State<Arc<Site>>, Path(DevicePath { id }): Path<DevicePath>) -> Result<NoContent> {
    let unknown = || Cause::NotFound.saying(format!("No device has the id {id:?}. GET /v1/devices lists them."));
    site.devices.revoke(&id)?.then_some(NoContent).ok_or_else(unknown)
}
