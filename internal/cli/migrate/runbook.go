package migrate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/provideriac/provider-iac/internal/cli/printer"
	"github.com/provideriac/provider-iac/internal/cli/view"
)

// A runbook writes the steps that the user has to take to finish a migration.
type runbook struct {
	m     *migration
	shell shell
}

// A step is one instruction of a runbook.
type step struct {
	text     string
	commands []string
}

// A shell writes kubectl commands for the same cluster that this command used.
type shell struct {
	// connection has the flags that choose the cluster. flags has the flags of migrate that a later call
	// has to repeat.
	connection, flags []string
}

func (s shell) kubectl(namespace string, args ...string) string {
	if namespace != "" {
		args = slices.Concat(args, []string{"-n", namespace})
	}
	line := []string{"kubectl"}
	for _, word := range slices.Concat(args, s.connection) {
		line = append(line, printer.ShellQuote(word))
	}
	return strings.Join(line, " ")
}

func (s shell) patch(namespace, name, patch string) string {
	return s.kubectl(namespace, "patch", name, "--type=merge", "-p", patch)
}

// A retirement has the merge patches that retire an old object. They differ between operators.
type retirement struct {
	// stop keeps the old controller from applying. It changes no field that is converted.
	stop string

	// orphan keeps the deletion of the old object from destroying the resources or the outputs.
	orphan string

	// release lets a stopped controller finish a deletion.
	release string
}

func (k kind) retirement() retirement {
	switch k.operator {
	case tofuController:
		return retirement{
			stop:    `{"spec":{"suspend":true}}`,
			orphan:  `{"spec":{"destroyResourcesOnDeletion":false,"writeOutputsToSecret":null}}`,
			release: `{"spec":{"suspend":false}}`,
		}
	case reconciler:
		// kube-tf-reconciler cannot be paused.
		return retirement{
			stop:   `{"metadata":{"annotations":{"` + manualApply + `":null}},"spec":{"autoApply":false}}`,
			orphan: `{"spec":{"destroy":"skip"}}`,
		}
	default:
		r := retirement{
			stop:    `{"metadata":{"annotations":{"crossplane.io/paused":"true"}}}`,
			orphan:  `{"spec":{"managementPolicies":["Observe"]}}`,
			release: `{"metadata":{"annotations":{"crossplane.io/paused":null}}}`,
		}
		if !k.namespaced {
			r.orphan = `{"spec":{"deletionPolicy":"Orphan","managementPolicies":["Observe"]}}`
		}
		return r
	}
}

const manualApply = "tf-reconcile.lego.com/manual-apply"

// stopped reports whether an old object has had the stop patch.
func (k kind) stopped(obj *unstructured.Unstructured) bool {
	switch k.operator {
	case tofuController:
		suspended, _, _ := unstructured.NestedBool(obj.Object, "spec", "suspend")
		return suspended
	case reconciler:
		automatic, _, _ := unstructured.NestedBool(obj.Object, "spec", "autoApply")
		_, requested := obj.GetAnnotations()[manualApply]
		return !automatic && !requested
	default:
		return meta.IsPaused(obj)
	}
}

func (b runbook) stopCommand() string {
	return b.shell.patch(b.m.meta.Namespace, kubectlName(b.m.old), b.m.kind.retirement().stop)
}

// steps returns what is left to do, in the only safe order.
func (b runbook) steps(created bool) []step {
	m, s := b.m, b.shell
	r, namespace, old := m.kind.retirement(), m.meta.Namespace, kubectlName(m.old)
	name := (&view.Target{Key: m.key()}).String()
	steps := b.suspension()
	add := func(text string, commands ...string) { steps = append(steps, step{text, commands}) }

	if !created || !m.route.copies() {
		add("Stop the old controller, and let a run that is under way end.", b.stopCommand())
	}
	if !created {
		steps = append(steps, b.creation()...)
	}
	add("Keep the old object from destroying anything when it is deleted.", s.patch(namespace, old, r.orphan))
	if m.outputs != nil && m.kind.hasConfigs() {
		add("Take the connection Secret from the old object, or it goes with it. The Workspace takes it over.",
			s.patch(m.outputs.Namespace, "secret/"+m.outputs.Name, `{"metadata":{"ownerReferences":null}}`))
	}
	start, replacesSecret := "Start the Workspace. Go on only if its plan changes nothing.", m.outputs != nil && !m.kind.hasConfigs()
	if replacesSecret {
		start += " It ends up Blocked by Secret " + m.outputs.Name + " until the next step."
	}
	add(start, s.kubectl(namespace, "iac", "resume", name), s.kubectl(namespace, "iac", "replan", name, "--wait"), s.kubectl(namespace, "iac", "plan", name))
	if replacesSecret {
		add("Delete the old Secret of outputs, whose type cannot be changed. It is written anew at once, without the keys that end in __type.",
			s.kubectl(namespace, "delete", "secret/"+m.outputs.Name, "--ignore-not-found"))
	}
	steps = append(steps, b.deletion())
	if m.automatic && !slices.Equal(m.policies, xpv2.ManagementPolicies{xpv2.ManagementActionObserve}) {
		add("If you wish, apply without Approvals again.", s.patch(namespace, printer.Ref(m.workspace()), `{"spec":{"forProvider":{"approvalPolicy":"Auto"}}}`))
	}
	return steps
}

// suspension returns the steps that stop any tool or owner that would undo the other steps.
func (b runbook) suspension() []step {
	m, s := b.m, b.shell
	const suspend = "Suspend its sync, and take the object out of its source only after the last step."
	var steps []step
	if m.tracked() {
		steps = append(steps, step{text: "A deployment tool manages the old object, and would undo these steps. " + suspend})
	} else if m.fromManifest {
		steps = append(steps, step{text: "If Argo CD, Flux or another tool applies this manifest, it would undo these steps. " + suspend})
	}
	if owner := metav1.GetControllerOf(m.old); owner != nil {
		steps = append(steps, step{
			fmt.Sprintf("%s %s would undo these steps, and make the old object again. Pause it until its Composition, or whatever else drives it, no longer has that object.", owner.Kind, owner.Name),
			[]string{s.kubectl(m.meta.Namespace, "annotate", "--overwrite", ownerName(owner), "crossplane.io/paused=true")},
		})
	}
	return steps
}

func (b runbook) deletion() step {
	m, s := b.m, b.shell
	const again = "Make the old object harmless again, in case a sync has undone that. "
	r, namespace, old := m.kind.retirement(), m.meta.Namespace, kubectlName(m.old)
	orphan := s.patch(namespace, old, r.orphan)
	if r.release == "" {
		return step{again + "Then delete it.", []string{orphan, s.kubectl(namespace, "delete", old)}}
	}
	return step{
		again + "Then delete it, and let its controller finish that.",
		[]string{orphan, s.kubectl(namespace, "delete", old, "--wait=false"), s.patch(namespace, old, r.release)},
	}
}

func (b runbook) creation() []step {
	m, s := b.m, b.shell
	args := slices.Concat([]string{"iac", "migrate", kubectlName(m.old), "--create"}, s.flags)
	if m.ownName {
		args = append(args, "--own-name")
	}
	switch {
	case m.route == fromFile && m.state == nil:
		file := m.meta.Name + ".tfstate"
		fetch := step{text: "Save the state as " + file + "."}
		if m.stateFile != "" {
			fetch = step{"Copy the state from the old controller's pod, before anything restarts that.", []string{b.fetchCommand() + " > " + file}}
		}
		return []step{fetch, {"Create the Workspace with that state.", []string{s.kubectl(m.meta.Namespace, append(args, "--state", file)...)}}}
	case m.route == fromFile:
		return []step{b.fetchAgain(), {"Create the Workspace with that state.", []string{s.kubectl(m.meta.Namespace, args...)}}}
	case m.route.copies():
		return []step{{"Create the Workspace, and copy the state. If you have applied the manifests, this only copies the state.", []string{s.kubectl(m.meta.Namespace, args...)}}}
	}
	return []step{{"Apply the manifests, or create them like this.", []string{s.kubectl(m.meta.Namespace, args...)}}}
}

// fetchAgain returns the step that refreshes the file of --state. The command replaces the file only after
// the fetch has worked, since the file may be the only copy.
func (b runbook) fetchAgain() step {
	m := b.m
	fetch := step{text: "Fetch the state again, into " + m.state.file + ". A run may have changed it before the old controller stopped."}
	if m.stateFile != "" {
		fresh := printer.ShellQuote(m.state.file + ".new")
		fetch.commands = []string{b.fetchCommand() + " > " + fresh + " && mv " + fresh + " " + printer.ShellQuote(m.state.file)}
	}
	return fetch
}

// fetchCommand returns a command that prints the state from the old pod. The user fills in the words in
// capitals.
func (b runbook) fetchCommand() string {
	return b.shell.kubectl("NAMESPACE", "exec", "POD") + " -- cat " + printer.ShellQuote(b.m.stateFile)
}

func ownerName(owner *metav1.OwnerReference) string {
	obj := &unstructured.Unstructured{}
	obj.SetAPIVersion(owner.APIVersion)
	obj.SetKind(owner.Kind)
	obj.SetName(owner.Name)
	return kubectlName(obj)
}

func (m *migration) tracked() bool {
	for _, marks := range []map[string]string{m.old.GetLabels(), m.old.GetAnnotations()} {
		for name := range marks {
			if hasPrefix(name, tracking) {
				return true
			}
		}
	}
	return false
}
