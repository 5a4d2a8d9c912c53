package session

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// CompleteWorkspace completes a command's first argument with the names of Workspaces. After "kind/", it
// offers the names of that kind's objects.
func (s *Session) CompleteWorkspace(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	namespace, err := s.Namespace()
	if len(args) > 0 || err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), time.Minute)
	defer cancel()
	var names []string
	if kind, _, ok := strings.Cut(typed, "/"); ok {
		for _, name := range s.Names(ctx, kind, namespace) {
			names = append(names, kind+"/"+name)
		}
	} else {
		targets, _ := s.List(ctx, namespace)
		for _, t := range targets {
			names = append(names, t.Key.Name)
		}
	}
	return Completions(names, typed)
}

// Names returns the names of a kind's objects, or nil if they cannot be listed.
func (s *Session) Names(ctx context.Context, kind, namespace string) []string {
	c, err := s.Client()
	if err != nil {
		return nil
	}
	mapping, err := s.mapping(kind)
	if err != nil {
		return nil
	}
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(mapping.GroupVersionKind)
	_ = c.List(ctx, list, client.InNamespace(namespace))
	var names []string
	for _, item := range list.Items {
		names = append(names, item.Name)
	}
	return names
}

// Completions returns the names that start with what the user has typed.
func Completions(names []string, typed string) ([]string, cobra.ShellCompDirective) {
	var matches []string
	for _, name := range names {
		if strings.HasPrefix(name, typed) {
			matches = append(matches, name)
		}
	}
	return matches, cobra.ShellCompDirectiveNoFileComp
}
