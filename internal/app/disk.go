package app

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/provideriac/provider-iac/internal/exec/workdir"
)

// minDisk catches a size whose unit was left out or mistyped, as in 8 or 500m.
const minDisk = 16 << 20

// A byteSize is a flag that is written as a Kubernetes quantity.
type byteSize int64

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *byteSize) UnmarshalText(text []byte) error {
	quantity, err := resource.ParseQuantity(string(text))
	if err != nil {
		return fmt.Errorf("%q is not a size such as 512Mi or 8Gi", text)
	}
	*s = byteSize(quantity.Value())
	return nil
}

func (o *Options) diskLimits() *workdir.Limits {
	return &workdir.Limits{RunBytes: int64(o.MaxRunDisk), WorkDirBytes: int64(o.WorkDirSize)}
}
