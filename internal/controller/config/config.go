// Package config keeps a config from being deleted while a Workspace uses it.
package config

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/providerconfig"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cluster "github.com/provideriac/provider-iac/apis/cluster/v1beta1"
	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
)

// Setup adds a controller for each kind of config.
func Setup(mgr ctrl.Manager, events event.Recorder) error {
	for _, c := range []struct {
		group         schema.GroupVersion
		kind          string
		config, usage client.Object
	}{
		{v1beta1.SchemeGroupVersion, v1beta1.ProviderConfigKind, &v1beta1.ProviderConfig{}, &v1beta1.ProviderConfigUsage{}},
		{v1beta1.SchemeGroupVersion, v1beta1.ClusterProviderConfigKind, &v1beta1.ClusterProviderConfig{}, &v1beta1.ProviderConfigUsage{}},
		{cluster.SchemeGroupVersion, v1beta1.ProviderConfigKind, &cluster.ProviderConfig{}, &cluster.ProviderConfigUsage{}},
	} {
		name := providerconfig.ControllerName(c.group.WithKind(c.kind).GroupKind().String())
		r := providerconfig.NewReconciler(finalizerManager{mgr}, resource.ProviderConfigKinds{
			Config:    c.group.WithKind(c.kind),
			Usage:     c.group.WithKind(v1beta1.ProviderConfigUsageKind),
			UsageList: c.group.WithKind(v1beta1.ProviderConfigUsageKind + "List"),
		}, providerconfig.WithLogger(logging.NewLogrLogger(mgr.GetLogger().WithName(name))), providerconfig.WithRecorder(events))

		if err := ctrl.NewControllerManagedBy(mgr).Named(name).For(c.config).
			Watches(c.usage, &resource.EnqueueRequestForProviderConfig{Kind: c.kind}).
			Complete(r); err != nil {
			return err
		}
	}
	return nil
}
