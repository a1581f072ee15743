package drain

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"github.com/shakedown-k8s/shakedown/fixtures"
	"github.com/shakedown-k8s/shakedown/preflight/internal/check/checktest"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// spec sets the fields that are written in YAML.
func spec(fields string) fixtures.Change {
	return func(t *template) {
		if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), &t.Spec); err != nil {
			panic(err)
		}
	}
}

func TestNoFixHarmsDataWithoutAClaim(t *testing.T) {
	const (
		nfs      = `volumes: [{name: files, nfs: {server: a, path: /}}]`
		folder   = `volumes: [{name: data, hostPath: {path: /srv/db}}]`
		postgres = `containers: [{name: main, image: "postgres:16"}]`
		reads    = `{name: main, volumeMounts: [{name: files, mountPath: /a, readOnly: true}, {name: data, readOnly: true}]}`
		writes   = `{name: side, volumeMounts: [{name: files, mountPath: /a}]}`
	)
	both := []report.Action{report.Scale, report.RelaxBudget}
	looser := both[1:]
	for name, test := range map[string]struct {
		fields string
		nodes  []string
		want   []report.Action
	}{
		"a share":                      {nfs, on("w1"), looser},
		"a share that two pods use":    {nfs, on("w1", "w2"), both},
		"a read-only share":            {`volumes: [{name: a, nfs: {readOnly: true}}]`, on("w1"), both},
		"a share mounted read-only":    {nfs + `, containers: [` + reads + `]`, on("w1"), both},
		"a share that a sidecar fills": {nfs + `, containers: [` + reads + `, ` + writes + `]`, on("w1"), looser},
		"a disk":                       {`volumes: [{name: a, iscsi: {iqn: a}}]`, on("w1"), looser},
		"a driver's share":             {`volumes: [{name: a, csi: {driver: smb.example}}]`, on("w1"), looser},
		"a driver's secrets":           {`volumes: [{name: a, csi: {driver: keys.example, readOnly: true}}]`, on("w1"), both},
		"a folder":                     {folder, on("w1"), nil},
		"a folder of the only node":    {folder + `, nodeSelector: {kubernetes.io/hostname: w1}`, on("w1"), looser},
		"a read-only folder":           {folder + `, containers: [` + reads + `]`, on("w1"), both},
		"a socket":                     {`volumes: [{name: data, hostPath: {path: /srv/a, type: Socket}}]`, on("w1"), both},
		"a folder of logs":             {`volumes: [{name: out, hostPath: {path: /srv/web/logs}}]`, on("w1"), both},
		"a lone database":              {postgres, on("w1"), looser},
		"a database in an emptyDir":    {postgres + `, volumes: [{name: data, emptyDir: {}}]`, on("w1"), nil},
		"a database's odd name":        {postgres + `, volumes: [{name: shared, emptyDir: {}}]`, on("w1"), nil},
		"an edition of a database":     {`containers: [{name: a, image: "hub:5000/bitnami/postgresql-repmgr:16"}]`, on("w1"), looser},
		"a database's exporter":        {`containers: [{name: a, image: "postgres-exporter:1"}]`, on("w1"), both},
		"a database by its volume":     {`volumes: [{name: pgdata, emptyDir: {}}]`, on("w1"), nil},
		"a lone cache":                 {`containers: [{name: a, image: "redis:7"}]`, on("w1"), looser},
		"a lone Prometheus":            {`containers: [{name: a, image: prom/prometheus}]`, on("w1"), looser},
		"a Prometheus sidecar":         {`containers: [{name: a, image: api}, {name: b, image: prom/prometheus}]`, on("w1"), both},
		"a driver's certificates":      {`volumes: [{name: a, csi: {driver: csi.cert-manager.io}}]`, on("w1"), both},
		"any other emptyDir":           {`volumes: [{name: data, emptyDir: {}}]`, on("w1"), both},
	} {
		c := workers(3, func(c *cluster) {
			c.AddDeployment("shop", "web", test.nodes, spec(test.fields))
			c.MinAvailable("shop", "web", strconv.Itoa(len(test.nodes)))
		})
		if got := actions(remedyOf(t, c, upgrade.Request{})); !slices.Equal(got, test.want) {
			t.Errorf("%s: the fixes are %v, want %v", name, got, test.want)
		}
	}
}

func TestWithheldFixesAreExplained(t *testing.T) {
	web := func(fields string) *cluster {
		return workers(3, func(c *cluster) {
			c.AddDeployment("shop", "web", on("w1"), spec(fields))
			c.MinAvailable("shop", "web", "1")
		})
	}
	runStalls(t, []checktest.Case{
		{Name: "a share", Cluster: web(`volumes: [{name: files, nfs: {server: a}}]`),
			Want: wants{blocker("more replicas are not offered", "volume files")}},
		{Name: "data that may be lost", Cluster: web(`volumes: [{name: pgdata, emptyDir: {}}]`),
			Want: wants{blocker("Don't loosen", "if it may be lost", "lone database")}},
	})
}

func TestAPodThatMustRunAloneIsNotScaled(t *testing.T) {
	c := minimum("1", "w1")
	c.Find("Deployment", "web").(*appsv1.Deployment).Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	if got := actions(remedyOf(t, c, upgrade.Request{})); !slices.Equal(got, []report.Action{report.RelaxBudget}) {
		t.Errorf("the fixes are %v, want only a looser budget", got)
	}
}

func TestNoReplicaIsAddedAtAnotherWorkloadsCost(t *testing.T) {
	for size, want := range map[string]bool{"3": false, "1500m": true} {
		c := workers(3, func(c *cluster) {
			c.AddDeployment("shop", "web", on("w1"), cpu("3"), priority(1000))
			c.AddDeployment("shop", "low", on("w2", "w3"), cpu(size))
			c.MinAvailable("shop", "web", "1")
		})
		if got := actions(remedyOf(t, c, upgrade.Request{})); slices.Contains(got, report.Scale) != want {
			t.Errorf("beside pods of %s CPU, the fixes are %v, and whether they should include scale is %t", size, got, want)
		}
	}
}

func TestALooserBudgetForTwoMembersNamesTheQuorum(t *testing.T) {
	for replicas, want := range map[int]bool{2: true, 3: false} {
		c := workers(3, func(c *cluster) {
			c.AddStatefulSet("shop", "db", on("w1", "w2", "w3")[:replicas], fixtures.OnePerNode)
			c.MinAvailable("shop", "db", strconv.Itoa(replicas))
		})
		fixes := remedyOf(t, c, upgrade.Request{}).Fixes
		if last := fixes[len(fixes)-1]; last.Action != report.RelaxBudget || strings.Contains(last.Text, "quorum") != want {
			t.Errorf("with %d replicas, the last fix is %+v", replicas, last)
		}
	}
}
