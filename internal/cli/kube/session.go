// Package kube is what kubectl-iac's commands share: kubectl's flags and habits, the
// terminal, and the ways to find a Workspace and to ask the provider for something.
package kube

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/kube/scope"
)

// Scheme has the core kinds and both of the provider's groups.
var Scheme = sync.OnceValue(func() *runtime.Scheme {
	s := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(s), scope.AddToScheme(s)); err != nil {
		panic(err)
	}
	return s
})

// A Session is one use of the program. It connects only when a command asks for a client.
type Session struct {
	// Out is for a command's result, and Err for progress, questions and warnings.
	In       io.Reader
	Out, Err io.Writer

	// ProviderNamespace holds the requests that only administrators may make.
	ProviderNamespace string

	// Admin puts all actions there, which frees them from a tenant's limits.
	Admin bool

	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
	client    client.Client
}

// NewSession returns one that uses kubectl's kubeconfig.
func NewSession(in io.Reader, out, errOut io.Writer) *Session {
	return &Session{In: in, Out: out, Err: errOut, rules: clientcmd.NewDefaultClientConfigLoadingRules()}
}

// AddFlags gives a command, and all below it, kubectl's connection flags.
func (s *Session) AddFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(&s.overrides, flags, names)
	flags.StringVar(&s.rules.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "", "Path to the kubeconfig file to use")
	flags.StringVar(&s.ProviderNamespace, "provider-namespace", "crossplane-system", "The namespace that the provider runs in")
	flags.BoolVar(&s.Admin, "admin", false, "Create actions in the provider's namespace, where a tenant's limits do not apply")
}

// Kubeconfig returns the user's, with the flags laid over it.
func (s *Session) Kubeconfig() clientcmd.ClientConfig {
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(s.rules, &s.overrides)
}

// Namespace returns that of -n, or else the context's. It needs no cluster, nor a kubeconfig.
func (s *Session) Namespace() (string, error) {
	namespace, _, err := s.Kubeconfig().Namespace()
	if clientcmd.IsEmptyConfig(err) {
		return corev1.NamespaceDefault, nil
	}
	return namespace, err
}

// NamespaceGiven reports whether -n was.
func (s *Session) NamespaceGiven() bool { return s.overrides.Context.Namespace != "" }

// Config returns how to reach the API server.
func (s *Session) Config() (*rest.Config, error) {
	config, err := s.Kubeconfig().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: set KUBECONFIG, or give --kubeconfig")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	config.QPS, config.Burst = 50, 300
	config.WarningHandler = rest.NewWarningWriter(s.Err, rest.WarningWriterOptions{Deduplicate: true})
	return config, nil
}

// Client returns one with the caller's rights, for the kinds in Scheme and for
// unstructured objects of any kind.
func (s *Session) Client() (client.Client, error) {
	if s.client != nil {
		return s.client, nil
	}
	config, err := s.Config()
	if err != nil {
		return nil, err
	}
	c, err := client.New(config, client.Options{Scheme: Scheme()})
	if err != nil {
		return nil, err
	}
	s.client = client.WithFieldOwner(c, "kubectl-iac")
	return s.client, nil
}

// Connect returns the client and the namespace.
func (s *Session) Connect() (client.Client, string, error) {
	c, err := s.Client()
	if err != nil {
		return nil, "", err
	}
	namespace, err := s.Namespace()
	return c, namespace, err
}
