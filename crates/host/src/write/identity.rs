//! What a file has beside its content: its names, owner, group, mode, ACL and other extended attributes.

use std::{fs::File, io, path::Path};

use super::refuse;

/// Renaming over a file asks only for the folder's permission, so the file's own is checked here.
pub(super) fn open_replaceable(path: &Path) -> io::Result<File> {
    let metadata = path.metadata()?;
    if metadata.permissions().readonly() {
        return refuse("it is read-only");
    }
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::nlink(&metadata) > 1 {
        return refuse("it is a hard link, and its other names would keep the old content");
    }
    File::options().write(true).open(path)
}

#[cfg(not(unix))]
pub(super) fn hand_on(old: &File, new: &File) -> io::Result<()> {
    new.set_permissions(old.metadata()?.permissions())
}

#[cfg(unix)]
pub(super) fn hand_on(old: &File, new: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};

    let (wanted, given) = (old.metadata()?, new.metadata()?);
    let (user, group) = (wanted.uid(), wanted.gid());
    if user != given.uid() {
        fchown(new, Some(user), None)
            .or_else(|_| refuse(&format!("it belongs to user {user}, and would become yours")))?;
    }
    if group != given.gid() {
        fchown(new, None, Some(group))
            .or_else(|_| refuse(&format!("it would lose its group {group}, which you are not in")))?;
    }
    copy_attributes(old, new)?;
    // Last, since a change of owner clears the set-ID bits.
    new.set_permissions(wanted.permissions())
}

/// The new file may have inherited an ACL that the old one lacks.
#[cfg(unix)]
fn copy_attributes(old: &File, new: &File) -> io::Result<()> {
    use xattr::FileExt;

    let names = match old.list_xattr() {
        Err(error) if error.kind() == io::ErrorKind::Unsupported => return Ok(()),
        names => names?,
    };
    // The kernel derives these two from the content.
    for name in names.chain(new.list_xattr()?).filter(|name| name != "security.ima" && name != "security.evm") {
        let copied = match (old.get_xattr(&name)?, new.get_xattr(&name)?) {
            (wanted, given) if wanted == given => Ok(()),
            (Some(value), _) => new.set_xattr(&name, &value),
            (None, _) => new.remove_xattr(&name),
        };
        copied.or_else(|error| refuse(&format!("its attribute `{}` cannot be kept: {error}", name.display())))?;
    }
    Ok(())
}
