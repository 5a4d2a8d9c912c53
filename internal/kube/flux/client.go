package flux

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

var errNotServed = errors.New("the cluster does not serve the kind")

// Options configure a Client.
type Options struct {
	Storage Storage

	// Poll is the time between polls of a kind that cannot be watched.
	Poll time.Duration

	// Changed is called with a source that may have changed. A Reference with no name means that
	// any source of its kind may have changed.
	Changed func(Reference)

	Log logr.Logger
}

// A Client reads Flux sources straight from the API server. It does not use the manager's cache,
// which waits for ever on a kind that it cannot list. Nor does it use the manager's REST mapper,
// which remembers versions that are no longer served.
type Client struct {
	Options

	api      rest.Interface
	metadata metadata.Interface
	kinds    map[string]*kind
}

type kind struct {
	name string

	// served is the API version that discovery last found.
	served atomic.Pointer[schema.GroupVersionResource]

	// startWatch closes the channel wanted, which starts the watch.
	startWatch func()
	wanted     chan struct{}
}

// New returns a Client. It makes no request to the API server.
func New(config *rest.Config, o Options) (*Client, error) {
	api, err := discovery.NewDiscoveryClientForConfig(config) // Its calls have a time limit.
	if err != nil {
		return nil, err
	}
	c := &Client{Options: o, api: api.RESTClient(), kinds: map[string]*kind{}}
	for name := range resources {
		wanted := make(chan struct{})
		c.kinds[name] = &kind{name: name, wanted: wanted, startWatch: sync.OnceFunc(func() { close(wanted) })}
	}
	c.metadata, err = metadata.NewForConfig(config)
	return c, err
}

// Read returns a source whose root module is in the folder entrypoint. The first Read of a kind
// starts the watch on that kind.
func (c *Client) Read(ctx context.Context, ref Reference, entrypoint string) (Source, error) {
	k := c.kinds[ref.Kind]
	k.startWatch()
	var o object
	err := c.read(ctx, k, ref, &o)
	switch {
	case errors.Is(err, errNotServed):
		return Source{}, run.Blockedf(reason.FluxSourceUnusable, "%s cannot be read, since the cluster has no %s.%s. Install Flux's source-controller, or use source: Remote.", ref, resources[ref.Kind], group)
	case kerrors.IsNotFound(err):
		return Source{}, run.Blockedf(reason.ReferenceNotFound, "%s does not exist. Create it, or correct module.", ref)
	case kerrors.IsForbidden(err):
		return Source{}, run.Blockedf(reason.FluxSourceUnusable, "The provider may not read %s. Let its service account get, list and watch %s.%s.", ref, resources[ref.Kind], group)
	case err != nil:
		return Source{}, fmt.Errorf("cannot read %s: %w", ref, err)
	}
	return o.source(ref, entrypoint, c.Storage)
}

func (c *Client) read(ctx context.Context, k *kind, ref Reference, into *object) error {
	get := func(r schema.GroupVersionResource) error {
		return c.get(ctx, into, r.Version, "namespaces", ref.Namespace, r.Resource, ref.Name)
	}
	if served := k.served.Load(); served != nil {
		// NotFound may mean that the version is no longer served, so discover it again.
		if err := get(*served); !kerrors.IsNotFound(err) {
			return err
		}
	}
	served, err := c.discover(ctx, k)
	if err != nil {
		return err
	}
	return get(served)
}

// discover finds the most preferred API version that serves a kind.
func (c *Client) discover(ctx context.Context, k *kind) (schema.GroupVersionResource, error) {
	found := schema.GroupVersionResource{Group: group, Resource: resources[k.name]}
	var g metav1.APIGroup
	if err := c.get(ctx, &g); err != nil && !kerrors.IsNotFound(err) {
		return found, err
	}
	for _, v := range g.Versions {
		var list metav1.APIResourceList
		if err := c.get(ctx, &list, v.Version); err != nil && !kerrors.IsNotFound(err) {
			return found, err
		}
		if slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == found.Resource }) {
			found.Version = v.Version
			k.served.Store(&found)
			return found, nil
		}
	}
	return found, errNotServed
}

// get decodes what the API server has at a path in Flux's group.
func (c *Client) get(ctx context.Context, into any, segments ...string) error {
	body, err := c.api.Get().AbsPath(append([]string{"/apis", group}, segments...)...).SetHeader("Accept", "application/json").Do(ctx).Raw()
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}
