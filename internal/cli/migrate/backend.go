package migrate

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/tf/engine"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// The backend types that need special treatment.
const (
	backendLocal      = "local"
	backendKubernetes = "kubernetes"
	backendCloud      = "cloud"
)

// A backend is what is known of the old object's backend. An empty Type means that none was found.
type backend struct {
	engine.Backend

	// partial is true if the backend has further settings that the command cannot read.
	partial bool
}

func newBackend(backendType string) backend {
	return backend{Backend: engine.Backend{Type: backendType, Config: map[string]json.RawMessage{}}}
}

func (b *backend) set(name, value string) {
	b.Config[name], _ = json.Marshal(value) //nolint:errchkjson // A string.
}

// declare reads the backend block of a file of Terraform code, if there is one.
func (b *backend) declare(name, text string, isJSON bool) error {
	var body hcl.Body
	if isJSON {
		file, diags := hcljson.Parse(tfconfig.Text([]byte(text)), name)
		if diags.HasErrors() {
			return diags
		}
		body = file.Body
	} else {
		var err error
		if body, err = tfconfig.ParseHCL(name, []byte(text)); err != nil {
			return err
		}
	}
	for _, terraform := range blocks(body, hcl.BlockHeaderSchema{Type: "terraform"}) {
		for _, block := range blocks(terraform.Body, hcl.BlockHeaderSchema{Type: "backend", LabelNames: []string{"type"}}, hcl.BlockHeaderSchema{Type: backendCloud}) {
			*b = newBackend(append(block.Labels, backendCloud)[0])
			b.take(block.Body)
		}
	}
	return nil
}

func blocks(body hcl.Body, types ...hcl.BlockHeaderSchema) hcl.Blocks {
	content, _, _ := body.PartialContent(&hcl.BodySchema{Blocks: types})
	return content.Blocks
}

// take adds the settings in body that are constants. Any other setting makes the backend partial.
func (b *backend) take(body hcl.Body) {
	attributes, diags := body.JustAttributes()
	b.partial = b.partial || diags.HasErrors()
	for name, attribute := range attributes {
		value, diags := attribute.Expr.Value(nil)
		text, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
		if diags.HasErrors() || err != nil {
			b.partial = true
			continue
		}
		b.Config[name] = text
	}
}

// takeFile adds a file of settings.
func (b *backend) takeFile(text string) {
	if body, err := tfconfig.ParseHCL("backendFile", []byte(text)); err == nil {
		b.take(body)
	} else {
		b.partial = true
	}
}

// takeArgs adds the settings of -backend-config, and returns the other flags.
func (b *backend) takeArgs(args []string) (others []string) {
	for _, flag := range groupFlags(args) {
		name, value, _ := strings.Cut(strings.Join(flag, "="), "=")
		if strings.TrimLeft(name, "-") != "backend-config" {
			others = append(others, flag...)
		} else if key, value, ok := strings.Cut(value, "="); ok {
			b.set(strings.TrimSpace(key), value)
		} else {
			b.partial = true
		}
	}
	return others
}

// takeEnv adds the kubernetes backend's defaults from the environment.
func (b *backend) takeEnv(env []v1beta1.EnvVar) {
	for _, v := range slices.Backward(env) {
		setting := map[string]string{"KUBE_NAMESPACE": "namespace", "KUBE_IN_CLUSTER_CONFIG": "in_cluster_config"}[v.Name]
		switch {
		case b.Type != backendKubernetes || setting == "" || b.Setting(setting) != "":
		case v.Value == "":
			b.partial = true
		default:
			b.set(setting, v.Value)
		}
	}
}

// inCluster reports whether the state is in a Secret that the old operator reached with its own
// ServiceAccount.
func (b *backend) inCluster() bool {
	on, _ := strconv.ParseBool(b.Setting("in_cluster_config"))
	return b.Type == backendKubernetes && on
}

// secret returns the namespace and name of the kubernetes backend's Secret.
func (b *backend) secret(workspace string) (namespace, name string) {
	return cmp.Or(b.Setting("namespace"), "default"), "tfstate-" + workspace + "-" + b.Setting("secret_suffix")
}

// field returns the backend as the field of a provider config. Only a namespace's own config may get it,
// since a shared config would prefix the workspace's name with the tenant.
func (b *backend) field() (*v1beta1.Backend, error) {
	field := &v1beta1.Backend{Type: b.Type}
	if len(b.Config) == 0 {
		return field, nil
	}
	settings, err := json.Marshal(b.Config)
	field.Config = &runtime.RawExtension{Raw: settings}
	return field, err
}

func (b *backend) clone() backend {
	c := *b
	c.Config = maps.Clone(b.Config)
	return c
}

// withoutBackend removes the backend block from HCL, and the terraform block too if it held nothing else.
func withoutBackend(text string) string {
	text = string(tfconfig.Text([]byte(text)))
	body, err := tfconfig.ParseHCL("configuration", []byte(text))
	if err != nil {
		return text
	}
	for _, terraform := range body.Blocks {
		i := slices.IndexFunc(terraform.Body.Blocks, func(b *hclsyntax.Block) bool { return b.Type == "backend" })
		if terraform.Type != "terraform" || i < 0 {
			continue
		}
		cut := terraform.Body.Blocks[i].Range()
		if len(terraform.Body.Blocks)+len(terraform.Body.Attributes) == 1 {
			cut = terraform.Range()
		}
		text = strings.TrimRight(text[:cut.Start.Byte], " \t") + strings.TrimLeft(text[cut.End.Byte:], "\r\n")
		text = strings.TrimSpace(text)
		if text != "" {
			text += "\n"
		}
		break
	}
	return text
}
