//! The part of a backend's sandbox that a plugin's call can ask the user to widen.

use pinion_agent::async_trait;
use pinion_sandbox::{Denial, Error::NeedsPermission, Lease, Permission, Policy, SandboxRequest};

use super::{Access, Result};

/// The permissions of the machine that a backend works on.
#[async_trait]
pub trait Permissions: Send + Sync {
    /// The permission that this use of a path lacks, if the user can give it.
    fn lacking(&self, path: &str, access: Access) -> Option<Permission>;

    /// The permission that lets commands write at a path.
    fn to_write(&self, path: &str) -> Result<Permission>;

    /// Asks the user, unless they have already agreed.
    async fn request(&self, request: SandboxRequest) -> Result<Lease, Denial>;

    /// Makes the folder that a permission to write is for, if it is missing.
    fn make_granted_folder(&self, permission: &Permission);
}

#[async_trait]
impl Permissions for Policy {
    fn lacking(&self, path: &str, access: Access) -> Option<Permission> {
        let refusal = if access == Access::Read { self.readable(path).err() } else { self.writable(path).err() };
        if let NeedsPermission { permission, .. } = refusal? { Some(permission) } else { None }
    }

    fn to_write(&self, path: &str) -> Result<Permission> {
        Ok(self.permission_to_write(path)?)
    }

    async fn request(&self, request: SandboxRequest) -> Result<Lease, Denial> {
        Self::request(self, request).await
    }

    fn make_granted_folder(&self, permission: &Permission) {
        Self::make_granted_folder(self, permission);
    }
}
