// Package config keeps a config from being deleted while a Workspace uses it.
package config

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/providerconfig"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
)

// Setup adds a controller for each kind of config.
func Setup(mgr ctrl.Manager, events event.Recorder) error {
	for kind, config := range map[string]client.Object{
		v1beta1.ProviderConfigKind:        &v1beta1.ProviderConfig{},
		v1beta1.ClusterProviderConfigKind: &v1beta1.ClusterProviderConfig{},
	} {
		name := providerconfig.ControllerName(kind)
		r := providerconfig.NewReconciler(mgr, resource.ProviderConfigKinds{
			Config:    v1beta1.SchemeGroupVersion.WithKind(kind),
			Usage:     v1beta1.SchemeGroupVersion.WithKind(v1beta1.ProviderConfigUsageKind),
			UsageList: v1beta1.SchemeGroupVersion.WithKind(v1beta1.ProviderConfigUsageKind + "List"),
		}, providerconfig.WithLogger(logging.NewLogrLogger(mgr.GetLogger().WithName(name))), providerconfig.WithRecorder(events))

		if err := ctrl.NewControllerManagedBy(mgr).Named(name).For(config).
			Watches(&v1beta1.ProviderConfigUsage{}, &resource.EnqueueRequestForProviderConfig{Kind: kind}).
			Complete(r); err != nil {
			return err
		}
	}
	return nil
}
