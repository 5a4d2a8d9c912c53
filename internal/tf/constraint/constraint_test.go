package constraint

import (
	"strings"
	"testing"

	"github.com/hashicorp/go-version"
)

func TestSet(t *testing.T) {
	cases := []struct{ text, normal, allowed, refused string }{
		{"", "", "0.1.0", "1.0.0-rc1"},
		{"=1.2", "1.2.0", "1.2.0", "1.2.1 1.2.0+a"},
		{"~> 1", "~> 1.0", "1.0.0 1.9.0", "0.9.0 2.0.0"},
		{"~>1.2", "~> 1.2", "1.2.0 1.10.0", "1.1.9 2.0.0 1.3.0-rc1"},
		{"~> 1.2.3", "~> 1.2.3", "1.2.3 1.2.10", "1.2.2 1.3.0"},
		{"< 10, , >2, != 3.1, > 2.0", "> 2.0.0, != 3.1.0, < 10.0.0", "2.0.1 9.0.0", "2.0.0 3.1.0 10.0.0"},
		{"<= 1, ~> 1.0, ~> 1.0.0, 1, >= 1", ">= 1.0.0, 1.0.0, ~> 1.0.0, ~> 1.0, <= 1.0.0", "1.0.0", "1.0.1"},
		{"2.0.0-rc1, >= 1", ">= 1.0.0, 2.0.0-rc1", "2.0.0-rc1", "2.0.0"},
		{">= 2.0.0-rc1", ">= 2.0.0-rc1", "2.0.0", "2.0.0-rc2"},
	}
	for _, c := range cases {
		set, err := Parse(c.text)
		if err != nil || set.String() != c.normal {
			t.Errorf("Parse(%q) = %q, %v, want %q", c.text, set, err, c.normal)
		}
		for want, versions := range map[bool]string{true: c.allowed, false: c.refused} {
			for v := range strings.FieldsSeq(versions) {
				if set.Allows(version.Must(version.NewSemver(v))) != want {
					t.Errorf("%q allows %s: want %t", c.text, v, want)
				}
			}
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, text := range []string{"latest", "1.2.3.4", "=> 1", "1.*", ">= 1 < 2", "99999999999999999999"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) gave no error", text)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("~> 1.2, != 1.3.0-rc.1+a, 2")
	f.Fuzz(func(t *testing.T, text string) {
		set, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(set.String()); err != nil || again.String() != set.String() {
			t.Errorf("the normal form %q became %q, %v", set, again, err)
		}
	})
}
