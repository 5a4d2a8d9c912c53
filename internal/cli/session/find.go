package session

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/restmapper"

	"github.com/provideriac/provider-iac/internal/cli/view"
)

func (s *Session) finder() (*view.Finder, error) {
	c, namespace, err := s.Connect()
	if err != nil {
		return nil, err
	}
	return &view.Finder{Client: c, Mapping: s.mapping, Namespace: namespace, NamespaceGiven: s.NamespaceGiven(), ProviderNamespace: s.ProviderNamespace}, nil
}

// Find is FindAll for an argument that must name exactly one Workspace.
func (s *Session) Find(ctx context.Context, arg string) (*view.Target, error) {
	targets, err := s.FindAll(ctx, arg)
	if err != nil {
		return nil, err
	}
	if len(targets) > 1 {
		return nil, view.Ambiguous(arg, targets)
	}
	return targets[0], nil
}

// FindAll returns the Workspaces that a command's argument names. There is at least one.
func (s *Session) FindAll(ctx context.Context, arg string) ([]*view.Target, error) {
	name, err := view.ParseName(arg)
	if err != nil {
		return nil, err
	}
	finder, err := s.finder()
	if err != nil {
		return nil, err
	}
	return finder.Find(ctx, name)
}

// List returns the Workspaces of a namespace. An empty namespace means all namespaces.
func (s *Session) List(ctx context.Context, namespace string) ([]*view.Target, error) {
	finder, err := s.finder()
	if err != nil {
		return nil, err
	}
	return finder.List(ctx, namespace)
}

// mapping resolves a kind in any spelling that kubectl accepts, including short names.
func (s *Session) mapping(kind string) (*meta.RESTMapping, error) {
	config, err := s.restConfig()
	if err != nil {
		return nil, err
	}
	live, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	cached := memory.NewMemCacheClient(live)
	mapper := restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(cached), cached, func(text string) { s.Warnf("%s", text) })
	var found schema.GroupVersionKind
	versioned, resource := schema.ParseResourceArg(strings.ToLower(kind))
	if versioned != nil {
		found, _ = mapper.KindFor(*versioned)
	}
	if found.Empty() {
		found, err = mapper.KindFor(resource.WithVersion(""))
	}
	if meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("the server has no resource type %q", kind)
	}
	if err != nil {
		return nil, err
	}
	return mapper.RESTMapping(found.GroupKind(), found.Version)
}
