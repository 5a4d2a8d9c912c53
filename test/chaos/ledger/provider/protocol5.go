package main

import (
	"context"

	tf "github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// A server5 speaks protocol 5. Any call that the test does not need panics on the nil embedded interface.
type server5 struct{ tf.ProviderServer }

func encode5(o object) *tf.DynamicValue { return new(must(tf.NewDynamicValue(objectType, o.value()))) }

func (server5) GetProviderSchema(context.Context, *tf.GetProviderSchemaRequest) (*tf.GetProviderSchemaResponse, error) {
	block := &tf.SchemaBlock{}
	for _, name := range []string{"generation", "id", "ledger", "name", "parent"} {
		block.Attributes = append(block.Attributes, &tf.SchemaAttribute{Name: name, Type: tftypes.String, Computed: name == "id", Optional: name != "id"})
	}
	return &tf.GetProviderSchemaResponse{
		ServerCapabilities: &tf.ServerCapabilities{GetProviderSchemaOptional: true},
		Provider:           &tf.Schema{Block: &tf.SchemaBlock{}},
		ResourceSchemas:    map[string]*tf.Schema{typeName: {Block: block}},
	}, nil
}

func (server5) GetResourceIdentitySchemas(context.Context, *tf.GetResourceIdentitySchemasRequest) (*tf.GetResourceIdentitySchemasResponse, error) {
	return &tf.GetResourceIdentitySchemasResponse{}, nil
}

func (server5) PrepareProviderConfig(_ context.Context, req *tf.PrepareProviderConfigRequest) (*tf.PrepareProviderConfigResponse, error) {
	return &tf.PrepareProviderConfigResponse{PreparedConfig: req.Config}, nil
}

func (server5) ValidateResourceTypeConfig(context.Context, *tf.ValidateResourceTypeConfigRequest) (*tf.ValidateResourceTypeConfigResponse, error) {
	return &tf.ValidateResourceTypeConfigResponse{}, nil
}

func (server5) ConfigureProvider(context.Context, *tf.ConfigureProviderRequest) (*tf.ConfigureProviderResponse, error) {
	return &tf.ConfigureProviderResponse{}, nil
}

func (server5) StopProvider(context.Context, *tf.StopProviderRequest) (*tf.StopProviderResponse, error) {
	return &tf.StopProviderResponse{}, nil
}

func (server5) UpgradeResourceState(_ context.Context, req *tf.UpgradeResourceStateRequest) (*tf.UpgradeResourceStateResponse, error) {
	return &tf.UpgradeResourceStateResponse{UpgradedState: encode5(decode(req.RawState))}, nil
}

func (server5) ReadResource(_ context.Context, req *tf.ReadResourceRequest) (*tf.ReadResourceResponse, error) {
	return &tf.ReadResourceResponse{NewState: encode5(read(decode(req.CurrentState)))}, nil
}

func (server5) PlanResourceChange(_ context.Context, req *tf.PlanResourceChangeRequest) (*tf.PlanResourceChangeResponse, error) {
	return &tf.PlanResourceChangeResponse{PlannedState: encode5(plan(decode(req.PriorState), decode(req.ProposedNewState))), RequiresReplace: replacedBy}, nil
}

func (server5) ApplyResourceChange(_ context.Context, req *tf.ApplyResourceChangeRequest) (*tf.ApplyResourceChangeResponse, error) {
	return &tf.ApplyResourceChangeResponse{NewState: encode5(apply(decode(req.PriorState), decode(req.PlannedState)))}, nil
}
