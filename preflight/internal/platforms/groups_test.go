package platforms_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/platforms"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
)

func describe(hop *upgrade.Hop) []string {
	var lines []string
	for _, g := range hop.Groups {
		lines = append(lines, fmt.Sprintf("%s %s %s %d %v", g.Name, g.Upgrader.Name(), g.Strategy, g.MaxUnavailable, words.Names(g.Nodes)))
	}
	return lines
}

func labelledNodes(version string, byNode ...string) *fixtures.Cluster {
	c := fixtures.New(version)
	for i, label := range byNode {
		key, value, _ := strings.Cut(label, "=")
		c.AddNode(fmt.Sprint("n", i)).Labels[key] = value
	}
	return c
}

func TestNodeGroups(t *testing.T) {
	mixed := labelledNodes("v1.34.3-eks-1",
		"eks.amazonaws.com/nodegroup=core", "karpenter.sh/nodepool=apps", "eks.amazonaws.com/compute-type=fargate", "self=managed")
	provisioned := labelledNodes("v1.34.3+rke2r1", "rke.cattle.io/machine=1", "rke.cattle.io/machine=2")
	provisioned.Node("n0").Annotations = map[string]string{"cluster.x-k8s.io/machine": "m"}
	for name, c := range map[string]struct {
		cluster *fixtures.Cluster
		request upgrade.Request
		want    []string
	}{
		"each pool has its own upgrader": {mixed, upgrade.Request{}, []string{
			"core eks-node-group surge 1 [n0]", "apps karpenter surge 1 [n1]", "fargate fargate surge 1 [n2]", "workers eks-node-group surge 1 [n3]",
		}},
		"flags win": {mixed, upgrade.Request{Upgrader: "kubectl-drain", Strategy: "replace", MaxUnavailable: "50%"},
			[]string{"workers kubectl-drain replace 2 [n0 n1 n2 n3]"}},
		"pools in name order": {labelledNodes("v1.34.3", "pool=b", "pool=a", "pool=a"), upgrade.Request{},
			[]string{"b kubectl-drain in-place 1 [n0]", "a kubectl-drain in-place 1 [n1 n2]"}},
		"pools that name order mixes": {labelledNodes("v1.34.3", "pool=a", "pool=b", "pool=a"), upgrade.Request{},
			[]string{"workers kubectl-drain in-place 1 [n0 n1 n2]"}},
		"Rancher's Machines stay": {provisioned, upgrade.Request{}, []string{"workers rancher in-place 1 [n0 n1]"}},
	} {
		if got := describe(hop(t, c.cluster, c.request)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
	if groups := hop(t, mixed, upgrade.Request{}).Groups; groups[0].Assumed || !groups[3].Assumed {
		t.Error("only the group without a label is assumed")
	}
}

func TestSettings(t *testing.T) {
	pool := labelledNodes("v1.34.3-eks-1", "eks.amazonaws.com/nodegroup=core")
	for want, request := range map[string]upgrade.Request{
		"of node group core to 2":         {},
		"drain at most 2":                 {Strategy: "retire"},
		"<name> to maxSurge 2":            {Upgrader: "cluster-api"},
		"maxSurge 0 and maxUnavailable 2": {Upgrader: "cluster-api", Strategy: "replace"},
	} {
		if got := hop(t, pool, request).Groups[0].Setting(2); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}

func TestAHopRestartsOnlyWhereNoGroupIsDrained(t *testing.T) {
	c := labelledNodes("v1.34.3+rke2r1", "plan=gentle", "plan=gentle", "plan=thorough")
	for name, setting := range map[string]string{"gentle": "cordon: true", "thorough": "drain: {}"} {
		c.AddYAML(`{apiVersion: upgrade.cattle.io/v1, kind: Plan, metadata: {namespace: up, name: %s},
			spec: {upgrade: {image: rancher/rke2-upgrade}, nodeSelector: {matchLabels: {plan: %[1]s}}, concurrency: 1, %s}}`, name, setting)
	}
	for nodes, want := range map[string]upgrade.Strategy{"": upgrade.InPlace, "plan=gentle": upgrade.Restart} {
		if got := hop(t, c, upgrade.Request{Nodes: nodes}).Strategy; got != want {
			t.Errorf("--nodes %q: got %s, want %s", nodes, got, want)
		}
	}
}

func TestManagersInSightAreNotHosted(t *testing.T) {
	for _, version := range []string{"v1.34.3-eks-1", "v1.34.3-gke.100"} {
		c := fixtures.New(version)
		c.AddManager("cp-1")
		if got := hop(t, c, upgrade.Request{}); got.Hosted {
			t.Errorf("%s is taken for %s", version, got.Title)
		}
	}
}

func TestOpenShiftRollsByZoneAndAgeBesideItsManagers(t *testing.T) {
	c := fixtures.OpenShift(3, "4.16.3")
	for i, zone := range []string{"b", "a", "a"} {
		node := c.Node(fmt.Sprint("worker-", i+1))
		node.Labels[corev1.LabelTopologyZone] = zone
		node.CreationTimestamp = c.Ago(time.Duration(i+1) * time.Hour)
	}
	var order []string
	for _, node := range hop(t, c, upgrade.Request{}).Nodes {
		if views.IsManager(node) {
			order = append(order, "manager")
		} else {
			order = append(order, node.Name)
		}
	}
	if want := []string{"manager", "worker-3", "manager", "worker-2", "manager", "worker-1"}; !slices.Equal(order, want) {
		t.Errorf("got %v, want %v", order, want)
	}
}

func TestSingleNodeOpenShiftDrainsNoWorker(t *testing.T) {
	for topology, drained := range map[string]bool{"HighlyAvailable": true, "SingleReplica": false} {
		c := fixtures.OpenShift(1, "4.16.3")
		c.Set("Infrastructure", "cluster", "status.controlPlaneTopology", topology)
		if got := hop(t, c, upgrade.Request{}).Evicts(c.Node("worker-1")); got != drained {
			t.Errorf("%s: the worker is drained: %t, want %t", topology, got, drained)
		}
	}
}

func TestPaths(t *testing.T) {
	// A hop in brackets may be skipped, and the workers may sit out one with a star.
	for _, c := range []struct{ platform, from, to, want string }{
		{"generic", "1.31.4", "1.34", "1.32 1.33 1.34"},
		{"generic", "1.31.4", "2.0", ""},
		{"aks", "1.29.1", "1.34", "(1.30) (1.31) 1.32 (1.33) 1.34"},
		{"aks", "1.26.1", "1.28", "1.27 1.28"},
		{"openshift", "4.14.2", "4.16.3", "4.15* 4.16.3"},
		{"openshift", "4.21.2", "5.1", "4.22 5.0 5.1"},
		{"harvester", "v1.3.1", "v1.4.2", "v1.3.2 v1.4.0 v1.4.1 v1.4.2"},
		{"talos", "1.9.5", "1.11.0", "(1.10) 1.11.0"},
	} {
		var steps []string
		for _, step := range hop(t, fixtures.Kubeadm(1, 1), upgrade.Request{Platform: c.platform, From: c.from, To: c.to}).Path() {
			switch {
			case step.Skippable != "":
				steps = append(steps, "("+step.To.Text+")")
			case step.WorkersWait != "":
				steps = append(steps, step.To.Text+"*")
			default:
				steps = append(steps, step.To.Text)
			}
		}
		if got := strings.Join(steps, " "); got != c.want {
			t.Errorf("%s from %s to %s: got %q, want %q", c.platform, c.from, c.to, got, c.want)
		}
	}
}

func TestUnknownNamesAreRefused(t *testing.T) {
	for flag, request := range map[string]upgrade.Request{"--platform": {Platform: "kop"}, "--upgrader": {Upgrader: "carpenter"}} {
		if err := platforms.Validate(request); err == nil || !strings.HasPrefix(err.Error(), flag) {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}
