package workdir

import (
	"fmt"

	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// Limits say how much of the disk runs may take.
type Limits struct {
	// RunBytes is the most that one run may hold.
	RunBytes int64

	// WorkDirBytes is the most that the whole work folder may hold, where the file system does not
	// show that, as with the sizeLimit of an emptyDir. 0 means that there is no such limit.
	WorkDirBytes int64
}

const (
	// maxRunFiles is the most files and folders that one run may hold.
	maxRunFiles = 500_000

	// A run of up to smallRunBytes and smallRunFiles is never the reason for a full disk.
	smallRunBytes, smallRunFiles = 8 << 20, 1000

	// bigRunBytes is enough for the largest source, the copies of the largest state, and providers.
	bigRunBytes = 4 << 30
)

func (l Limits) fixed() Space { return Space{l.RunBytes, maxRunFiles} }

// forRun returns the limit for a run that holds some space already. A run may take half of the room
// that there would be without it. However many runs do so, some room is always left.
func (l Limits) forRun(used Space, v Volume) Space {
	room := v.Free.plus(used)
	// The reserve is not counted as room, unless ordinary runs could not work without it.
	room.Bytes = max(room.Bytes-v.Reserve, min(room.Bytes, 2*bigRunBytes))
	return room.over(2).atLeast(Space{smallRunBytes, smallRunFiles}).atMost(l.fixed())
}

// exceeded returns the error of a run that was stopped because it held more than its limit.
func (l Limits) exceeded(used, limit Space) error {
	const stopped = "The run was stopped, and its folder deleted, because it "
	switch {
	case used.Bytes > l.RunBytes:
		return run.Failedf(reason.DiskLimitExceeded, stopped+"took more than %s of disk. Have the module write less, or raise the provider's --max-run-disk.", mebibytes(l.RunBytes))
	case used.Files > maxRunFiles:
		return run.Failedf(reason.DiskLimitExceeded, stopped+"held more than %d files, or folders more than %d deep. Have the module write fewer, or run it as a Job.", maxRunFiles, maxDepth)
	}
	amount := mebibytes(limit.Bytes) + " of disk"
	if used.Bytes <= limit.Bytes {
		amount = fmt.Sprintf("%d files", limit.Files)
	}
	return run.Failedf(reason.DiskLimitExceeded, stopped+"took more than %s, which is half of the room in the provider's work folder. Have the module write less, or give the provider a larger workVolume.", amount)
}

// exceededInHostPaths is exceeded for a run whose files are in its config's hostPaths. The provider
// does not delete those, so each retry would take more of the disk.
func exceededInHostPaths(limit Space) error {
	return run.Blockedf(reason.DiskLimitExceeded, "The run was stopped because it wrote more than %s to its config's hostPaths, which are on the volume of the provider's work folder. "+
		"Delete what it wrote there. Then have the module write less, or mount another volume for the hostPaths.", mebibytes(limit.Bytes))
}

func mebibytes(n int64) string { return fmt.Sprintf("%d MiB", n>>20) }
