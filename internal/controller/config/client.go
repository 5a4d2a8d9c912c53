package config

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A finalizerManager gives crossplane-runtime a finalizerClient.
type finalizerManager struct{ ctrl.Manager }

func (m finalizerManager) GetClient() client.Client { return finalizerClient{m.Manager.GetClient()} }

// A finalizerClient turns each Update into a patch of the finalizers. crossplane-runtime updates
// the whole object to change them, which drops empty values from a spec that Git owns.
type finalizerClient struct{ client.Client }

func (c finalizerClient) Update(ctx context.Context, obj client.Object, _ ...client.UpdateOption) error {
	type metadata struct {
		ResourceVersion string   `json:"resourceVersion"`
		Finalizers      []string `json:"finalizers"`
	}
	patch, err := json.Marshal(map[string]metadata{"metadata": {obj.GetResourceVersion(), obj.GetFinalizers()}})
	if err != nil {
		return err
	}
	return c.Patch(ctx, obj, client.RawPatch(types.MergePatchType, patch))
}
