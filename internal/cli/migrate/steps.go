package migrate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/provideriac/provider-iac/internal/cli/kube"
)

// A step is one of those that retire the old object.
type step struct {
	text     string
	commands []string
}

// A shell writes commands that go to the cluster that this one went to.
type shell struct {
	// connection are the flags that choose the cluster, and flags those of migrate
	// that the next call has to repeat.
	connection, flags []string
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func (s shell) kubectl(namespace string, args ...string) string {
	if namespace != "" {
		args = slices.Concat(args, []string{"-n", namespace})
	}
	line := []string{"kubectl"}
	for _, word := range slices.Concat(args, s.connection) {
		line = append(line, quote(word))
	}
	return strings.Join(line, " ")
}

func (s shell) patch(namespace, name, patch string) string {
	return s.kubectl(namespace, "patch", name, "--type=merge", "-p", patch)
}

// A retirement has what differs between peers, mostly as merge patches.
type retirement struct {
	// stop keeps the old controller from applying, and changes nothing that is converted.
	stop string

	// disarm keeps a deletion from destroying the resources, or the outputs.
	disarm string

	// release lets a stopped controller finish a deletion.
	release string
}

func (k kind) retirement() retirement {
	switch k.peer {
	case tofuController:
		return retirement{
			stop:    `{"spec":{"suspend":true}}`,
			disarm:  `{"spec":{"destroyResourcesOnDeletion":false,"writeOutputsToSecret":null}}`,
			release: `{"spec":{"suspend":false}}`,
		}
	case reconciler:
		// It cannot be paused.
		return retirement{
			stop:   `{"metadata":{"annotations":{"` + manualApply + `":null}},"spec":{"autoApply":false}}`,
			disarm: `{"spec":{"destroy":"skip"}}`,
		}
	default:
		r := retirement{
			stop:    `{"metadata":{"annotations":{"crossplane.io/paused":"true"}}}`,
			disarm:  `{"spec":{"managementPolicies":["Observe"]}}`,
			release: `{"metadata":{"annotations":{"crossplane.io/paused":null}}}`,
		}
		if !k.namespaced {
			r.disarm = `{"spec":{"deletionPolicy":"Orphan","managementPolicies":["Observe"]}}`
		}
		return r
	}
}

const manualApply = "tf-reconcile.lego.com/manual-apply"

// stopped reports whether an object has been through the first step.
func (k kind) stopped(obj *unstructured.Unstructured) bool {
	switch k.peer {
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

func (m *migration) stopCommand(s shell) string {
	return s.patch(m.meta.Namespace, kubectlName(m.old), m.kind.retirement().stop)
}

// steps returns what is left to do, in the only safe order.
func (m *migration) steps(s shell, created bool) []step {
	r, namespace, old := m.kind.retirement(), m.meta.Namespace, kubectlName(m.old)
	name := (&kube.Target{Key: m.key()}).String()
	steps := m.suspension(s)
	add := func(text string, commands ...string) { steps = append(steps, step{text, commands}) }

	if !created || !m.route.copies() {
		add("Stop the old controller, and let a run that is under way end.", m.stopCommand(s))
	}
	if !created {
		steps = append(steps, m.creation(s)...)
	}
	add("Keep the old object from destroying anything when it is deleted.", s.patch(namespace, old, r.disarm))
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
	steps = append(steps, m.deletion(s))
	if m.automatic && !slices.Equal(m.policies, xpv2.ManagementPolicies{xpv2.ManagementActionObserve}) {
		add("If you wish, apply without Approvals again.", s.patch(namespace, kube.Ref(m.workspace()), `{"spec":{"forProvider":{"approvalPolicy":"Auto"}}}`))
	}
	return steps
}

// suspension stops whatever would undo the other steps.
func (m *migration) suspension(s shell) []step {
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

func (m *migration) deletion(s shell) step {
	const again = "Make the old object harmless again, in case a sync has undone that. "
	r, namespace, old := m.kind.retirement(), m.meta.Namespace, kubectlName(m.old)
	disarm := s.patch(namespace, old, r.disarm)
	if r.release == "" {
		return step{again + "Then delete it.", []string{disarm, s.kubectl(namespace, "delete", old)}}
	}
	return step{
		again + "Then delete it, and let its controller finish that.",
		[]string{disarm, s.kubectl(namespace, "delete", old, "--wait=false"), s.patch(namespace, old, r.release)},
	}
}

func (m *migration) creation(s shell) []step {
	args := slices.Concat([]string{"iac", "migrate", kubectlName(m.old), "--create"}, s.flags)
	if m.ownName {
		args = append(args, "--own-name")
	}
	switch {
	case m.route == fromFile && m.state == nil:
		file := m.meta.Name + ".tfstate"
		fetch := step{text: "Save the state as " + file + "."}
		if m.stateFile != "" {
			fetch = step{"Copy the state from the old controller's pod, before anything restarts that.", []string{m.fetchCommand(s) + " > " + file}}
		}
		return []step{fetch, {"Create the Workspace with that state.", []string{s.kubectl(m.meta.Namespace, append(args, "--state", file)...)}}}
	case m.route == fromFile:
		return []step{m.fetchAgain(s), {"Create the Workspace with that state.", []string{s.kubectl(m.meta.Namespace, args...)}}}
	case m.route.copies():
		return []step{{"Create the Workspace, and copy the state. If you have applied the manifests, this only copies the state.", []string{s.kubectl(m.meta.Namespace, args...)}}}
	}
	return []step{{"Apply the manifests, or create them like this.", []string{s.kubectl(m.meta.Namespace, args...)}}}
}

// fetchAgain keeps the file until the fetch has worked, since it may be the only copy.
func (m *migration) fetchAgain(s shell) step {
	fetch := step{text: "Fetch the state again, into " + m.state.file + ". A run may have changed it before the old controller stopped."}
	if m.stateFile != "" {
		fresh := quote(m.state.file + ".new")
		fetch.commands = []string{m.fetchCommand(s) + " > " + fresh + " && mv " + fresh + " " + quote(m.state.file)}
	}
	return fetch
}

// fetchCommand leaves what is in capitals to the reader.
func (m *migration) fetchCommand(s shell) string {
	return s.kubectl("NAMESPACE", "exec", "POD") + " -- cat " + quote(m.stateFile)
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
