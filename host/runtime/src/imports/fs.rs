//! The `fs` import. Each path passes the plugin's grant and then the sandbox policy.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_sandbox::ReadablePath;
use tokio_util::sync::CancellationToken;
use wasmtime::component::{Accessor, Resource};

use super::{Answer, Host, caller, error, hold, search, shared, walk};
use crate::bindings::wit::fs::{self, Entry, Listing, Matches, Metadata, Pattern, Scope};
use crate::bindings::wit::types::{Error, ErrorKind};
use crate::instance::{Caller, Instance};

const MAX_CHUNK_BYTES: u32 = 1 << 20;
const MAX_WHOLE_FILE_BYTES: u64 = 64 << 20;

/// A file that a guest reads, or a temporary one that it writes.
#[derive(Clone)]
pub struct OpenFile {
    file: Arc<File>,
    path: PathBuf,
}

impl fs::Host for Instance {
    fn workspace(&mut self) -> wasmtime::Result<String> {
        Ok(self.caller.environment.policy.workspace().to_string_lossy().into_owned())
    }
}

impl<T> fs::HostWithStore<T> for Host {
    async fn stat(store: &Accessor<T, Self>, path: String) -> Answer<Metadata> {
        blocking(store, move |caller, _| {
            let found = readable(caller, &path)?.path().metadata().map_err(cannot("read", &path))?;
            Ok(Metadata { kind: walk::kind(found.file_type()), size: found.len() })
        })
        .await
    }

    async fn open(store: &Accessor<T, Self>, path: String) -> Answer<Resource<OpenFile>> {
        let open = move |caller: &Caller, _: &_| Ok(OpenFile { file: open(caller, &path)?.into(), path: path.into() });
        hold(store, blocking(store, open).await?)
    }

    async fn read(store: &Accessor<T, Self>, path: String) -> Answer<Vec<u8>> {
        blocking(store, move |caller, _| {
            let data = read_up_to(&open(caller, &path)?, MAX_WHOLE_FILE_BYTES + 1).map_err(cannot("read", &path))?;
            if data.len() as u64 > MAX_WHOLE_FILE_BYTES {
                let limit = MAX_WHOLE_FILE_BYTES >> 20;
                let message =
                    format!("{path} is over {limit} MiB, too large to load whole. Work on it with a command.");
                return Err(error(ErrorKind::TooLarge, message));
            }
            Ok(data)
        })
        .await
    }

    async fn write(store: &Accessor<T, Self>, path: String, data: Vec<u8>) -> Answer<()> {
        blocking(store, move |caller, _| {
            let target = caller.environment.policy.writable(&path).map_err(refusal("write", &path))?;
            caller.grants().write(target.path())?;
            target.write(&data).map_err(cannot("write", &path))
        })
        .await
    }

    async fn create_temp(store: &Accessor<T, Self>, suffix: String) -> Answer<Resource<OpenFile>> {
        let create = move |caller: &Caller, _: &_| {
            let dir = caller.environment.policy.temp_dir();
            caller.grants().write(dir)?;
            if suffix.contains('/') {
                return Err(error(ErrorKind::Invalid, format!("A file's suffix cannot hold a slash: {suffix}")));
            }
            let created = tempfile::Builder::new().prefix("pinion-").suffix(&suffix).tempfile_in(dir);
            let (file, path) = created.and_then(|file| Ok(file.keep()?)).map_err(cannot("make a file in", dir))?;
            Ok(OpenFile { file: file.into(), path })
        };
        hold(store, blocking(store, create).await?)
    }

    async fn read_dir(store: &Accessor<T, Self>, path: String) -> Answer<Vec<Entry>> {
        blocking(store, move |caller, _| walk::read_dir(readable(caller, &path)?.path()).map_err(cannot("list", &path)))
            .await
    }

    async fn walk(store: &Accessor<T, Self>, scope: Scope) -> Answer<Listing> {
        blocking(store, move |caller, dropped| Ok(walk::Tree::new(caller, &scope)?.list(dropped))).await
    }

    async fn search(store: &Accessor<T, Self>, scope: Scope, pattern: Pattern) -> Answer<Matches> {
        blocking(store, move |caller, dropped| search::run(&walk::Tree::new(caller, &scope)?, &pattern, dropped)).await
    }
}

impl fs::HostReader for Instance {
    fn drop(&mut self, handle: Resource<OpenFile>) -> wasmtime::Result<()> {
        self.release(handle)
    }
}

impl<T> fs::HostReaderWithStore<T> for Host {
    async fn read(store: &Accessor<T, Self>, handle: Resource<OpenFile>, max: u32) -> Answer<Vec<u8>> {
        let OpenFile { file, path } = shared(store, &handle)?;
        blocking(store, move |_, _| read_up_to(&file, max.min(MAX_CHUNK_BYTES).into()).map_err(cannot("read", &path)))
            .await
    }
}

impl fs::HostTempFile for Instance {
    fn path(&mut self, handle: Resource<OpenFile>) -> wasmtime::Result<String> {
        Ok(self.table.get(&handle)?.path.to_string_lossy().into_owned())
    }

    fn drop(&mut self, handle: Resource<OpenFile>) -> wasmtime::Result<()> {
        self.release(handle)
    }
}

impl<T> fs::HostTempFileWithStore<T> for Host {
    async fn append(store: &Accessor<T, Self>, handle: Resource<OpenFile>, data: Vec<u8>) -> Answer<()> {
        let OpenFile { file, path } = shared(store, &handle)?;
        blocking(store, move |_, _| (&*file).write_all(&data).map_err(cannot("write", &path))).await
    }
}

/// Runs `work` on a thread that may block. Its token is cancelled if the call is dropped meanwhile.
async fn blocking<T, R: Send + 'static>(
    store: &Accessor<T, Host>,
    work: impl FnOnce(&Caller, &CancellationToken) -> Result<R, Error> + Send + 'static,
) -> Answer<R> {
    let (caller, dropped) = (caller(store), CancellationToken::new());
    let _guard = dropped.clone().drop_guard();
    Ok(tokio::task::spawn_blocking(move || work(&caller, &dropped)).await?)
}

pub(super) fn readable(caller: &Caller, path: &str) -> Result<ReadablePath, Error> {
    let source = caller.environment.policy.readable(path).map_err(refusal("read", path))?;
    caller.grants().read(source.path())?;
    Ok(source)
}

fn open(caller: &Caller, path: &str) -> Result<File, Error> {
    readable(caller, path)?.open().map_err(cannot("read", path))
}

fn read_up_to(file: &File, limit: u64) -> io::Result<Vec<u8>> {
    let mut data = Vec::with_capacity(file.metadata()?.len().min(limit) as usize);
    file.take(limit).read_to_end(&mut data)?;
    Ok(data)
}

fn refusal(action: &str, path: &str) -> impl FnOnce(pinion_sandbox::Error) -> Error {
    move |refused| match refused {
        pinion_sandbox::Error::Refused(message) => error(ErrorKind::Denied, message),
        pinion_sandbox::Error::Io(cause) => cannot(action, path)(cause),
    }
}

pub(super) fn cannot(action: &str, subject: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Error {
    move |cause| {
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
