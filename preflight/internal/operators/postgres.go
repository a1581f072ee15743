package operators

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/shakedown-k8s/shakedown/preflight/internal/operators/outage"
	"github.com/shakedown-k8s/shakedown/preflight/internal/sim/operator"
	"github.com/shakedown-k8s/shakedown/preflight/internal/snapshot"
	"github.com/shakedown-k8s/shakedown/preflight/internal/upgrade"
	"github.com/shakedown-k8s/shakedown/preflight/internal/views"
	"github.com/shakedown-k8s/shakedown/preflight/internal/words"
	"github.com/shakedown-k8s/shakedown/preflight/report"
)

// dialect is how one PostgreSQL operator labels its pods and budgets. Both keep the primary's budget at zero, and
// switch over to a replica when its node is cordoned.
type dialect struct {
	name         string
	program      outage.Program
	clusterLabel string
	roleLabels   []string
	// movesPods is set where the operator deletes a lone primary, or a replica on a cordoned node, so that it moves.
	movesPods bool
	// delays reads the operator's settings from its views. It may be nil.
	delays func(*snapshot.Snapshot, *upgrade.Hop) delay
	views  []*snapshot.View
}

// delay says why the operator doesn't begin to move a database's primary off a cordoned node, or returns nil.
type delay func(*database, *corev1.Node) *operator.Hold

var cloudNativePG = dialect{
	name: "CloudNativePG", clusterLabel: "cnpg.io/cluster", roleLabels: []string{"cnpg.io/instanceRole", "role"},
	program: outage.Program{
		Title: "CloudNativePG's operator", Labels: map[string]string{"app.kubernetes.io/name": "cloudnative-pg"},
	},
}.model()

func (d dialect) role(labels map[string]string) (role string) {
	for _, key := range d.roleLabels {
		role = cmp.Or(role, labels[key])
	}
	return role
}

func isPrimary(role string) bool { return role == "primary" || role == "master" }

// database is one PostgreSQL cluster.
type database struct {
	name
	primaryBudget, replicaBudget *policyv1.PodDisruptionBudget
	primary                      *corev1.Pod
	instances                    []*corev1.Pod
}

func (db *database) title() string { return db.namespace + "/" + db.name.name }

type postgres struct {
	dialect
	delay delay
	// down is nil where the operator runs.
	down  *outage.Outage
	byPod map[*corev1.Pod]*database
	held  map[*policyv1.PodDisruptionBudget]bool
}

func (d dialect) model() operator.Model {
	reads := slices.Concat(outage.Views, d.views)
	return operator.Model{Name: d.name, Views: reads, New: func(s *snapshot.Snapshot, hop *upgrade.Hop) operator.Operator {
		databases := d.readBudgets(s)
		if len(databases) == 0 {
			return nil
		}
		o := &postgres{dialect: d, byPod: map[*corev1.Pod]*database{}, held: map[*policyv1.PodDisruptionBudget]bool{}}
		o.down = d.program.Find(s, hop.Now)
		if d.delays != nil {
			o.delay = d.delays(s, hop)
		}
		for _, pod := range views.Pods.List(s) {
			db := databases[name{pod.Namespace, pod.Labels[d.clusterLabel]}]
			if db == nil || db.primaryBudget == nil || d.role(pod.Labels) == "" || views.PodFinished(pod) {
				continue
			}
			db.instances = append(db.instances, pod)
			if isPrimary(d.role(pod.Labels)) {
				db.primary = pod
			}
			o.byPod[pod] = db
			o.held[db.primaryBudget] = true
			o.held[db.replicaBudget] = true
		}
		return o
	}}
}

func (d dialect) readBudgets(s *snapshot.Snapshot) map[name]*database {
	databases := map[name]*database{}
	for _, budget := range views.Budgets.List(s) {
		if budget.Spec.Selector == nil || budget.Spec.MinAvailable == nil {
			continue
		}
		labels := budget.Spec.Selector.MatchLabels
		key, role := name{budget.Namespace, labels[d.clusterLabel]}, d.role(labels)
		if key.name == "" || role == "" {
			continue
		}
		if databases[key] == nil {
			databases[key] = &database{name: key}
		}
		if !isPrimary(role) {
			databases[key].replicaBudget = budget
		} else if budget.Spec.MinAvailable.IntValue() > 0 {
			databases[key].primaryBudget = budget
		}
	}
	return databases
}

func (o *postgres) Claims(pod *corev1.Pod) bool                     { return o.byPod[pod] != nil }
func (o *postgres) Holds(budget *policyv1.PodDisruptionBudget) bool { return o.held[budget] }

func (o *postgres) Start(cluster operator.Cluster) operator.Play {
	return &postgresPlay{postgres: o, cluster: cluster, promoted: map[*database]*corev1.Pod{}}
}

type postgresPlay struct {
	*postgres
	cluster  operator.Cluster
	promoted map[*database]*corev1.Pod
}

// switchOver makes another instance the primary, or says why it can't.
func (p *postgresPlay) switchOver(db *database, primary *corev1.Pod, node *corev1.Node) *operator.Hold {
	if p.down != nil && (p.movesPods || len(db.instances) > 1) {
		return p.down.Hold("moves a primary off a cordoned node, and its budget allows no eviction", p.Holds)
	}
	if p.delay != nil {
		if hold := p.delay(db, node); hold != nil {
			return hold
		}
	}
	if p.movesPods && len(db.instances) == 1 {
		return nil
	}
	candidates := slices.DeleteFunc(slices.Clone(db.instances), func(other *corev1.Pod) bool {
		return other == primary || !p.cluster.Ready(other)
	})
	i := slices.IndexFunc(candidates, func(other *corev1.Pod) bool {
		return p.cluster.Schedulable(p.cluster.NodeOf(other))
	})
	if i < 0 && p.movesPods {
		i = slices.IndexFunc(candidates, func(other *corev1.Pod) bool {
			_, refusal := p.cluster.Move(other, operator.Target{IgnoreQuota: true})
			return refusal == nil
		})
	}
	if i < 0 {
		return p.noSwitchover(db, primary)
	}
	p.promoted[db] = candidates[i]
	return nil
}

func (p *postgresPlay) Release(pod *corev1.Pod, node *corev1.Node) operator.Answer {
	db := p.byPod[pod]
	if pod == cmp.Or(p.promoted[db], db.primary) {
		if hold := p.switchOver(db, pod, node); hold != nil {
			return operator.Answer{Hold: hold}
		}
	}
	if db.replicaBudget == nil {
		return operator.Answer{}
	}
	primary, down := cmp.Or(p.promoted[db], db.primary), notReady(p.cluster, db.instances)
	staying := 0
	for _, other := range db.instances {
		if other != pod && other != primary && !slices.Contains(down, other) {
			staying++
		}
	}
	need := db.replicaBudget.Spec.MinAvailable.IntValue()
	if staying >= need {
		return operator.Answer{}
	}
	return operator.Answer{Hold: &operator.Hold{
		Kind: operator.WaitsForPods, Reason: "replica-down", Object: views.Budgets.Ref(db.replicaBudget), WaitsFor: down,
		Cause: fmt.Sprintf("%s needs %s of the database to stay",
			words.Name(db.replicaBudget), words.Count(need, "replica")),
		Evidence: []string{fmt.Sprintf("%s can't be evicted: without it %d would be Ready", words.Name(pod), staying)},
		Remedy:   report.Remedy{Text: "Get every instance Ready, and on a node of its own, before the upgrade."},
	}}
}

func (p *postgresPlay) noSwitchover(db *database, primary *corev1.Pod) *operator.Hold {
	hold := &operator.Hold{
		Kind: operator.NeverReleases, Reason: "no-switchover", Object: views.Budgets.Ref(db.primaryBudget),
		Cause: words.Name(db.primaryBudget) + " protects a primary that has no replica to switch over to",
		Evidence: []string{
			fmt.Sprintf("%s can't be evicted while it is the primary", words.Name(primary)),
			fmt.Sprintf("  %s switches over only to a Ready replica on an uncordoned node; the database has %s",
				p.name, words.Count(len(db.instances), "instance")),
		},
		WaitsFor: notReady(p.cluster, db.instances),
		Remedy:   report.Remedy{Text: "Get a replica Ready on another node, and keep that node uncordoned."},
	}
	switch {
	case db.replicaBudget != nil && int(db.replicaBudget.Status.ExpectedPods) >= len(db.instances):
		hold.Doubt = "replicas that " + words.Name(db.replicaBudget) + " counts, and that were not read"
	case len(db.instances) == 1:
		hold.Remedy.Text = "Raise the Cluster's spec.instances to 2 or more, or set spec.enablePDB to false " +
			"and accept the downtime."
	}
	return hold
}
