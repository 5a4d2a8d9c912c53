package proxy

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

	// costly questions can take a large provider seconds.
	costly bool
}

// The two protocols give some methods different names, but no name two meanings.
var methods = map[string]method{
	"GetSchema":                       {role: getSchema},
	"GetProviderSchema":               {role: getSchema},
	"GetResourceIdentitySchemas":      {role: getIdentities},
	"Stop":                            {role: stop},
	"StopProvider":                    {role: stop},
	"CallFunction":                    {role: callFunction},
	"GetFunctions":                    {role: question, diagnostics: 2},
	"PrepareProviderConfig":           {role: question, diagnostics: 2, costly: true},
	"ValidateProviderConfig":          {role: question, diagnostics: 2, costly: true},
	"ValidateResourceTypeConfig":      {role: question, diagnostics: 1},
	"ValidateResourceConfig":          {role: question, diagnostics: 1},
	"ValidateDataSourceConfig":        {role: question, diagnostics: 1},
	"ValidateDataResourceConfig":      {role: question, diagnostics: 1},
	"ValidateEphemeralResourceConfig": {role: question, diagnostics: 1},
	"ValidateListResourceConfig":      {role: question, diagnostics: 1},
	"ValidateActionConfig":            {role: question, diagnostics: 1},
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
