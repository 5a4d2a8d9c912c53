package config

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A sparingManager hands crossplane-runtime a sparingClient.
type sparingManager struct{ ctrl.Manager }

func (m sparingManager) GetClient() client.Client { return sparingClient{m.Manager.GetClient()} }

// A sparingClient writes finalizers alone. The runtime writes the whole object to
// change them, which drops the empty values of a spec that Git owns.
type sparingClient struct{ client.Client }

func (c sparingClient) Update(ctx context.Context, obj client.Object, _ ...client.UpdateOption) error {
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
