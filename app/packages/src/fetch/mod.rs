//! Gets a package's files from its source, and runs none of them.

mod folder;
mod git;
mod http;
mod npm;
mod oci;

use pinion_inspection::{MAX_PLUGIN_BYTES, read_plugin};

use crate::contents::Contents;
use crate::error::fail;
use crate::source::Source;
use crate::{Places, Result, is_script, store};

/// How far a download has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// The bytes that have arrived, and their total if the server tells it.
    Bytes(u64, Option<u64>),
    /// The git objects that have arrived, and their total.
    Objects(u64, u64),
}

type Report<'a> = &'a (dyn Fn(Progress) + Sync);

/// What every kind of source is fetched with.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub places: &'a Places,
    /// The revision that takes the place of the branch or tag that the source names.
    pub revision: Option<&'a str>,
    pub report: Report<'a>,
}

pub(crate) async fn fetch(source: &Source, context: Context<'_>) -> Result<Contents> {
    let label = source.to_string();
    let mut contents = match source {
        Source::Local(path) if path.is_dir() => folder::read(path)?,
        Source::Local(path) if !path.exists() => {
            fail!(
                "No such file or folder: {label}. For a package on npm, use npm:{label}. For a repository, use \
                 git:HOST/PATH."
            )
        }
        Source::Local(path) if is_script(&label) => folder::read_script(path)?,
        Source::Npm(package) => npm::read(package, context).await?,
        Source::Local(path) => Contents::of_one_file(&label, read_plugin(path)?)?,
        Source::Download(address) => {
            let client = http::Client::new(&address.full, &label)?;
            let response = client.send(client.get(address.full.clone())).await?;
            Contents::of_one_file(&label, client.body(response, MAX_PLUGIN_BYTES, context.report).await?)?
        }
        Source::Git(repository) => git::read(repository, store::scratch(context.places)?.path(), context).await?,
        Source::Oci(image) => oci::read(image, context).await?,
    };
    contents.read_listing(&label)?;
    if !contents.scripts.is_empty() {
        npm::add_dependencies(&label, &mut contents, context).await?;
    }
    if contents.files.is_empty() {
        let skipped = contents.skipped.first().map(|first| format!(" Skipped: {first}.")).unwrap_or_default();
        fail!(
            "{label} contains nothing to install. A package has built .wasm components at its root, in plugins/ or in \
             extensions/, or has extensions for pi, skills/, prompts/, agents/ or themes/.{skipped}"
        );
    }
    Ok(contents)
}
