//! The `fs` import. Each path passes the backend's own rules and the plugin's grant.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tokio_util::sync::CancellationToken;
use wasmtime::component::{Accessor, Resource};

use super::content::read_up_to;
use super::{Answer, Host, caller, error, escalation, hold, invalid, shared};
use crate::backend::{self, Access, Backend, Selection};
use crate::bindings::ImportError;
use crate::bindings::wit::fs::{self, Alteration, Entry, Listing, Matches, Metadata, Pattern, Scope};
use crate::bindings::wit::types::{Error, ErrorKind};
use crate::instance::{Caller, Instance};
use crate::{Permission, Right};

const MAX_CHUNK_BYTES: u32 = 1 << 20;
/// A smaller file is read when it is opened, since handing each read to another thread costs more than the read.
const READ_AHEAD_BYTES: u64 = 64 << 10;

pub(crate) struct OpenFile<F: ?Sized> {
    file: Mutex<Box<F>>,
    path: PathBuf,
    is_in_memory: bool,
}

handle!(fs::Reader => Arc<OpenFile<dyn Read + Send>>);
handle!(fs::TempFile => Arc<OpenFile<dyn Write + Send>>);

impl fs::Host for Instance {
    fn workspace(&mut self) -> wasmtime::Result<String> {
        Ok(self.caller.environment.workspace().to_string_lossy().into_owned())
    }
}

impl<T> fs::HostWithStore<T> for Host {
    async fn stat(store: &Accessor<T, Self>, path: String) -> Answer<Metadata> {
        at_path(store, path, Access::Read, |caller, path, _| {
            caller.backend().stat(&caller.readable(path)?).map_err(cannot("read", path))
        })
        .await
    }

    async fn open(store: &Accessor<T, Self>, path: String) -> Answer<Resource<fs::Reader>> {
        let open = |caller: &Caller, path: &str, _: &_| {
            let mut rest = caller.open(path)?;
            let start = io::Cursor::new(read_up_to(&mut rest, READ_AHEAD_BYTES).map_err(cannot("read", path))?);
            let is_in_memory = (start.get_ref().len() as u64) < READ_AHEAD_BYTES;
            let file: Box<dyn Read + Send> = if is_in_memory { Box::new(start) } else { Box::new(start.chain(rest)) };
            Ok(Arc::new(OpenFile { file: file.into(), path: path.into(), is_in_memory }))
        };
        hold(store, at_path(store, path, Access::Read, open).await?)
    }

    async fn read(store: &Accessor<T, Self>, path: String) -> Answer<Vec<u8>> {
        at_path(store, path, caller(store).access_to_read(), |caller, path, _| caller.read_whole(path)).await
    }

    async fn write(store: &Accessor<T, Self>, path: String, data: Vec<u8>) -> Answer<()> {
        at_path(store, path, Access::Write, move |caller, path, dropped| {
            let (real, given, temp) = (caller.writable(path)?, Path::new(path), caller.backend().temp_dir());
            unless_dropped(dropped)?;
            let is_redirected = given.starts_with("/tmp") && !given.starts_with(temp) && real.starts_with(temp);
            if caller.call_id.is_some() && is_redirected {
                let note = format!("/tmp is private to it, so the user finds this file at {real:?}.");
                caller.notes.lock().unwrap().push(note);
            }
            caller.save(&real, &data).map_err(cannot("write", path))
        })
        .await
    }

    async fn alter(store: &Accessor<T, Self>, path: String, alteration: Alteration) -> Answer<()> {
        at_path(store, path, Access::Write, move |caller, path, dropped| {
            let given = Path::new(path);
            let real = match (&alteration, given.parent().zip(given.file_name())) {
                (Alteration::Remove, Some((folder, name))) => {
                    let folder =
                        caller.backend().resolve(&caller.environment.anchored(&folder.join(".").to_string_lossy()));
                    let real = folder.map_err(cannot("remove", path))?.join(name);
                    caller.require_write(&real).map(|()| real)
                }
                _ => caller.writable(path),
            }?;
            unless_dropped(dropped)?;
            if let Alteration::Append(data) = &alteration {
                // What is appended replaces no value, so none is put back in it.
                caller.restored(&real, data, || Ok(Vec::new())).map_err(cannot("change", path))?;
            }
            caller.backend().alter(&real, &alteration).map_err(cannot("change", path))
        })
        .await
    }

    async fn real_path(store: &Accessor<T, Self>, path: String) -> Answer<String> {
        blocking(store, move |caller, _| Ok(caller.at(&path)?.readable(&path)?.to_string_lossy().into())).await
    }

    async fn create_temp(store: &Accessor<T, Self>, suffix: String) -> Answer<Resource<fs::TempFile>> {
        let create = move |caller: &Caller, _: &_| {
            let dir = caller.backend().temp_dir();
            caller.require_write(dir)?;
            if suffix.contains('/') {
                return Err(invalid(format!("A file's suffix cannot contain a slash: {suffix}")));
            }
            let (path, file) = caller.backend().create_temp(&suffix).map_err(cannot("create a file in", dir))?;
            Ok(Arc::new(OpenFile { file: file.into(), path, is_in_memory: false }))
        };
        hold(store, blocking(store, create).await?)
    }

    async fn read_dir(store: &Accessor<T, Self>, path: String) -> Answer<Vec<Entry>> {
        at_path(store, path, Access::Read, |caller, path, _| {
            let mut entries = caller.backend().read_dir(&caller.readable(path)?).map_err(cannot("list", path))?;
            entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
            Ok(entries)
        })
        .await
    }

    async fn walk(store: &Accessor<T, Self>, scope: Scope) -> Answer<Listing> {
        at_path(store, scope.root.clone(), Access::Read, move |caller, _, dropped| {
            caller.look_at(&scope, dropped, Backend::walk)
        })
        .await
    }

    async fn search(store: &Accessor<T, Self>, scope: Scope, pattern: Pattern) -> Answer<Matches> {
        at_path(store, scope.root.clone(), Access::Read, move |caller, _, dropped| {
            caller.look_at(&scope, dropped, |backend, selection| match backend.search(selection, &pattern) {
                Err(backend::Error::Io(cause)) if cause.kind() == io::ErrorKind::Unsupported => {
                    (caller.environment.search)(backend, selection, &pattern)
                }
                found => found,
            })
        })
        .await
    }
}

impl fs::HostReader for Instance {
    destructor!(fs::Reader);
}

impl<T> fs::HostReaderWithStore<T> for Host {
    async fn read(store: &Accessor<T, Self>, handle: Resource<fs::Reader>, max: u32) -> Answer<Vec<u8>> {
        let open = shared(store, &handle)?;
        let (is_in_memory, limit) = (open.is_in_memory, max.min(MAX_CHUNK_BYTES).into());
        let read = move || read_up_to(&mut *open.file.lock().unwrap(), limit).map_err(cannot("read", &open.path));
        if is_in_memory { Ok(read()?) } else { blocking(store, move |_, _| read()).await }
    }
}

impl fs::HostTempFile for Instance {
    fn path(&mut self, handle: Resource<fs::TempFile>) -> wasmtime::Result<String> {
        Ok(self.value(&handle)?.path.to_string_lossy().into_owned())
    }

    destructor!(fs::TempFile);
}

impl<T> fs::HostTempFileWithStore<T> for Host {
    async fn append(store: &Accessor<T, Self>, handle: Resource<fs::TempFile>, data: Vec<u8>) -> Answer<()> {
        let open = shared(store, &handle)?;
        blocking(store, move |caller, _| {
            open.file.lock().unwrap().write_all(&caller.secrets().mask(&data)).map_err(cannot("write", &open.path))
        })
        .await
    }
}

/// Runs `work` on a thread that may block. Its token is cancelled if the call is dropped meanwhile.
pub(super) async fn blocking<T, R: Send + 'static>(
    store: &Accessor<T, Host>,
    work: impl FnOnce(&Caller, &CancellationToken) -> Result<R, Error> + Send + 'static,
) -> Answer<R> {
    let (caller, dropped) = (caller(store), CancellationToken::new());
    let _guard = dropped.clone().drop_guard();
    Ok(tokio::task::spawn_blocking(move || work(&caller, &dropped)).await.map_err(wasmtime::Error::new)??)
}

/// Runs `work` through [`blocking`]. If the sandbox refuses the path and the user then allows it, `work` runs again.
async fn at_path<T, R: Send + 'static>(
    store: &Accessor<T, Host>,
    path: String,
    access: Access,
    work: impl Fn(&Caller, &str, &CancellationToken) -> Result<R, Error> + Send + Sync + 'static,
) -> Answer<R> {
    let work = Arc::new(work);
    let attempt = || {
        let (work, path) = (work.clone(), path.clone());
        blocking(store, move |caller, dropped| work(&caller.at(&path)?, &path, dropped))
    };
    let outcome = attempt().await;
    let is_denied = matches!(outcome, Err(ImportError::Guest(Error { kind: ErrorKind::Denied, .. })));
    if is_denied && escalation::open_path(store, &path, access).await? { attempt().await } else { outcome }
}

/// Another machine can take minutes to admit a path, and a call that was aborted meanwhile must change nothing.
fn unless_dropped(dropped: &CancellationToken) -> Result<(), Error> {
    if dropped.is_cancelled() { Err(invalid("The call was aborted.")) } else { Ok(()) }
}

impl Caller {
    pub(super) fn backend(&self) -> &(dyn Backend + 'static) {
        &*self.environment.backend
    }

    pub(super) fn readable(&self, path: &str) -> Result<PathBuf, Error> {
        let anchored = self.environment.anchored(path);
        let real = match self.backend().admit(&anchored, Access::Read) {
            Err(refusal @ backend::Error::Refused(_)) if let Some(real) = self.hidden_by_place(&anchored) => {
                self.require_read(&real)?;
                // A path that the user has granted by name is their choice, and opens nothing to commands.
                if self.holds_by_name(Right::Read, &real) { Ok(real) } else { Err(refusal) }
            }
            admitted => admitted,
        };
        let real = real.map_err(cannot("read", path))?;
        self.require_read(&real).map(|()| real)
    }

    /// Returns the real path, if the sandbox hides it only for where it is.
    pub(super) fn hidden_by_place(&self, anchored: &str) -> Option<PathBuf> {
        let Permission::Read { path } = self.environment.permissions.lacking(anchored, Access::Read)? else {
            return None;
        };
        Some(path.into())
    }

    pub(super) fn writable(&self, path: &str) -> Result<PathBuf, Error> {
        let real =
            self.backend().admit(&self.environment.anchored(path), Access::Write).map_err(cannot("write", path))?;
        self.require_write(&real).map(|()| real)
    }

    fn look_at<R>(
        &self,
        scope: &Scope,
        dropped: &CancellationToken,
        look: impl FnOnce(&(dyn Backend + 'static), &Selection) -> backend::Result<R>,
    ) -> Result<R, Error> {
        let (root, wanted) = (self.readable(&scope.root)?, (scope.glob.as_deref(), scope.limit));
        let selection =
            self.backend().stat(&root).and_then(|_| Selection::new(root, wanted, self.secrets(), dropped.clone()));
        selection.and_then(|selection| look(self.backend(), &selection)).map_err(cannot("search", &scope.root))
    }
}

pub(super) fn cannot<E: Into<backend::Error>>(action: &str, subject: impl AsRef<Path>) -> impl FnOnce(E) -> Error {
    move |cause| {
        let cause = match cause.into() {
            backend::Error::Refused(message) => return error(ErrorKind::Denied, message),
            backend::Error::Invalid(message) => return invalid(message),
            backend::Error::Io(cause) => cause,
        };
        let kind = if cause.kind() == io::ErrorKind::NotFound { ErrorKind::NotFound } else { ErrorKind::Other };
        let cause = cause.to_string();
        let cause = cause.split(" (os error").next().unwrap_or_default().trim_end_matches('.');
        let subject = subject.as_ref().to_string_lossy();
        let subject = if subject.is_empty() { "an empty path" } else { &subject };
        error(kind, format!("Cannot {action} {subject}: {cause}."))
    }
}
