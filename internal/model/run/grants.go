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

	// Previews is as written. TenantCode allows them too.
	Previews bool `json:"Previews,omitempty"`

	RequireJob bool `json:"RequireJob,omitempty"`
}

// Grants are what a run may load. The zero value allows nothing.
type Grants struct {
	// Tenant is the namespace that they are for.
	Tenant string `json:"Tenant"`

	// Root are those that each cover the root module, the config, the environment
	// and all the tenant code that shows in the inputs.
	Root []Grant `json:"Root"`

	// Nested are all that fit the tenant and the config.
	Nested []Grant `json:"Nested"`
}

// Requirements is what some code brings with it that a grant has to cover. It is part of
// the store's format, and holds no logins.
type Requirements struct {
	// Root is the root module, with the version and the folder that it came to.
	Root *address.Address `json:"root,omitempty"`

	// Modules are the remote ones at any depth.
	Modules []NestedModule `json:"modules,omitempty"`

	// Providers are the full addresses of those that the code declares, and Strays
	// of those that only a state from elsewhere names.
	Providers          []string `json:"providers,omitempty"`
	StateOnlyProviders []string `json:"strays,omitempty"`

	// TenantCode names what only a run can tell to be such, as in "a changed source
	// for provider aws".
	TenantCode []string `json:"tenantCode,omitempty"`
}

// A NestedModule is one that the code calls.
type NestedModule struct {
	// Key is the path of calls to it, as in network.subnets.
	Key string `json:"key"`

	// Address is nil for a kind of source that only the engine can fetch.
	Address *address.Address `json:"address,omitempty"`
}
