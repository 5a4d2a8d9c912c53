package survey

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
)

type files = map[string]string

// write makes a folder whose root module is app. A content that starts with -> makes a symlink.
func write(t *testing.T, content files) string {
	t.Helper()
	root := filepath.Join(t.TempDir(), "app")
	for name, text := range content {
		path := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, isLink := strings.CutPrefix(text, "->"); err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(text), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func try(t *testing.T, content files, o Options, env ...string) (*Survey, error) {
	t.Helper()
	o.Dir, o.Getenv = write(t, content), func(name string) string {
		if i := slices.Index(env, name); i >= 0 {
			return env[i+1]
		}
		return ""
	}
	return Read(o)
}

func read(t *testing.T, content files, o Options, env ...string) *Survey {
	t.Helper()
	s, err := try(t, content, o, env...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

const privateKey = "-----BEGIN OPENSSH PRIVATE KEY-----\nbm90IGEga2V5LCBvbmx5IGl0cyBzaGFwZQ\n"

func TestWhichFilesAreTaken(t *testing.T) {
	// A file that should be imported has "take" in its path. A file that is needed but should be left out
	// has "miss".
	for name, tc := range map[string]struct {
		main       string
		more       files
		include    []string
		entrypoint string
	}{
		"each kind of configuration": {more: files{"take.tf": "", "take.tofu": "", "take2.tf.json": "{}", "sub/x.tf": "", "x.tftest.hcl": "", ".hidden.tf": ""}},
		"a path through locals, variables and tfvars": {
			main: "variable \"v\" { default = \"no\" }\nlocals {\n p = format(\"%s/%s.txt\", path.module, var.v)\n x = file(local.p)\n}",
			more: files{"terraform.tfvars": `v = "take"`, "take.txt": "", "no.txt": ""},
		},
		"a path that a caller gives": {
			main: "module \"m\" {\n source = \"./take\"\n p = \"take.txt\"\n}",
			more: files{"take/main.tf": "variable \"p\" {}\nlocals { x = file(\"${path.module}/${var.p}\") }", "take/take.txt": "", "other.txt": ""},
		},
		"a fileset": {
			main: `locals { x = [for f in fileset("${path.module}/d", "**/*.{yml,yaml}") : file("d/${f}")] }`,
			more: files{"d/take.yml": "", "d/e/take.yaml": "", "d/no.txt": ""},
		},
		"all that an unknown path may be": {
			main: `locals { x = file("d/${data.a.b.c}.json") }`,
			more: files{"d/take.json": "", "d/e/take.json": "", "d/no.txt": "", "no.json": ""},
		},
		"all that is not ignored or secret, for a wholly unknown path": {
			main: `locals { x = file(data.a.b.c) }`,
			more: files{"take.txt": "", ".terraformignore": ".terraformignore\nbuild/\n", "build/a": "", ".env": "", "a.pem": privateKey, ".terraform/x": "", ".git/x": "", "a.tfvars": ""},
		},
		"a script, and what it names": {
			main: "resource \"a\" \"b\" {\n provisioner \"local-exec\" { command = \"python3 '${path.module}/my dir/take.py' --in=take.csv\" }\n}",
			more: files{"my dir/take.py": "import take_too", "my dir/take_too.py": "", "my dir/no.py": "", "take.csv": ""},
		},
		"a folder that is packed": {
			main: "data \"archive_file\" \"a\" {\n source_dir = \"take\"\n output_path = \"a.zip\"\n description = \"see no.txt\"\n}",
			more: files{"take/a": "", "take/b/c": "", "a.zip": "PK", "no.txt": ""},
		},
		"not a folder that only shares a name": {main: `locals { name = "test" }`, more: files{"test/a": ""}},
		"what is above the folder": {
			main:       "module \"m\" { source = \"../take\" }\nlocals { x = file(\"../app/take.txt\") }",
			more:       files{"../take/main.tf": "", "take.txt": "", "../other/main.tf": ""},
			entrypoint: "app",
		},
		"not all above it, for a mention": {main: `locals { a = "../${data.a.b.c}" }`, more: files{"../no.txt": ""}},
		"what a link leads to":            {more: files{"take.tf": "->../common.tf", "../common.tf": ""}},
		"not what is ignored, secret or binary, although it is read": {
			main: `locals { x = [file("miss.txt"), file("miss.key"), file("miss.json"), filebase64("miss.zip"), file("miss.csv"), file("miss.link")] }`,
			more: files{
				".gitignore": "miss.txt\nmiss_override.tf", "miss.txt": "", "miss_override.tf": "", "miss.key": "", "miss.link": "->miss.txt",
				"miss.json": `{"private_key": "` + strings.ReplaceAll(privateKey, "\n", `\n`) + `"}`, "miss.zip": "PK\x00", "miss.csv": "caf\xe9",
			},
		},
		"what is named with --include": {
			more:    files{".gitignore": "d/", "d/take.key": "", "d/no": "", "take/a": ""},
			include: []string{"d/take.key", "take"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			content, taken, missed := files{"main.tf": tc.main}, []string{"main.tf"}, []string{}
			maps.Copy(content, tc.more)
			for name := range tc.more {
				if strings.Contains(name, "take") {
					taken = append(taken, name)
				} else if strings.Contains(name, "miss") {
					missed = append(missed, name)
				}
			}
			s := read(t, content, Options{Include: tc.include})
			equal(t, "taken", slices.Sorted(maps.Keys(s.Files)), slices.Sorted(slices.Values(taken)))
			var needed []string
			for _, l := range s.Left {
				if l.Needed {
					needed = append(needed, l.Path)
				}
			}
			equal(t, "missed", needed, slices.Sorted(slices.Values(missed)))
			equal(t, "entrypoint", s.Entrypoint, tc.entrypoint)
		})
	}
}

func TestWithARemoteModuleOnlyMissingFilesAreInlined(t *testing.T) {
	s := read(t, files{"main.tf": "", "b_override.tf": "", LockFile: "", ".gitignore": "*_override.tf\n.terraform*"}, Options{Remote: true, Include: []string{"b_override.tf"}})
	equal(t, "taken", slices.Sorted(maps.Keys(s.Files)), []string{LockFile, "b_override.tf"})
}

func TestWithARemoteModuleTheLockFileIsInlinedUnlessItIsCommitted(t *testing.T) {
	if testing.Short() {
		t.Skip("needs git")
	}
	dir := write(t, files{"main.tf": "", LockFile: "# first\n"})
	git := func(args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "git", append([]string{"-c", "user.name=t", "-c", "user.email=t@example.com"}, args...)...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + t.TempDir()}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	expect := func(when string, want bool, include ...string) {
		t.Helper()
		s, err := Read(Options{Dir: dir, Remote: true, Include: include, Getenv: func(string) string { return "" }})
		if err != nil {
			t.Fatal(err)
		}
		listed := slices.ContainsFunc(s.Left, func(l Left) bool { return l.Path == LockFile })
		equal(t, when+": taken, and listed as left", []bool{s.Files[LockFile] != "", listed}, []bool{want, !want})
	}
	expect("with no repository", true)
	git("init")
	expect("untracked", true)
	git("add", ".")
	git("commit", "-m", "First")
	expect("committed", false)
	expect("with --include", true, LockFile)
	if err := os.WriteFile(filepath.Join(dir, LockFile), []byte("# changed\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	expect("changed", true)
}

func state(lineage string) string {
	return "{\n" + `"version": 4, "terraform_version": "1.15.5", "lineage": "` + lineage + `", "resources": [{"mode": "managed", "instances": [{}]}]}`
}

func TestWhichStateIsTaken(t *testing.T) {
	const moved = "terraform {\n backend \"local\" {\n path = \"../s.json\"\n workspace_dir = \"w\"\n}\n}"
	for want, tc := range map[string]struct {
		main    string
		more    files
		options Options
		env     []string
	}{
		"terraform.tfstate":                       {},
		"terraform.tfstate.d/a/terraform.tfstate": {more: files{".terraform/environment": "a"}},
		"terraform.tfstate.d/b/terraform.tfstate": {more: files{".terraform/environment": "a"}, env: []string{"TF_WORKSPACE", "b"}},
		"../s.json":             {main: moved},
		"w/a/terraform.tfstate": {main: moved, options: Options{Workspace: "a"}},
		"given.json": {
			main: "terraform {\n backend \"local\" {}\n}", env: []string{"TF_DATA_DIR", "data"},
			more: files{"data/terraform.tfstate": `{"backend": {"type": "local", "config": {"path": "given.json", "workspace_dir": null}}}`},
		},
	} {
		content := files{"main.tf": tc.main, ".gitignore": "*.tfstate*\n*.json", "terraform.tfstate": state("other"), want: "\ufeff" + state("it")}
		maps.Copy(content, tc.more)
		s := read(t, content, tc.options, tc.env...)
		equal(t, "the state", []string{s.State.Path, string(s.State.Content)}, []string{want, state("it")})
	}
}

func TestAPartialBackendIsCompletedWithoutItsSecrets(t *testing.T) {
	content := files{
		"main.tf":                      "terraform {\n backend \"s3\" {\n bucket = \"b\"\n key = \"weak\"\n}\n}",
		".terraform/terraform.tfstate": `{"backend": {"type": "s3", "config": {"bucket": "b", "key": "k", "secret_key": "s", "profile": null, "endpoints": {"s3": "e"}}}}`,
		"prod.hcl":                     "key = \"file\"\r\ntoken = \"t\"",
	}
	s := read(t, content, Options{})
	equal(t, "from init", append(s.BackendSecrets, s.Files[s.BackendFile]), []string{"secret_key", "endpoints = { \"s3\" : \"e\" }\nkey       = \"k\"\n"})
	s = read(t, content, Options{BackendConfig: []string{"prod.hcl", "acl=a"}})
	equal(t, "from flags", append(s.BackendSecrets, s.Files[s.BackendFile]), []string{"token", "acl = \"a\"\nkey = \"file\"\n"})
}

func TestWhichEngineIsKept(t *testing.T) {
	lock := func(host string) string { return "provider \"" + host + "/hashicorp/local\" {}\n" }
	for name, tc := range map[string]struct {
		more        files
		given, want v1beta1.EngineName
	}{
		"with no sign":          {want: v1beta1.EngineOpenTofu},
		"the lock's host":       {more: files{LockFile: lock("registry.terraform.io"), "a.tofu": ""}, want: v1beta1.EngineTerraform},
		"the lock's header":     {more: files{LockFile: "# by \"tofu init\".\r\n" + lock("registry.terraform.io")}, want: v1beta1.EngineOpenTofu},
		"the state's layout":    {more: files{stateFile: state("a")}, want: v1beta1.EngineTerraform},
		"the state's providers": {more: files{stateFile: strings.Replace(state("a"), `"mode"`, `"provider": "provider[\"registry.opentofu.org/a/b\"]", "mode"`, 1)}, want: v1beta1.EngineOpenTofu},
		"the flag":              {more: files{LockFile: lock("registry.opentofu.org")}, given: v1beta1.EngineTerraform, want: v1beta1.EngineTerraform},
	} {
		content := files{"main.tf": ""}
		maps.Copy(content, tc.more)
		equal(t, name, read(t, content, Options{Engine: tc.given}).Engine, tc.want)
	}
}

func TestAFolderThatCannotBeImportedSaysWhy(t *testing.T) {
	const s3 = "terraform {\n backend \"s3\" {}\n}"
	for want, content := range map[string]files{
		"has no .tf":                   {"README.md": ""},
		"ignored by .gitignore":        {"main.tf": "", ".gitignore": "*"},
		"main.tf:2":                    {"main.tf": "\nlocals {"},
		"holds a private key":          {"main.tf": "locals {\n a = <<E\n" + privateKey + "E\n}"},
		"there is no folder gone":      {"main.tf": `module "m" { source = "./gone" }`},
		"only on this machine":         {"main.tf": `module "m" { source = "/modules/m" }`},
		"terraform.tfvars:1":           {"main.tf": "", "terraform.tfvars": "a = b"},
		"the variables are over":       {"main.tf": "", "terraform.tfvars": "#" + strings.Repeat("a", maxVariables)},
		"--module":                     {"main.tf": `locals { a = file("a") }`, "a": strings.Repeat("<", MaxInline/5)},
		"declared in b_override.tf":    {"main.tf": "", "b_override.tf": s3, ".gitignore": "*_override.tf"},
		"for a gcs backend":            {"main.tf": s3, ".terraform/terraform.tfstate": `{"backend": {"type": "gcs"}}`},
		"the workspace a is selected":  {"main.tf": "", ".terraform/environment": "a"},
		"the state is locked":          {"main.tf": "", ".terraform.tfstate.lock.info": "{}"},
		"and its backup has resources": {"main.tf": "", stateFile: "", stateFile + ".backup": state("a")},
	} {
		if _, err := try(t, content, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestWhatTheUserIsToldOf(t *testing.T) {
	s := read(t, files{"main.tf": `
variable "unset" {}
variable "shell" { default = 1 }
provider "aws" { secret_key = "abc" }
module "vpc" { source = "git::https://me:pw@git.example.com/vpc.git?ref=v1" }
resource "aws_key_pair" "a" { public_key = file(pathexpand("~/.ssh/id_rsa.pub")) }
`}, Options{}, "TF_VAR_shell", "2")
	equal(t, "the lists", [][]string{s.Unset, s.InShell, s.Modules, s.Providers, s.Outside},
		[][]string{{"unset"}, {"shell"}, {"git::https://git.example.com/vpc.git?ref=v1"}, {"aws"}, {"~/.ssh/id_rsa.pub"}})
	if warnings := strings.Join(s.Warnings, "\n"); !strings.Contains(warnings, "main.tf:4: secret_key looks like a secret") {
		t.Error(warnings)
	}
}

func FuzzConfiguration(f *testing.F) {
	f.Add("locals {\n a = [for x in local.a : file(format(\"%s\", x))]\n}\nmodule \"m\" { source = \"./\" }", false)
	f.Add(`{"locals": {"a": "${join(\"/\", [\"a\"])}"}, "module": 1}`, true)
	f.Fuzz(func(t *testing.T, text string, isJSON bool) {
		if strings.Contains(text, "..") || strings.Contains(text, `\`+"u") || strings.HasPrefix(text, "->") {
			return // It could lead out of the test's folder.
		}
		name := map[bool]string{false: "main.tf", true: "main.tf.json"}[isJSON]
		if s, err := try(t, files{name: text}, Options{}); err == nil && len(s.Files) != 1 {
			t.Errorf("taken: %v", s.Files)
		}
	})
}
