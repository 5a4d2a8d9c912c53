// Package policy decides whether a tenant may run a Workspace's inputs. It does no I/O. Nothing is
// allowed unless a grant covers it, and a bad pattern grants nothing. A refusal is an error of the
// class run.Refused, whose reason names what the grant lacks.
//
// For returns a tenant's grants, and Set.Check checks the inputs before a run. CheckRoot,
// CheckNested and CheckRequirements check what the run then finds in the code.
//
// # Module patterns
//
// ** alone matches any module. Any other pattern is written like an address. Its kind, host, port,
// path, folder and ref are each normalised and matched separately. Only * and ** are special: *
// stays within a segment of a path or a label of a host, and ** crosses them.
//
// A pattern has the kind that it would have as an address. Start it with git:: or https:: to make
// that certain, because two forms are ambiguous:
//
//   - host/path matches both git repositories and registry modules, unless it has exactly the
//     shape host/namespace/name/system, or ?ref= or ?version= decides.
//   - A URL that ends neither in .git nor in an archive's extension matches both git repositories
//     and HTTP addresses. Its wildcards do not match the paths where forges serve downloads, which
//     may hold a pull request's code. With ?ref=, or on github.com, gitlab.com or bitbucket.org,
//     its wildcards match only git repositories.
//
// HTTPS and SSH count as the same address. So do the two public registries, and the several ways to
// write an S3 object. http:// and git:// match only themselves. No wildcard matches text that
// servers read in different ways, such as an encoded slash.
//
// A pattern with no //folder allows any folder. //a allows only that folder, //a/** also allows the
// folders beneath it, and //. allows only the top.
//
// A pattern with no ?ref= allows the repository's own branches, tags and commits. ?ref=v1.* allows
// a branch or a tag, and ?ref=refs/tags/v1.* allows only an address that says it is a tag. Other
// refs must be spelled out, as in ?ref=refs/pull/*/head. Registry and S3 patterns take ?version=,
// and OCI patterns take ?tag= or ?digest=.
//
// An HTTP address must have the same query as the pattern, unless the pattern ends in ?*. If the
// pattern has a checksum, the address must have the same checksum.
//
// # Provider patterns
//
// A provider pattern is [host/]namespace/type, in any letter case. With no host it matches the
// public registries. ** alone matches any provider.
package policy
