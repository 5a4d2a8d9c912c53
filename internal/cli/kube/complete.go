package kube

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// CompleteWorkspace completes a command's first argument: the names of Workspaces, or
// after kind/ those of that kind.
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
	return Starting(names, typed)
}

// Names returns those of a kind's objects, or none if they cannot be listed.
func (s *Session) Names(ctx context.Context, kind, namespace string) []string {
	c, err := s.Client()
	if err != nil {
		return nil
	}
	mapping, err := s.Mapping(kind)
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

// Starting returns as completions the names that start with what was typed.
func Starting(names []string, typed string) ([]string, cobra.ShellCompDirective) {
	var matches []string
	for _, name := range names {
		if strings.HasPrefix(name, typed) {
			matches = append(matches, name)
		}
	}
	return matches, cobra.ShellCompDirectiveNoFileComp
}
