package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	tf "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

var (
	fileSchema = schemaOf(optional("content"), computed("label"), optional("needs"), &tf.SchemaAttribute{Name: "path", Type: tftypes.String, Required: true})
	pathSchema = schemaOf(optional("path"))
)

func identityOf(file object) *tf.ResourceIdentityData {
	if file == nil {
		return nil
	}
	return &tf.ResourceIdentityData{IdentityData: encode(pathSchema, object{"path": file["path"]})}
}

func (*server) GetResourceIdentitySchemas(context.Context, *tf.GetResourceIdentitySchemasRequest) (*tf.GetResourceIdentitySchemasResponse, error) {
	identity := &tf.ResourceIdentitySchema{IdentityAttributes: []*tf.ResourceIdentitySchemaAttribute{{Name: "path", Type: tftypes.String, RequiredForImport: true}}}
	res := &tf.GetResourceIdentitySchemasResponse{IdentitySchemas: map[string]*tf.ResourceIdentitySchema{"six_file": identity, "six_note": identity}}
	if on("SIX_EXTRA") {
		res.IdentitySchemas["six_extra"] = identity
	}
	return res, nil
}

func checkNeeds(o object) []*tf.Diagnostic {
	if name := stringOf(o["needs"]); name != "" {
		if content, _ := os.ReadFile(name); string(content) != "ok" {
			return failure("The file " + name + " is not ok")
		}
	}
	return nil
}

func (*server) ValidateResourceConfig(_ context.Context, req *tf.ValidateResourceConfigRequest) (*tf.ValidateResourceConfigResponse, error) {
	note("validate-resource")
	if req.TypeName == objectType {
		return &tf.ValidateResourceConfigResponse{}, nil
	}
	file := decode(fileSchema, req.Config)
	diagnostics := checkNeeds(file)
	if stringOf(file["content"]) == "warn" {
		diagnostics = append(diagnostics, warning("The content is doubtful")...)
	}
	return &tf.ValidateResourceConfigResponse{Diagnostics: diagnostics}, nil
}

func (*server) UpgradeResourceState(_ context.Context, req *tf.UpgradeResourceStateRequest) (*tf.UpgradeResourceStateResponse, error) {
	schema := fileSchema
	if req.TypeName == objectType {
		schema = objectSchema
	}
	return &tf.UpgradeResourceStateResponse{UpgradedState: encode(schema, decode(schema, &tf.DynamicValue{JSON: req.RawState.JSON}))}, nil
}

func (*server) UpgradeResourceIdentity(_ context.Context, req *tf.UpgradeResourceIdentityRequest) (*tf.UpgradeResourceIdentityResponse, error) {
	return &tf.UpgradeResourceIdentityResponse{UpgradedIdentity: identityOf(decode(pathSchema, &tf.DynamicValue{JSON: req.RawIdentity.JSON}))}, nil
}

func (*server) MoveResourceState(_ context.Context, req *tf.MoveResourceStateRequest) (*tf.MoveResourceStateResponse, error) {
	file := decode(fileSchema, &tf.DynamicValue{JSON: req.SourceState.JSON})
	return &tf.MoveResourceStateResponse{TargetState: encode(fileSchema, file), TargetIdentity: identityOf(file)}, nil
}

func (s *server) ImportResourceState(_ context.Context, req *tf.ImportResourceStateRequest) (*tf.ImportResourceStateResponse, error) {
	null := tftypes.NewValue(tftypes.String, nil)
	file := object{"path": text(req.ID), "label": s.label, "content": null, "needs": null}
	return &tf.ImportResourceStateResponse{ImportedResources: []*tf.ImportedResource{
		{TypeName: req.TypeName, State: encode(fileSchema, file), Identity: identityOf(file)},
	}}, nil
}

func (*server) ReadResource(_ context.Context, req *tf.ReadResourceRequest) (*tf.ReadResourceResponse, error) {
	if req.TypeName == objectType {
		return readObject(req), nil
	}
	file := decode(fileSchema, req.CurrentState)
	res := &tf.ReadResourceResponse{NewState: encode(fileSchema, nil), NewIdentity: identityOf(file)}
	if content, err := os.ReadFile(stringOf(file["path"])); err == nil {
		file["content"] = text(string(content))
		res.NewState = encode(fileSchema, file)
	}
	return res, nil
}

func (s *server) PlanResourceChange(_ context.Context, req *tf.PlanResourceChangeRequest) (*tf.PlanResourceChangeResponse, error) {
	if req.TypeName == objectType {
		return planObject(req), nil
	}
	file := decode(fileSchema, req.ProposedNewState)
	if file != nil {
		file["label"] = s.label
	}
	return &tf.PlanResourceChangeResponse{
		PlannedState:    encode(fileSchema, file),
		PlannedIdentity: identityOf(file),
		RequiresReplace: []*tftypes.AttributePath{tftypes.NewAttributePath().WithAttributeName("path")},
	}, nil
}

func (*server) ApplyResourceChange(ctx context.Context, req *tf.ApplyResourceChangeRequest) (*tf.ApplyResourceChangeResponse, error) {
	if req.TypeName == objectType {
		return applyObject(ctx, req), nil
	}
	file := decode(fileSchema, req.PlannedState)
	if file == nil {
		return &tf.ApplyResourceChangeResponse{NewState: req.PlannedState}, os.Remove(stringOf(decode(fileSchema, req.PriorState)["path"]))
	}
	content := stringOf(file["content"])
	switch content {
	case "crash":
		panic("six was told to crash")
	case "hang":
		note("hang")
		<-ctx.Done()
	case "print":
		fmt.Fprint(os.Stdout, strings.Repeat("x", 1<<20))
	}
	return &tf.ApplyResourceChangeResponse{NewState: req.PlannedState, NewIdentity: identityOf(file)}, os.WriteFile(stringOf(file["path"]), []byte(content), 0o600)
}
