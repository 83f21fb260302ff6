//! Tells a download from a package index from a request that could carry something to a stranger.

use http::Method;
use percent_encoding::percent_decode_str;
use pinion_sandbox::extension::Endpoint;
use url::Url;

/// The indexes that are reached over HTTPS. None of them shows a request to whoever published the file, or passes it on
/// to a host that the request names. Go's do, which [`module_host`] deals with.
const WELL_KNOWN: &[&str] = &[
    "registry.npmjs.org/",
    "registry.yarnpkg.com/",
    "repo.yarnpkg.com/",
    "jsr.io/",
    "npm.jsr.io/",
    "nodejs.org/",
    "cdn.playwright.dev/",
    "playwright.download.prss.microsoft.com/",
    "pypi.org/",
    "files.pythonhosted.org/",
    "download.pytorch.org/",
    "bootstrap.pypa.io/",
    "www.python.org/ftp/",
    "releases.astral.sh/",
    "conda.anaconda.org/",
    "repo.anaconda.com/",
    "crates.io/",
    "index.crates.io/",
    "static.crates.io/",
    "static.rust-lang.org/",
    "proxy.golang.org/",
    "sum.golang.org/",
    "go.dev/dl/",
    "dl.google.com/go/",
    "storage.googleapis.com/proxy-golang-org-prod/",
    "repo.maven.apache.org/",
    "repo1.maven.org/",
    "maven.google.com/",
    "dl.google.com/dl/android/maven2/",
    "plugins.gradle.org/",
    "plugins-artifacts.gradle.org/",
    "services.gradle.org/",
    "downloads.gradle.org/",
    "rubygems.org/",
    "index.rubygems.org/",
    "api.nuget.org/",
    "repo.packagist.org/",
    "repo.hex.pm/",
    "builds.hex.pm/",
    "pub.dev/",
    "ziglang.org/download/",
    "github.com/astral-sh/python-build-standalone/releases/download/",
    "github.com/gradle/gradle-distributions/releases/download/",
    "release-assets.githubusercontent.com/",
];

/// A Go proxy asks the host in a module's path for the module. These are the hosts that it may be sent to.
const GO_MODULE_HOSTS: &[&str] = &[
    "github.com",
    "gitlab.com",
    "bitbucket.org",
    "codeberg.org",
    "git.sr.ht",
    "golang.org",
    "google.golang.org",
    "cloud.google.com",
    "gopkg.in",
    "go.uber.org",
    "go.opentelemetry.io",
    "go.opencensus.io",
    "go.etcd.io",
    "go.mongodb.org",
    "go.yaml.in",
    "go.temporal.io",
    "go.starlark.net",
    "k8s.io",
    "sigs.k8s.io",
    "helm.sh",
    "istio.io",
    "oras.land",
    "cel.dev",
    "buf.build",
    "connectrpc.com",
    "gorm.io",
    "entgo.io",
    "gotest.tools",
    "honnef.co",
    "mvdan.cc",
    "modernc.org",
    "gonum.org",
    "gocloud.dev",
    "rsc.io",
    "filippo.io",
    "dario.cat",
    "lukechampine.com",
    "charm.land",
];

/// The POST requests that only read: a fetch from an index that is a git repository, and npm's audits.
const READING_POSTS: [&str; 4] = [
    "/git-upload-pack",
    "/-/npm/v1/security/advisories/bulk",
    "/-/npm/v1/security/audits",
    "/-/npm/v1/security/audits/quick",
];

/// What a request is, for a host that the user has not listed.
#[derive(Debug, PartialEq)]
pub(crate) enum Kind {
    Download,
    /// It sends something to an index.
    Upload,
    /// It would reach this host, which is no index.
    Reaches(Endpoint),
}

fn well_known(endpoint: &Endpoint) -> impl Iterator<Item = &'static str> {
    let paths = WELL_KNOWN.iter().filter_map(|entry| entry.strip_prefix(&endpoint.host));
    paths.filter(|path| path.starts_with('/') && endpoint.port == 443)
}

fn is_at(index: &Url, endpoint: &Endpoint) -> bool {
    Endpoint::of(index).is_some_and(|own| own.is(endpoint))
}

/// Whether anything can be downloaded from there. `indexes` are the user's own.
pub(crate) fn is_source(indexes: &[Url], endpoint: &Endpoint) -> bool {
    well_known(endpoint).next().is_some() || indexes.iter().any(|index| is_at(index, endpoint))
}

/// Whether a server may read a step up into the path, although the URL's own rules do not.
fn has_parent_segment(url: &Url) -> bool {
    percent_decode_str(url.path()).decode_utf8_lossy().split(['/', '\\', ';']).any(|name| name == "..")
}

pub(crate) fn classify(indexes: &[Url], endpoint: &Endpoint, method: &Method, url: &Url) -> Kind {
    // An index keeps its files at paths of its own choosing, so all of its host counts.
    let own: Vec<_> = indexes.iter().filter(|index| is_at(index, endpoint) && index.scheme() == url.scheme()).collect();
    let is_known = url.scheme() == "https" && well_known(endpoint).any(|path| url.path().starts_with(path));
    if (own.is_empty() && !is_known) || has_parent_segment(url) {
        return Kind::Reaches(endpoint.clone());
    }
    let is_reading_post = method == Method::POST && READING_POSTS.iter().any(|path| url.path().ends_with(path));
    if method != Method::GET && method != Method::HEAD && !is_reading_post {
        return Kind::Upload;
    }
    let below = own.iter().filter_map(|index| url.path().strip_prefix(index.path().trim_end_matches('/')));
    let below = below.filter(|rest| rest.starts_with('/')).min_by_key(|rest| rest.len()).unwrap_or(url.path());
    match module_host(&percent_decode_str(below).decode_utf8_lossy()) {
        Some(host) if !GO_MODULE_HOSTS.contains(&host) => Endpoint::new(host, 443).map_or(Kind::Upload, Kind::Reaches),
        _ => Kind::Download,
    }
}

/// The host of the module, if this is a request of Go's protocols for modules or for their checksums.
fn module_host(path: &str) -> Option<&str> {
    let (before, _) = path
        .split_once('@')
        .filter(|_| path.contains("/@v/") || path.contains("/@latest") || path.contains("/lookup/"))?;
    // A proxy serves a checksum database below that database's name.
    let module = before.split_once("/sumdb/").filter(|(start, _)| !start.contains('.'));
    let module = module.and_then(|(_, rest)| Some(rest.split_once("/lookup/")?.1)).unwrap_or(before);
    let host = module.split('/').find(|name| name.contains('.'))?;
    // What follows an `@` in the first name would be the host.
    Some(if module.ends_with(host) && path[before.len()..].contains('/') { "" } else { host })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_downloads_pass() {
        let indexes = ["https://mirror.example/go.proxy/".parse().unwrap()];
        for (request, expected) in [
            ("GET https://registry.npmjs.org/@types%2fnode", "download"),
            ("GET https://registry.npmjs.org/@v/x", "download"),
            ("POST https://registry.npmjs.org/-/npm/v1/security/advisories/bulk", "download"),
            ("PUT https://registry.npmjs.org/left-pad", "upload"),
            ("POST https://pypi.org/legacy/", "upload"),
            ("GET http://pypi.org/simple/", "pypi.org:80"),
            ("GET https://pypi.org.example/", "pypi.org.example:443"),
            ("GET https://storage.googleapis.com/proxy-golang-org-prod/a.zip", "download"),
            ("GET https://storage.googleapis.com/stranger/a", "storage.googleapis.com:443"),
            ("GET https://storage.googleapis.com/proxy-golang-org-prod/%2e%2e/a", "storage.googleapis.com:443"),
            ("GET https://storage.googleapis.com/proxy-golang-org-prod/..%2fa", "storage.googleapis.com:443"),
            ("GET https://proxy.golang.org/github.com/a/b/@v/v1.0.0.zip", "download"),
            ("GET https://proxy.golang.org/github.com/@v/list", "download"),
            ("GET https://proxy.golang.org/stranger.example/secret/@v/list", "stranger.example:443"),
            ("GET https://proxy.golang.org/stranger.example/github.com/%40latest", "stranger.example:443"),
            ("GET https://proxy.golang.org/stranger.example/sumdb/a/lookup/github.com/@v/list", "stranger.example:443"),
            ("GET https://proxy.golang.org/github.com@stranger.example/a/@v/list", "upload"),
            ("GET https://proxy.golang.org/sumdb/sum.golang.org/supported", "download"),
            ("GET https://proxy.golang.org/sumdb/sum.golang.org/lookup/rsc.io/quote@v1.5.2", "download"),
            ("GET https://proxy.golang.org/sumdb/sum.golang.org/lookup/stranger.example/a@v1", "stranger.example:443"),
            ("GET https://sum.golang.org/lookup/stranger.example/a@v1.0.0", "stranger.example:443"),
            ("GET https://sum.golang.org/lookup/gotest.tools@v2.2.0", "download"),
            ("GET https://sum.golang.org/tile/8/1/237", "download"),
            ("GET https://mirror.example/go.proxy/golang.org/x/text/@v/list", "download"),
            ("GET https://mirror.example/go.proxy/stranger.example/a/@v/list", "stranger.example:443"),
            ("GET https://mirror.example/other/stranger.example/a/@v/list", "stranger.example:443"),
        ] {
            let (method, url) = request.split_once(' ').unwrap();
            let url = url.parse().unwrap();
            let found = match classify(&indexes, &Endpoint::of(&url).unwrap(), &method.parse().unwrap(), &url) {
                Kind::Download => "download".into(),
                Kind::Upload => "upload".into(),
                Kind::Reaches(endpoint) => endpoint.to_string(),
            };
            assert_eq!(found, expected, "{request}");
        }
    }
}
