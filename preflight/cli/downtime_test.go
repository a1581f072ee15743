package cli

import (
	"slices"
	"testing"
)

func TestEachWorkloadHasItsOwnDowntime(t *testing.T) {
	c := running()
	c.AddDeployment("shop", "ads", []string{"worker-1"})
	args := []string{"check", "--checks", "workload-downtime", "--fail-on", "warning", "--from", write(t, "old.json", c.JSON())}
	before := run(t, append(args, "-o", "json")...).want(t, statusBlocked)
	want := []string{"warning workload-downtime db", "warning workload-downtime guard", "warning workload-downtime ads"}
	if got := regressions(before.report(t)); !slices.Equal(got, want) {
		t.Errorf("got %q, want the stateful one and the webhook's first: %q", got, want)
	}

	const one = `waivers: [{check: workload-downtime, object: {name: ads}, reason: Nobody minds.}]`
	const all = `waivers: [{check: workload-downtime, reason: The shop is closed.}]`
	run(t, append(args, "--config", write(t, "c.yaml", []byte(one)))...).want(t, statusBlocked, "(2 warnings)")
	run(t, append(args, "--config", write(t, "c.yaml", []byte(all)))...).want(t, statusGo)

	c.AddDeployment("shop", "mail", []string{"worker-2"})
	after := run(t, "check", "--checks", "workload-downtime", "--from", write(t, "new.json", c.JSON()), "-o", "json")
	run(t, "diff", write(t, "a.json", []byte(before.out)), write(t, "b.json", []byte(after.out))).want(t, statusGo, "1 new", "shop/mail")
}

func TestPossibleStallsAreCountedAndGated(t *testing.T) {
	c := shop("worker-1", "worker-2")
	c.SetUnready(c.Pod("cart-1"), 0, "")
	args := []string{"check", "--checks", "pdb-headroom,drain-rehearsal", "--from", write(t, "c.json", c.JSON())}
	run(t, args...).want(t, statusGo, "GO: no blocker found (1 warning, of which 1 possible stall)")
	run(t, append(args, "--fail-on", "stall")...).want(t, statusBlocked, "GO:", "--fail-on stall refuses it")
	run(t, "check", "--from", write(t, "c.json", running().JSON()), "--assume-empty", "pdb", "--fail-on", "stall").
		want(t, statusGo, "WARNING")
}
