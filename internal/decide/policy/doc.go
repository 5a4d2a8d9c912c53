// Package policy decides whether a tenant may run some inputs. It does no I/O.
// Nothing is allowed unless a grant covers it, and a bad pattern grants nothing.
//
// # Module patterns
//
// ** alone matches any module. Any other pattern is written like an address. Its
// kind, host, port, path, folder and ref are each normalised and matched on their
// own. Only * and ** are special: * stays within a segment of a path or a label
// of a host, and ** crosses them.
//
// A pattern is of the kind that it would be as an address. Two forms may not tell:
//
//   - host/path is for git repositories and registry modules alike, unless it has
//     the very shape host/namespace/name/system, or ?ref= or ?version= decides.
//   - A URL that ends neither in .git nor like an archive is for git repositories
//     and HTTP addresses alike. Its wildcards do not reach the paths where forges
//     serve downloads, since those may hold a pull request's code. With ?ref=, or
//     on github.com, gitlab.com or bitbucket.org, its wildcards are for git alone.
//
// The prefixes git:: and https:: leave no doubt.
//
// HTTPS and SSH are one address, and so are the two public registries, and S3's
// spellings of an object. http:// and git:// match only themselves. No wildcard
// matches what servers read in different ways, such as an encoded slash.
//
// With no //folder a pattern allows any. //a is that folder alone, //a/** is that
// and those beneath it, and //. is the top.
//
// With no ?ref= a pattern allows the repository's own branches, tags and commits.
// ?ref=v1.* allows a branch or a tag, and ?ref=refs/tags/v1.* only an address that
// says it is a tag. Other refs must be spelled out, as in ?ref=refs/pull/*/head.
// Registry and S3 patterns take ?version=, and OCI patterns ?tag= or ?digest=.
//
// An HTTP address must have the pattern's query, unless that is ?*. A pattern's
// checksum must be the address's too.
//
// # Provider patterns
//
// They are [host/]namespace/type, in any letter case. With no host they are for the
// public registries, but ** alone matches any provider.
package policy
