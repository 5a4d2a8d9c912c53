package main

import (
	"context"

	tf "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// A server6 speaks protocol 6. Any call that the test does not need panics on the nil embedded interface.
type server6 struct{ tf.ProviderServer }

func encode6(o object) *tf.DynamicValue { return new(must(tf.NewDynamicValue(objectType, o.value()))) }

func (server6) GetProviderSchema(context.Context, *tf.GetProviderSchemaRequest) (*tf.GetProviderSchemaResponse, error) {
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

func (server6) GetResourceIdentitySchemas(context.Context, *tf.GetResourceIdentitySchemasRequest) (*tf.GetResourceIdentitySchemasResponse, error) {
	return &tf.GetResourceIdentitySchemasResponse{}, nil
}

func (server6) ValidateProviderConfig(context.Context, *tf.ValidateProviderConfigRequest) (*tf.ValidateProviderConfigResponse, error) {
	return &tf.ValidateProviderConfigResponse{}, nil
}

func (server6) ValidateResourceConfig(context.Context, *tf.ValidateResourceConfigRequest) (*tf.ValidateResourceConfigResponse, error) {
	return &tf.ValidateResourceConfigResponse{}, nil
}

func (server6) ConfigureProvider(context.Context, *tf.ConfigureProviderRequest) (*tf.ConfigureProviderResponse, error) {
	return &tf.ConfigureProviderResponse{}, nil
}

func (server6) StopProvider(context.Context, *tf.StopProviderRequest) (*tf.StopProviderResponse, error) {
	return &tf.StopProviderResponse{}, nil
}

func (server6) UpgradeResourceState(_ context.Context, req *tf.UpgradeResourceStateRequest) (*tf.UpgradeResourceStateResponse, error) {
	return &tf.UpgradeResourceStateResponse{UpgradedState: encode6(decode(req.RawState))}, nil
}

func (server6) ReadResource(_ context.Context, req *tf.ReadResourceRequest) (*tf.ReadResourceResponse, error) {
	return &tf.ReadResourceResponse{NewState: encode6(read(decode(req.CurrentState)))}, nil
}

func (server6) PlanResourceChange(_ context.Context, req *tf.PlanResourceChangeRequest) (*tf.PlanResourceChangeResponse, error) {
	return &tf.PlanResourceChangeResponse{PlannedState: encode6(plan(decode(req.PriorState), decode(req.ProposedNewState))), RequiresReplace: replacedBy}, nil
}

func (server6) ApplyResourceChange(_ context.Context, req *tf.ApplyResourceChangeRequest) (*tf.ApplyResourceChangeResponse, error) {
	return &tf.ApplyResourceChangeResponse{NewState: encode6(apply(decode(req.PriorState), decode(req.PlannedState)))}, nil
}
