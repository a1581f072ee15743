package checks

import (
	"slices"
	"strings"
	"testing"

	"github.com/shakedown-k8s/shakedown/preflight/internal/check"
	"github.com/shakedown-k8s/shakedown/preflight/internal/checks/stalls"
)

func TestEveryCauseHasOneOwner(t *testing.T) {
	all := All()
	if err := stalls.Validate(all); err != nil {
		t.Fatal(err)
	}
	i := slices.IndexFunc(all, func(c *check.Check) bool { return c.ID == "pdb-overlap" })
	for name, broken := range map[string][]*check.Check{
		"no owner":   slices.Delete(slices.Clone(all), i, i+1),
		"two owners": append(slices.Clone(all), all[i]),
	} {
		if err := stalls.Validate(broken); err == nil || !strings.Contains(err.Error(), "overlap") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
