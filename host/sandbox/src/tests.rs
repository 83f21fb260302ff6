//! A policy for unit tests, whose extensions know nothing. The real ones are tested in `pinion-default-sandbox`.

use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::extension::*;
use crate::{Policy, PolicyConfig};

pub fn policy(config: PolicyConfig, repository: RepositoryPaths) -> Policy {
    let extensions = Extensions {
        toolchains: Arc::new(Stub),
        repository: Box::new(Stub),
        repository_paths: repository,
        proxy: Box::new(|_| Err(io::ErrorKind::Unsupported.into())),
    };
    Policy::new(config, |_, _, _| extensions).unwrap()
}

struct Stub;

impl Toolchains for Stub {
    fn locate(&self, _: &Policy, _: &mut Resolver, _: &[PathBuf], _: &[PathBuf]) -> Locations {
        Locations::default()
    }
    fn configure(&self, _: &Policy, _: &mut Environment) -> io::Result<()> {
        Ok(())
    }
    fn linkable_copy(&self, _: &Policy, path: &Path, _: &Metadata, _: &OpenFile) -> io::Result<PathBuf> {
        Ok(path.into())
    }
}

#[async_trait::async_trait]
impl RepositoryGuard for Stub {
    fn is_executed(&self, _: &Path) -> bool {
        false
    }
    fn trust(&self, _: PathBuf) {}
    fn note_lack_of_mounts(&self, _: &Policy) -> io::Result<()> {
        Ok(())
    }
    fn has_baseline(&self, _: &Policy) -> bool {
        true
    }
    fn take_baseline(&self, _: &Policy) -> io::Result<()> {
        Ok(())
    }
    fn has_unchecked_changes(&self) -> bool {
        false
    }
    fn set_aside_planted(&self, _: &Policy) -> Option<String> {
        None
    }
    async fn configure(&self, _: &Policy, _: &Layout, _: &mut Environment) -> io::Result<()> {
        Ok(())
    }
    fn configs_replaced_by(&self, _: &Path, _: &Path) -> Vec<PathBuf> {
        Vec::new()
    }
    async fn replace_config(&self, _: &Policy, _: &Path) -> io::Result<()> {
        Ok(())
    }
}
