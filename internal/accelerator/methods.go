package accelerator

import (
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	shutdownMethod = "/plugin.GRPCController/Shutdown"
	stdioMethod    = "/plugin.GRPCStdio/StreamStdio"
	brokerMethod   = "/plugin.GRPCBroker/StartStream"
)

// A role is what a method means to the proxy.
type role int

const (
	// stateful is every method that is not named here. Configuring is one.
	stateful role = iota
	getSchema
	getIdentities
	stop
	callFunction

	// A question has the same answer each time, until the provider is configured.
	question
)

type method struct {
	role role

	// diagnostics is the field of a question's reply that holds them.
	diagnostics protowire.Number
}

// The two protocols give some methods different names, but no name two meanings.
var methods = map[string]method{
	"GetSchema":                       {role: getSchema},
	"GetProviderSchema":               {role: getSchema},
	"GetResourceIdentitySchemas":      {role: getIdentities},
	"Stop":                            {role: stop},
	"StopProvider":                    {role: stop},
	"CallFunction":                    {role: callFunction},
	"GetFunctions":                    {question, 2},
	"PrepareProviderConfig":           {question, 2},
	"ValidateProviderConfig":          {question, 2},
	"ValidateResourceTypeConfig":      {question, 1},
	"ValidateResourceConfig":          {question, 1},
	"ValidateDataSourceConfig":        {question, 1},
	"ValidateDataResourceConfig":      {question, 1},
	"ValidateEphemeralResourceConfig": {question, 1},
	"ValidateListResourceConfig":      {question, 1},
	"ValidateActionConfig":            {question, 1},
}

func service(protocol int) string {
	if protocol == 5 {
		return "/tfplugin5.Provider/"
	}
	return "/tfplugin6.Provider/"
}

func schemaMethod(protocol int) string {
	if protocol == 5 {
		return service(protocol) + "GetSchema"
	}
	return service(protocol) + "GetProviderSchema"
}

func methodOf(protocol int, fullName string) method {
	return methods[strings.TrimPrefix(fullName, service(protocol))]
}
