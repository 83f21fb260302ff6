//! Signing in to an OCI registry, and where the credentials may go.

use std::sync::{Arc, Mutex};

use pinion_packages::Scope::User;
use pinion_packages::{Offer, Result};
use serde_json::{Value, json};

use crate::downloads::{digest, manifest};
use crate::rig::*;
use crate::server::{Answer, Asked, bare, ok, serve, storage};

/// `me:SECRET`.
const AUTH: &str = "bWU6U0VDUkVU";
const BASIC: &str = "Basic bWU6U0VDUkVU";

fn challenge(header: &str) -> Answer {
    bare(format!("401 No\r\nwww-authenticate: {header}"))
}

fn bearer(service: &str) -> Answer {
    challenge(&format!(r#"Bearer realm="http://{service}/token",service="s",scope="repository:x/a:pull y:z:pull""#))
}

/// Serves `me/a` for this authorization, with its blob at `storage`.
fn registry(wanted: &'static str, storage: String, refuse: impl Fn(&Asked) -> Answer + Send + 'static) -> String {
    serve(move |asked| match &*asked.path {
        _ if asked.authorization != wanted => refuse(asked),
        "/v2/me/a/manifests/latest" => ok(manifest("application/wasm", &digest(plugin("a", "1")))),
        _ => bare(format!("307 Moved\r\nlocation: http://{storage}/blob")),
    })
}

fn with_token_service(service: impl Fn(&Asked) -> Answer + Send + 'static) -> String {
    let service = serve(service);
    registry("Bearer T", storage(plugin("a", "1")), move |asked| match &*asked.authorization {
        BASIC => bare("400 Leaked"),
        _ => bearer(&service),
    })
}

/// A server that notes each request, and has nothing.
fn bystander() -> (String, Arc<Mutex<Vec<String>>>) {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let noted = heard.clone();
    let host = serve(move |asked| {
        noted.lock().unwrap().push(format!("{}{}", asked.authorization, asked.body));
        bare("403 No")
    });
    (host, heard)
}

fn pull(host: &str, docker: impl ToString) -> Result<Offer> {
    let rig = Rig::new();
    rig.write("../docker.json", docker.to_string());
    rig.offer(&format!("oci://{host}/me/a"), User)
}

fn logged_in(host: &str, entry: Value) -> Result<Offer> {
    pull(host, json!({"auths": {host: entry}}))
}

#[test]
fn a_password_answers_a_basic_challenge_and_stays_out_of_storage() {
    let host =
        registry(BASIC, storage(plugin("a", "1")), |_| challenge("Negotiate\r\nwww-authenticate: Basic realm=\"r\""));
    logged_in(&host, json!({"auth": AUTH, "identitytoken": "", "email": null})).unwrap();
    logged_in(&host, json!({"username": "me", "password": "SECRET", "auth": ""})).unwrap();
    assert_fails(logged_in(&host, json!({"auth": "bWU6b2xk"})), &["401", "docker.json were rejected", "docker login"]);
    assert_fails(pull(&host, json!({"auths": {"127.0.0.1": {"auth": AUTH}}})), &["No credentials are saved", &host]);
}

#[test]
fn a_password_goes_to_the_token_service_with_the_scopes_of_the_challenge() {
    let host = with_token_service(|asked| match (&*asked.path, &*asked.authorization) {
        ("/token?service=s&scope=repository%3Ax%2Fa%3Apull&scope=y%3Az%3Apull", BASIC) => ok(r#"{"token": "T"}"#),
        _ => bare("401 No"),
    });
    logged_in(&host, json!({"auth": AUTH})).unwrap();
    assert_fails(pull(&host, ""), &["No credentials are saved"]);
}

#[test]
fn an_identity_token_is_exchanged_as_a_refresh_token() {
    let form = "service=s&grant_type=refresh_token&refresh_token=R%2B&client_id=pinion&scope=repository%3Ax%2Fa%3Apull+y%3Az%3Apull";
    let host = with_token_service(move |asked| match (&*asked.path, asked.body == form) {
        ("/token", true) => ok(r#"{"token": "", "access_token": "T"}"#),
        _ => bare("400 No"),
    });
    logged_in(&host, json!({"auth": "MDAwMDo=", "identitytoken": "R+"})).unwrap();
}

#[test]
fn a_stale_or_broken_login_does_not_hide_what_is_public() {
    let host = with_token_service(|asked| match &*asked.authorization {
        "" => ok(r#"{"token": "T"}"#),
        BASIC => ok(r#"{"token": "weak"}"#),
        _ => bare("401 No"),
    });
    for auth in [AUTH, "bWU6b2xk", "not base64"] {
        logged_in(&host, json!({"auth": auth})).unwrap();
    }
    pull(&host, json!({"credsStore": "that-is-not-there"})).unwrap();
}

#[test]
fn what_kept_a_login_from_being_read_is_named() {
    let host = with_token_service(|_| bare("401 No"));
    assert_fails(pull(&host, "{\n\"auths\": \"SECRET\"}"), &["docker.json", "line 2"]);
    assert_fails(logged_in(&host, json!({"auth": "not base64"})), &["entry is damaged"]);
    assert_fails(pull(&host, json!({"credHelpers": {&host: "gone"}})), &["docker-credential-gone cannot be run"]);
}

#[test]
fn a_registry_that_hides_a_repository_is_asked_at_its_root() {
    let host = registry(BASIC, storage(plugin("a", "1")), |asked| match &*asked.path {
        "/v2/" => challenge("Basic realm=\"r\""),
        _ => bare("404 No"),
    });
    logged_in(&host, json!({"auth": AUTH})).unwrap();
}

#[test]
fn storage_cannot_name_a_token_service() {
    let (other, heard) = bystander();
    let host = registry(BASIC, serve(move |_| bearer(&other)), |_| challenge("Basic realm=\"r\""));
    assert_fails(logged_in(&host, json!({"auth": AUTH})), &["its storage returned 401"]);
    assert!(heard.lock().unwrap().is_empty());
}

#[test]
fn a_token_service_cannot_pass_credentials_on_and_needs_tls() {
    let (other, heard) = bystander();
    let host = with_token_service(move |_| bare(format!("307 Moved\r\nlocation: http://{other}/token")));
    for entry in [json!({"auth": AUTH}), json!({"identitytoken": "R"})] {
        assert_fails(logged_in(&host, entry), &["were rejected"]);
    }
    assert_eq!(*heard.lock().unwrap(), ["", "", ""]);
    let host = serve(|_| bearer("tokens.invalid"));
    assert_fails(logged_in(&host, json!({"auth": AUTH})), &["no HTTPS token service"]);
}
