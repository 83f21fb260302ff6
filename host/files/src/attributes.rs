//! Gives a draft what its file has besides the content.

use std::fs::File;
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};

use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};

/// Linux keeps no longer list of names, and no longer value.
const MAX_XATTR_BYTES: usize = 64 << 10;
/// The kernel drops or recomputes these whenever the content changes.
const BOUND_TO_CONTENT: [&[u8]; 3] = [b"security.capability", b"security.ima", b"security.evm"];

/// Copies the owner, the group, the extended attributes and the mode. Access control lists are among the attributes.
pub(crate) fn copy(from: &File, to: &File) -> io::Result<()> {
    let (old, new) = (from.metadata()?, to.metadata()?);
    if (old.uid(), old.gid()) != (new.uid(), new.gid()) {
        fchown(to, Some(old.uid()), Some(old.gid()))?;
    }
    let (wanted, inherited) = (extended(from)?, extended(to)?);
    for (name, _) in inherited.iter().filter(|(name, _)| wanted.iter().all(|(kept, _)| kept != name)) {
        // A label that the system puts on each new file cannot be removed, and does no harm.
        _ = fremovexattr(to, &name[..]);
    }
    for (name, value) in wanted.iter().filter(|attribute| !inherited.contains(attribute)) {
        fsetxattr(to, &name[..], value, XattrFlags::empty())?;
    }
    if to.metadata()?.mode() == old.mode() { Ok(()) } else { to.set_permissions(old.permissions()) }
}

fn extended(file: &File) -> io::Result<Vec<(Vec<u8>, Vec<u8>)>> {
    let mut buffer = vec![0; MAX_XATTR_BYTES];
    // A file system without extended attributes fails here.
    let length = flistxattr(file, &mut buffer[..]).unwrap_or(0);
    let names = buffer[..length].to_vec();
    let names = names.split(|byte| *byte == 0).filter(|name| !name.is_empty() && !BOUND_TO_CONTENT.contains(name));
    let with_value = |name: &[u8]| {
        let length = fgetxattr(file, name, &mut buffer[..])?;
        Ok((name.to_vec(), buffer[..length].to_vec()))
    };
    names.map(with_value).collect()
}
