//! The `fs` import. Each path passes the backend's own rules and the plugin's grant.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use pinion_sandbox::Error::NeedsPermission;
use tokio_util::sync::CancellationToken;
use wasmtime::component::{Accessor, Resource};

use super::content::read_up_to;
use super::{Answer, Host, caller, error, escalation, hold, invalid, shared};
use crate::backend::{self, Access, Backend, Selection};
use crate::bindings::wit::fs::{self, Alteration, Entry, Listing, Matches, Metadata, Pattern, Scope};
use crate::bindings::wit::types::{Error, ErrorKind};
use crate::instance::{Caller, Instance};
use crate::{Permission, Right};

const MAX_CHUNK_BYTES: u32 = 1 << 20;

/// A file that a guest reads.
pub type Reader = Arc<OpenFile<dyn Read + Send>>;
/// A temporary file that a guest writes.
pub type TempFile = Arc<OpenFile<dyn Write + Send>>;

pub struct OpenFile<F: ?Sized> {
    file: Mutex<Box<F>>,
    path: PathBuf,
}

impl fs::Host for Instance {
    fn workspace(&mut self) -> wasmtime::Result<String> {
        Ok(self.caller.environment.workspace().to_string_lossy().into_owned())
    }
}

impl<T> fs::HostWithStore<T> for Host {
    async fn stat(store: &Accessor<T, Self>, path: String) -> Answer<Metadata> {
        let stat = |caller: &Caller, path: &str, _: &_| {
            caller.backend().stat(&caller.readable(path)?).map_err(cannot("read", path))
        };
        at_path(store, path, Access::Read, stat).await
    }

    async fn open(store: &Accessor<T, Self>, path: String) -> Answer<Resource<Reader>> {
        let open = |caller: &Caller, path: &str, _: &_| {
            Ok(Arc::new(OpenFile { file: caller.open(path)?.into(), path: path.into() }))
        };
        hold(store, at_path(store, path, Access::Read, open).await?)
    }

    async fn read(store: &Accessor<T, Self>, path: String) -> Answer<Vec<u8>> {
        at_path(store, path, caller(store).access_to_read(), |caller, path, _| caller.read_whole(path)).await
    }

    async fn write(store: &Accessor<T, Self>, path: String, data: Vec<u8>) -> Answer<()> {
        at_path(store, path, Access::Write, move |caller, path, _| {
            let real = caller.writable(path)?;
            if caller.call_id.is_some() && caller.environment.policy.is_redirected(path, &real) {
                caller
                    .notes
                    .lock()
                    .unwrap()
                    .push(format!("/tmp is private to it, so the user finds this file at {real:?}."));
            }
            caller.save(&real, &data).map_err(cannot("write", path))
        })
        .await
    }

    async fn alter(store: &Accessor<T, Self>, path: String, alteration: Alteration) -> Answer<()> {
        at_path(store, path, Access::Write, move |caller, path, _| {
            let given = Path::new(path);
            let real = match (&alteration, given.parent().zip(given.file_name())) {
                (Alteration::Remove, Some((folder, name))) => {
                    let folder =
                        caller.backend().resolve(&caller.environment.anchored(&folder.join(".").to_string_lossy()));
                    let real = folder.map_err(cannot("remove", path))?.join(name);
                    caller.grants().write(&real).map(|()| real)
                }
                _ => caller.writable(path),
            }?;
            if let Alteration::Append(data) = &alteration {
                caller.check_appended(&real, data).map_err(cannot("change", path))?;
            }
            caller.backend().alter(&real, &alteration).map_err(cannot("change", path))
        })
        .await
    }

    async fn real_path(store: &Accessor<T, Self>, path: String) -> Answer<String> {
        blocking(store, move |caller, _| Ok(caller.readable(&path)?.to_string_lossy().into())).await
    }

    async fn create_temp(store: &Accessor<T, Self>, suffix: String) -> Answer<Resource<TempFile>> {
        let create = move |caller: &Caller, _: &_| {
            let dir = caller.backend().temp_dir();
            caller.grants().write(dir)?;
            if suffix.contains('/') {
                return Err(invalid(format!("A file's suffix cannot hold a slash: {suffix}")));
            }
            let (path, file) = caller.backend().create_temp(&suffix).map_err(cannot("make a file in", dir))?;
            Ok(Arc::new(OpenFile { file: file.into(), path }))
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
            caller.look_at(&scope, dropped, |backend, selection| backend.search(selection, &pattern))
        })
        .await
    }
}

impl fs::HostReader for Instance {
    fn drop(&mut self, handle: Resource<Reader>) -> wasmtime::Result<()> {
        self.release(handle)
    }
}

impl<T> fs::HostReaderWithStore<T> for Host {
    async fn read(store: &Accessor<T, Self>, handle: Resource<Reader>, max: u32) -> Answer<Vec<u8>> {
        let open = shared(store, &handle)?;
        blocking(store, move |_, _| {
            read_up_to(&mut *open.file.lock().unwrap(), max.min(MAX_CHUNK_BYTES).into())
                .map_err(cannot("read", &open.path))
        })
        .await
    }
}

impl fs::HostTempFile for Instance {
    fn path(&mut self, handle: Resource<TempFile>) -> wasmtime::Result<String> {
        Ok(self.table.get(&handle)?.path.to_string_lossy().into_owned())
    }

    fn drop(&mut self, handle: Resource<TempFile>) -> wasmtime::Result<()> {
        self.release(handle)
    }
}

impl<T> fs::HostTempFileWithStore<T> for Host {
    async fn append(store: &Accessor<T, Self>, handle: Resource<TempFile>, data: Vec<u8>) -> Answer<()> {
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
    Ok(tokio::task::spawn_blocking(move || work(&caller, &dropped)).await?)
}

/// As [`blocking`]. If the sandbox refuses the path, the user is asked, and with their consent `work` runs again.
async fn at_path<T, R: Send + 'static>(
    store: &Accessor<T, Host>,
    path: String,
    access: Access,
    work: impl Fn(&Caller, &str, &CancellationToken) -> Result<R, Error> + Send + Sync + 'static,
) -> Answer<R> {
    let work = Arc::new(work);
    let attempt = || {
        let (work, path) = (work.clone(), path.clone());
        blocking(store, move |caller, dropped| work(caller, &path, dropped))
    };
    match attempt().await? {
        Err(refusal) if refusal.kind == ErrorKind::Denied => match escalation::open_path(store, &path, access).await {
            Some(Ok(())) => attempt().await,
            Some(Err(denial)) => Ok(Err(denial)),
            None => Ok(Err(refusal)),
        },
        done => Ok(done),
    }
}

impl Caller {
    pub(super) fn backend(&self) -> &(dyn Backend + 'static) {
        &*self.environment.backend
    }

    pub(super) fn readable(&self, path: &str) -> Result<PathBuf, Error> {
        let (anchored, policy) = (self.environment.anchored(path), &self.environment.policy);
        let real = match self.backend().admit(&anchored, Access::Read) {
            Err(refusal @ backend::Error::Refused(_)) => match policy.readable(&anchored) {
                Err(NeedsPermission { permission: Permission::Read { path: real }, .. }) => {
                    self.grants().read(real.as_ref())?;
                    // A path that the user has granted by name is their choice, and opens nothing to commands.
                    if self.grants().names(Right::Read, real.as_ref()) { Ok(real.into()) } else { Err(refusal) }
                }
                _ => Err(refusal),
            },
            admitted => admitted,
        };
        let real = real.map_err(cannot("read", path))?;
        self.grants().read(&real).map(|()| real)
    }

    pub(super) fn writable(&self, path: &str) -> Result<PathBuf, Error> {
        let real =
            self.backend().admit(&self.environment.anchored(path), Access::Write).map_err(cannot("write", path))?;
        self.grants().write(&real).map(|()| real)
    }

    fn look_at<R>(
        &self,
        scope: &Scope,
        dropped: &CancellationToken,
        look: impl FnOnce(&(dyn Backend + 'static), &Selection) -> backend::Result<R>,
    ) -> Result<R, Error> {
        let root = self.readable(&scope.root)?;
        let selection =
            self.backend().stat(&root).and_then(|_| Selection::new(root, scope, self.secrets(), dropped.clone()));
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
        error(
            kind,
            format!("Cannot {action} {}: {cause}.", if subject.is_empty() { "an empty path" } else { &subject }),
        )
    }
}
