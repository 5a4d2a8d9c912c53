package run

import (
	"github.com/provideriac/provider-iac/internal/model/address"
)

// A Grant is a ModulePolicy, or a namespace's annotations. Its lists hold patterns.
type Grant struct {
	// Name is for messages, as in "ModulePolicy curated".
	Name string `json:"Name"`

	Modules []string `json:"Modules"`
	Configs []string `json:"Configs"`
	Env     []string `json:"Env"`

	// Providers is nil where the modules may declare whichever they like.
	Providers []string `json:"Providers"`

	TenantCode bool `json:"TenantCode"`

	// Previews is the policy's allowPreviews. TenantCode allows previews too.
	Previews bool `json:"Previews,omitempty"`

	RequireJob bool `json:"RequireJob,omitempty"`
}

// Grants say what a run may load. The zero value allows nothing. A record stores a digest of
// their JSON, so the JSON names must not change.
type Grants struct {
	// Tenant is the namespace that the grants are for.
	Tenant string `json:"Tenant"`

	// Root lists the grants that each cover the root module, the config, the environment
	// and all the tenant code that shows in the inputs.
	Root []Grant `json:"Root"`

	// Nested lists all grants that fit the tenant and the config. Any of them may cover a nested module.
	Nested []Grant `json:"Nested"`
}

// Requirements list the modules, providers and tenant code that some code needs a grant for. They
// are part of the store's format, and hold no logins.
type Requirements struct {
	// Root is the root module, with the version and the folder that its address resolved to.
	Root *address.Address `json:"root,omitempty"`

	// Modules lists the remote modules that are called, at any depth.
	Modules []NestedModule `json:"modules,omitempty"`

	// Providers lists the full addresses of the providers that the code declares.
	// StateOnlyProviders lists those that only an imported or adopted state names.
	Providers          []string `json:"providers,omitempty"`
	StateOnlyProviders []string `json:"strays,omitempty"`

	// TenantCode names the tenant code that only a run can detect, as in "a changed source
	// for provider aws".
	TenantCode []string `json:"tenantCode,omitempty"`
}

// A NestedModule is a module that the code calls.
type NestedModule struct {
	// Key is the path of calls to it, as in network.subnets.
	Key string `json:"key"`

	// Address is nil for a kind of source that only the engine can fetch.
	Address *address.Address `json:"address,omitempty"`
}
